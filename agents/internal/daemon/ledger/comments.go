package ledger

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/review"
)

// Comment is a comment that has not been sent.
type Comment struct {
	control.Comment
	Anchor review.Anchor
}

// Comments is one sandbox's part of the table of comments. [Prompts.Add] deletes those that a prompt carries.
type Comments struct {
	store   *store
	sandbox string
}

// Comments returns the way to a sandbox's comments.
func (l *Ledger) Comments(sandbox string) Comments { return Comments{l.store, sandbox} }

// Add stores a comment, and returns its id.
func (t Comments) Add(c Comment) (int, error) {
	id, err := t.store.begin(`INSERT INTO comments (sandbox, turn, agent, path, first, last, removed, quote, anchor, text, draft)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.sandbox, c.Turn, c.Agent, []byte(c.Path), c.Lines.First, c.Lines.Last, c.Removed, asJSON(&c.Quote), asJSON(&c.Anchor), c.Text, c.Draft)
	return int(id), err
}

// SetText replaces a comment's text.
func (t Comments) SetText(id int, text string) error {
	return t.store.decide(`UPDATE comments SET text = ? WHERE sandbox = ? AND id = ?`, text, t.sandbox, id)
}

// Delete forgets comments.
func (t Comments) Delete(ids []int) error {
	return t.store.decide(`DELETE FROM comments WHERE sandbox = ? AND id IN (SELECT value FROM json_each(?))`, t.sandbox, asJSON(&ids))
}

// All returns the comments in the order of their paths and lines.
func (t Comments) All() ([]Comment, error) {
	return query(t.store, func(c *Comment) []any {
		return []any{&c.ID, &c.Turn, &c.Agent, &c.Path, &c.Lines.First, &c.Lines.Last, &c.Removed, asJSON(&c.Quote), asJSON(&c.Anchor),
			&c.Text, &c.Draft}
	}, `SELECT id, turn, agent, path, first, last, removed, quote, anchor, text, draft
		FROM comments WHERE sandbox = ? ORDER BY path, first, id`, t.sandbox)
}

// Count returns how many there are.
func (t Comments) Count() (int, error) {
	return first(query(t.store, itself[int], `SELECT count(*) FROM comments WHERE sandbox = ?`, t.sandbox))
}
