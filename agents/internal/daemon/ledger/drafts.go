package ledger

import "time"

// Draft is what is stored of an agent's draft. The work itself is in the draft's folder.
type Draft struct {
	Agent string `json:"-"`
	DraftWork
	// Command or Prompt labels the work, which began at Since.
	Command, Prompt string
	Since           time.Time
	// Due means that the work is finished, and is to land or to be reviewed.
	Due bool
	// Reason says why it has not landed. CheckOutput is set along with CheckFailed.
	Reason      string
	CheckFailed bool
	CheckOutput string
	// Tries counts how often a failure was sent back to the agent, and SentBack is the latest such prompt.
	Tries, SentBack int
	// NeedsUser means that the landing has failed, and that nobody else is going to see to that.
	NeedsUser bool
	// UnlandedPrompts are the ids of the prompts that are over, and whose work is still in the draft.
	UnlandedPrompts []int `json:",omitempty"`
}

// DraftWork sums up what a draft holds.
type DraftWork struct {
	Files, Added, Removed, Commits int
	Paths, Conflicts, Private      []string
	Version                        string
}

// Unlanded reports whether dropping the draft would lose work.
func (w DraftWork) Unlanded() bool { return w.Files+w.Commits+len(w.Conflicts) > 0 }

// SetDraft records how a draft stands.
func (l *Ledger) SetDraft(sandbox string, d Draft) error {
	return l.record(`INSERT OR REPLACE INTO drafts VALUES (?, ?, ?)`, sandbox, d.Agent, asJSON(&d))
}

// DeleteDraft forgets a draft that has been removed.
func (l *Ledger) DeleteDraft(sandbox, agent string) error {
	return l.record(`DELETE FROM drafts WHERE sandbox = ? AND agent = ?`, sandbox, agent)
}

// Drafts returns what SetDraft has stored for a sandbox.
func (l *Ledger) Drafts(sandbox string) ([]Draft, error) {
	return query(l.store, func(d *Draft) []any { return []any{asJSON(d), &d.Agent} },
		`SELECT standing, agent FROM drafts WHERE sandbox = ?`, sandbox)
}

// Ports returns the first port of every agent that has some, in any sandbox.
func (l *Ledger) Ports() ([]int, error) {
	return query(l.store, itself[int], `SELECT port FROM agents WHERE port != 0`)
}
