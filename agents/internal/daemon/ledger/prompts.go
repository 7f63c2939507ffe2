package ledger

import (
	"database/sql"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
)

const (
	// wholePrompts is how many of a sandbox's latest prompts keep all of their text and answer. Older ones keep
	// promptStart characters for as long as their turn is kept, or with no turn for as long as an event would be.
	wholePrompts = 1000
	promptStart  = 400
)

// Prompt is a prompt at any stage of its life. One that is still running has an outcome if its agent has signalled the end.
type Prompt struct {
	control.Prompt
	// Keeper is that of the program that it was typed into, or that runs it.
	Keeper string
	// TurnID is the id of the turn that it waits for or runs in, or zero.
	TurnID int64
	// Unconfirmed means that it failed for want of the agent's word, and nobody has looked at the pane since.
	Unconfirmed bool
	// Comments are the ids of those that it carries. Adding it deletes them.
	Comments []int
}

// Prompts is one sandbox's part of the table of prompts.
type Prompts struct {
	store   *store
	sandbox string
}

// Prompts returns the way to a sandbox's prompts.
func (l *Ledger) Prompts(sandbox string) Prompts { return Prompts{l.store, sandbox} }

// Add stores a prompt once for each of the agents, for all or for none. It returns the first one's id, which the others follow.
func (t Prompts) Add(p Prompt, agents ...string) (firstID int, _ error) {
	last, err := t.store.begin(`INSERT INTO prompts (sandbox, agent, state, queued_at, keeper, text, comments)
		SELECT ?, value, ?, ?, ?, ?, ? FROM json_each(?) ORDER BY key`,
		t.sandbox, p.State, nanos(p.QueuedAt), p.Keeper, p.Text, asJSON(&p.Comments), asJSON(&agents))
	return int(last) - len(agents) + 1, err
}

// MarkSent stores that a prompt is about to be typed. Nothing may be typed if that fails.
func (t Prompts) MarkSent(id int, keeper string) error {
	return t.store.decide(`UPDATE prompts SET state = ?, keeper = ? WHERE id = ?`, control.PromptSent, keeper, id)
}

// Update records a prompt's progress.
func (t Prompts) Update(p Prompt) error {
	var input, output *int64
	var cost *float64
	if p.Usage != nil {
		input, output, cost = &p.Usage.InputTokens, &p.Usage.OutputTokens, p.Usage.CostUSD
	}
	return t.store.record(`UPDATE prompts SET state = ?, keeper = ?, turn_id = ?, turn = ?, outcome = ?, reason = ?, unconfirmed = ?,
		input_tokens = ?, output_tokens = ?, cost_usd = ?, answer = ? WHERE id = ?`,
		p.State, p.Keeper, p.TurnID, p.Turn, p.Outcome, p.Reason, p.Unconfirmed, input, output, cost, p.Answer, p.ID)
}

// SetTurn records the turn that has landed the work of some prompts.
func (t Prompts) SetTurn(ids []int, number int) error {
	return t.store.record(`UPDATE prompts SET turn = ? WHERE sandbox = ? AND id IN (SELECT value FROM json_each(?))`,
		number, t.sandbox, asJSON(&ids))
}

// Prune shortens and deletes old prompts that are over.
func (t Prompts) Prune() error {
	const older = ` WHERE sandbox = ?1 AND state = ?2 AND id <= (SELECT id FROM prompts WHERE sandbox = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3)`
	err := t.store.record(`UPDATE prompts SET text = substr(text, 1, ?4 - 1) || iif(length(text) >= ?4, '…', ''),
		answer = substr(answer, 1, ?4 - 1) || iif(length(answer) >= ?4, '…', '')`+older+` AND max(length(text), length(answer)) > ?4`,
		t.sandbox, control.PromptOver, wholePrompts, promptStart)
	if err != nil {
		return err
	}
	return t.store.record(`DELETE FROM prompts`+older+` AND turn = 0`, t.sandbox, control.PromptOver, keptEvents)
}

// Unsettled returns the prompts that are not over, or are unconfirmed.
func (t Prompts) Unsettled() ([]Prompt, error) {
	return t.where(`(state != ? OR unconfirmed)`, control.PromptOver)
}

// InTurn returns the prompts that ran in the turn with that number, or whose work it landed.
//
// A prompt names one turn, but its work can take several landings: in parts, or after a failed check. Those share their
// drafted_at, so one that no prompt names gets the prompts of the others.
func (t Prompts) InTurn(number int) ([]Prompt, error) {
	if own, err := t.where(`turn = ?`, number); err != nil || len(own) > 0 {
		return own, err
	}
	return t.where(`turn IN (SELECT other.number FROM turns AS asked JOIN turns AS other USING (sandbox, agent, drafted_at)
		WHERE sandbox = ?1 AND asked.number = ?2 AND drafted_at != 0 AND other.number > 0)`, number)
}

// Last returns the latest prompts, over or not.
func (t Prompts) Last(n int) ([]Prompt, error) {
	return t.where(`id IN (SELECT id FROM prompts WHERE sandbox = ?1 ORDER BY id DESC LIMIT ?2)`, n)
}

// AnyOver reports whether an agent has had a prompt that is over.
func (t Prompts) AnyOver(agent string) (bool, error) {
	over, err := t.where(`id = (SELECT min(id) FROM prompts WHERE sandbox = ?1 AND agent = ?2 AND state = ?3)`, agent, control.PromptOver)
	return len(over) > 0, err
}

// ByID returns the prompt with that id, or the zero Prompt.
func (t Prompts) ByID(id int) (Prompt, error) { return first(t.where(`id = ?`, id)) }

// where returns the prompts that an SQL condition selects, oldest first.
func (t Prompts) where(condition string, args ...any) ([]Prompt, error) {
	type row struct {
		Prompt
		usage usageColumns
	}
	rows, err := query(t.store, func(r *row) []any {
		return []any{&r.ID, &r.Agent, &r.State, timeColumn{&r.QueuedAt}, &r.Keeper, &r.TurnID, &r.Turn, &r.Outcome, &r.Reason, &r.Unconfirmed,
			&r.usage.input, &r.usage.output, &r.usage.cost, &r.Answer, &r.Text}
	}, `SELECT id, agent, state, queued_at, keeper, turn_id, turn, outcome, reason, unconfirmed, input_tokens, output_tokens, cost_usd,
		answer, text FROM prompts WHERE sandbox = ? AND `+condition+` ORDER BY id`, append([]any{t.sandbox}, args...)...)
	prompts := make([]Prompt, len(rows))
	for i, r := range rows {
		prompts[i] = r.Prompt
		prompts[i].Usage = r.usage.value()
	}
	return prompts, err
}

// addResults gives each turn the start of its last answer, and the usage of all its prompts. The turns are in order.
func (t Prompts) addResults(turns []Turn) error {
	if len(turns) == 0 {
		return nil
	}
	type result struct {
		turn   int
		answer string
		usage  usageColumns
	}
	results, err := query(t.store, func(r *result) []any {
		return []any{&r.turn, &r.usage.input, &r.usage.output, &r.usage.cost, &r.answer}
	},
		`SELECT turn, sum(input_tokens), sum(output_tokens), sum(cost_usd), coalesce((SELECT substr(answer, 1, ?3) FROM prompts
			WHERE sandbox = ?1 AND turn = p.turn AND answer != '' ORDER BY id DESC LIMIT 1), '')
		FROM prompts AS p WHERE sandbox = ?1 AND turn >= ?2 GROUP BY turn`, t.sandbox, turns[0].Number, promptStart)
	byTurn := map[int]result{}
	for _, r := range results {
		byTurn[r.turn] = r
	}
	for i, turn := range turns {
		r := byTurn[turn.Number]
		turns[i].Answer, turns[i].Usage = phrase.Excerpt(r.answer), r.usage.value()
	}
	return err
}

type usageColumns struct {
	input, output sql.NullInt64
	cost          *float64
}

func (c usageColumns) value() *control.Usage {
	if !c.input.Valid {
		return nil
	}
	return &control.Usage{InputTokens: c.input.Int64, OutputTokens: c.output.Int64, CostUSD: c.cost}
}
