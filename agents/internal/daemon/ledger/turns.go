package ledger

import (
	"cmp"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/checkpoint"
)

// Turn is a place in line, a turn that is held, or the record of one that has ended.
type Turn struct {
	ID int64
	control.TurnRecord
	Kind turn.Kind
	// Keeper is set for a command's turn, and for a prompt's.
	Keeper    string
	Suspended bool
	// InDraft means that it is a turn at the lock of its agent's draft. It has begun once it has StartedAt.
	InDraft bool
	// Undoes is the number of the turn that it took back, if any.
	Undoes int
	// Restores is the number of the turn that it went back to, if it is a restore.
	Restores *int
	// After is also set while it is suspended, to where it was paused.
	Before, After checkpoint.ID
}

// AddTurn records a place in line, and returns its id.
func (l *Ledger) AddTurn(sandbox string, t Turn) (int64, error) {
	return l.begin(`INSERT INTO turns
		(sandbox, agent, kind, keeper, command, prompt, number, suspended, queued_at, started_at, ended_at, outcome, in_draft, drafted_at)
		VALUES (?, ?, ?, ?, ?, ?, 0, 0, ?, 0, 0, '', ?, ?)`,
		sandbox, t.Agent, t.Kind, t.Keeper, t.Command, t.Prompt, nanos(t.QueuedAt), t.InDraft, nanos(t.DraftedAt))
}

// UpdateTurn records a turn's progress.
func (l *Ledger) UpdateTurn(t Turn) error {
	return l.record(`UPDATE turns SET number = ?, suspended = ?, started_at = ?, ended_at = ?, outcome = ?,
		before = ?, after = ?, problem = ?, files = ?, added = ?, removed = ?, undoes = ?, restores = ? WHERE id = ?`,
		t.Number, t.Suspended, nanos(t.StartedAt), nanos(t.EndedAt), t.Outcome,
		t.Before, t.After, cmp.Or(t.Failure, t.Problem), t.Files, t.Added, t.Removed, t.Undoes, t.Restores, t.ID)
}

// DeleteTurn forgets a place in line that was given up.
func (l *Ledger) DeleteTurn(id int64) error {
	return l.record(`DELETE FROM turns WHERE id = ?`, id)
}

const turnColumns = `id, agent, kind, keeper, command, prompt, number, suspended, queued_at, started_at, ended_at, outcome,
	before, after, problem, files, added, removed, undoes, restores, in_draft, drafted_at, ` + isUnseen

func scanTurn(t *Turn) []any {
	return []any{&t.ID, &t.Agent, &t.Kind, &t.Keeper, &t.Command, &t.Prompt, &t.Number, &t.Suspended,
		timeColumn{&t.QueuedAt}, timeColumn{&t.StartedAt}, timeColumn{&t.EndedAt}, &t.Outcome,
		&t.Before, &t.After, &t.Problem, &t.Files, &t.Added, &t.Removed, &t.Undoes, &t.Restores, &t.InDraft, timeColumn{&t.DraftedAt}, &t.Unseen}
}

// turnsWhere returns the turns that an SQL condition selects. The condition may end in an order and a limit.
func (l *Ledger) turnsWhere(condition string, args ...any) ([]Turn, error) {
	turns, err := query(l.store, scanTurn, `SELECT `+turnColumns+` FROM turns WHERE `+condition, args...)
	for i, t := range turns {
		// A failed landing takes no checkpoint that could have a problem, so that column holds why it failed.
		if t.Kind == turn.Landing && t.Outcome == control.OutcomeFailed {
			turns[i].Failure, turns[i].Problem = t.Problem, ""
		}
	}
	return turns, err
}

// OpenTurns returns the turns that have not ended, in the order of service.
func (l *Ledger) OpenTurns(sandbox string) ([]Turn, error) {
	return l.turnsWhere(`sandbox = ? AND ended_at = 0 ORDER BY agent != ?, id`, sandbox, control.Operator)
}

// EndedTurns returns the newest turns that have ended, oldest first. With last
// zero it returns all. With a path, only those that changed something there count.
func (l *Ledger) EndedTurns(sandbox string, last int, path string) ([]Turn, error) {
	if last <= 0 {
		last = -1
	}
	// "0" is the byte after "/", so the range holds exactly the paths under path.
	turns, err := l.turnsWhere(`sandbox = ?1 AND ended_at != 0 AND (?3 OR EXISTS (
			SELECT 1 FROM changes WHERE turn = turns.id AND (path = ?4 OR (path >= ?5 AND path < ?6))))
		ORDER BY number DESC LIMIT ?2`, sandbox, last, path == "", []byte(path), []byte(path+"/"), []byte(path+"0"))
	if err != nil {
		return nil, err
	}
	slices.Reverse(turns)
	return turns, l.Prompts(sandbox).addResults(turns)
}

// UndoableTurns returns the newest turns that changed files and still have their checkpoints, oldest first.
// It returns last of them, or as many more as reach back to the number first.
func (l *Ledger) UndoableTurns(sandbox string, last, first int) ([]Turn, error) {
	const undoable = `sandbox = ?1 AND ended_at != 0 AND files > 0 AND before != '' AND after != ''`
	return l.turnsWhere(undoable+` AND number >= min(?3, coalesce(
		(SELECT number FROM turns WHERE `+undoable+` ORDER BY number DESC LIMIT 1 OFFSET ?2 - 1), 0)) ORDER BY number`, sandbox, last, first)
}

// NumberedTurn returns the turn with that number, or the zero Turn.
func (l *Ledger) NumberedTurn(sandbox string, number int) (Turn, error) {
	return first(l.turnsWhere(`sandbox = ? AND number = ? AND number > 0`, sandbox, number))
}

// StandingUndos returns the turns that took back all or part of one, and were not undone themselves. The newest is first.
func (l *Ledger) StandingUndos(sandbox string, number int) (standing []Turn, _ error) {
	undos, err := l.turnsWhere(`sandbox = ? AND undoes = ? ORDER BY number DESC`, sandbox, number)
	if err != nil {
		return nil, err
	}
	for _, undo := range undos {
		redos, err := l.StandingUndos(sandbox, undo.Number)
		if err != nil {
			return nil, err
		}
		if len(redos) == 0 {
			standing = append(standing, undo)
		}
	}
	return standing, nil
}

// LastTurn returns the highest number that a turn has had.
func (l *Ledger) LastTurn(sandbox string) (int, error) {
	return first(query(l.store, itself[int], `SELECT coalesce(max(number), 0) FROM turns WHERE sandbox = ?`, sandbox))
}

// LastChange returns the latest turn that changed a file, or may have, since it ended with no
// checkpoint. It returns the zero Turn if there is none.
func (l *Ledger) LastChange(sandbox string) (Turn, error) {
	return first(l.turnsWhere(`sandbox = ? AND ended_at != 0 AND before != after ORDER BY number DESC LIMIT 1`, sandbox))
}

// NextAgentTurn returns the first turn that an agent began after the one with that number, or the zero Turn.
func (l *Ledger) NextAgentTurn(sandbox string, number int) (Turn, error) {
	return first(l.turnsWhere(`sandbox = ? AND number > ? AND kind != ? AND agent != ? ORDER BY number LIMIT 1`,
		sandbox, number, turn.Outside, control.Operator))
}
