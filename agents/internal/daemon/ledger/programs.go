package ledger

// Program is what a later supervisor needs to adopt a keeper.
type Program struct {
	Keeper    string
	KeeperPID int
	// Agent is empty for the operator's, and Pane for one on its client's stdio.
	Agent, Pane string
	TurnID      int64
	Command     string
	// Gated means that it has a gate. Outer is the keeper of the agent's program that
	// started it, whose gate it is behind.
	Gated bool
	Outer string
	// ReadOnly means that it can never write the workspace.
	ReadOnly bool
	// Draft is the agent in whose draft it runs, if any.
	Draft string
	// Over means that its exit is recorded.
	Over bool
}

// AddProgram records a keeper.
func (l *Ledger) AddProgram(sandbox string, p Program) error {
	_, err := l.begin(`INSERT INTO programs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?)`,
		p.Keeper, sandbox, p.KeeperPID, p.Agent, p.Pane, p.TurnID, p.Command, p.Gated, p.ReadOnly, p.Outer, p.Draft)
	return err
}

// UpdateProgram records a program's turn, and whether it is over.
func (l *Ledger) UpdateProgram(p Program) error {
	return l.record(`UPDATE programs SET turn = ?, over = ? WHERE keeper = ?`, p.TurnID, p.Over, p.Keeper)
}

// DeleteProgram forgets a keeper.
func (l *Ledger) DeleteProgram(keeper string) error {
	return l.record(`DELETE FROM programs WHERE keeper = ?`, keeper)
}

// Programs returns a sandbox's keepers, oldest first.
func (l *Ledger) Programs(sandbox string) ([]Program, error) {
	return query(l.store, func(p *Program) []any {
		return []any{&p.Keeper, &p.KeeperPID, &p.Agent, &p.Pane, &p.TurnID, &p.Command, &p.Gated, &p.ReadOnly, &p.Outer, &p.Over, &p.Draft}
	}, `SELECT keeper, keeper_pid, agent, pane, turn, command, gated, read_only, outer_keeper, over, draft
		FROM programs WHERE sandbox = ? ORDER BY rowid`, sandbox)
}

// Keepers returns the ids of the keepers of every sandbox.
func (l *Ledger) Keepers() ([]string, error) {
	return query(l.store, itself[string], `SELECT keeper FROM programs`)
}
