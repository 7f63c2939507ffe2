package ledger

import (
	"github.com/baton/baton/agents/control"
)

// Turn is a place in line, a lease, or the record of one.
type Turn struct {
	ID int64
	control.TurnRecord
	Kind TurnKind
	// Keeper is set for a command's turn, and for a prompt's.
	Keeper    string
	Suspended bool
}

// TurnKind says what ends a turn.
type TurnKind string

// The kinds of turn.
const (
	// TurnCommand lasts as long as one keeper's command.
	TurnCommand TurnKind = "command"
	// TurnHeld was given or taken, and lasts until it is released.
	TurnHeld TurnKind = "held"
	// TurnPrompt lasts until an agent's hooks signal its end.
	TurnPrompt TurnKind = "prompt"
	// TurnTools lasts as long as a session of tool calls keeps calling.
	TurnTools TurnKind = "tools"
	// TurnErrand is the supervisor's own work for the operator, such as a flush.
	TurnErrand TurnKind = "errand"
)

// AddTurn records a place in line, and returns its id.
func (l *Ledger) AddTurn(sandbox string, t Turn) (int64, error) {
	return l.insert(`INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, 0, 0, ?, 0, 0, '')`, sandbox, t.Agent, t.Kind, t.Keeper, t.Command, t.Prompt, nanos(t.QueuedAt))
}

// UpdateTurn records a turn's progress.
func (l *Ledger) UpdateTurn(t Turn) error {
	return l.exec(`UPDATE turns SET number = ?, suspended = ?, started_at = ?, ended_at = ?, outcome = ? WHERE id = ?`,
		t.Number, t.Suspended, nanos(t.StartedAt), nanos(t.EndedAt), t.Outcome, t.ID)
}

// DeleteTurn forgets a place in line that was given up.
func (l *Ledger) DeleteTurn(id int64) error { return l.exec(`DELETE FROM turns WHERE id = ?`, id) }

const turnColumns = `id, agent, kind, keeper, command, prompt, number, suspended, queued_at, started_at, ended_at, outcome`

func scanTurn(t *Turn) []any {
	return []any{&t.ID, &t.Agent, &t.Kind, &t.Keeper, &t.Command, &t.Prompt, &t.Number, &t.Suspended,
		timeColumn{&t.QueuedAt}, timeColumn{&t.StartedAt}, timeColumn{&t.EndedAt}, &t.Outcome}
}

// OpenTurns returns the turns that have not ended, in the order of service.
func (l *Ledger) OpenTurns(sandbox string) ([]Turn, error) {
	return query(l, scanTurn, `SELECT `+turnColumns+` FROM turns WHERE sandbox = ? AND ended_at = 0 ORDER BY agent != ?, id`, sandbox, control.Operator)
}

// EndedTurns returns the newest turns that have ended, oldest first. With last
// zero it returns all.
func (l *Ledger) EndedTurns(sandbox string, last int) ([]Turn, error) {
	if last <= 0 {
		last = -1
	}
	return query(l, scanTurn, `SELECT * FROM (SELECT `+turnColumns+` FROM turns WHERE sandbox = ? AND ended_at != 0
		ORDER BY number DESC LIMIT ?) ORDER BY number`, sandbox, last)
}

// LastTurn returns the highest number that a turn has had.
func (l *Ledger) LastTurn(sandbox string) (int, error) {
	return queryOne[int](l, `SELECT coalesce(max(number), 0) FROM turns WHERE sandbox = ?`, sandbox)
}
