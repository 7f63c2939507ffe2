package ledger

import (
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/wire"
)

// Pane is what is stored of a pane: enough to list it and run it again.
type Pane struct {
	Name, Agent string
	// AsTurn means that the program runs as one turn of Agent.
	AsTurn   bool
	Args     wire.Words
	Timeout  time.Duration
	History  int
	State    control.PaneState
	ExitCode *int
	// Stopped means that its program was ended along with its sandbox or its supervisor.
	Stopped bool
	// With a Profile, Args are only what was added to it. Task runs it headless.
	Profile, Task string
	Label         string
	Base          profile.Base
}

// SavePane adds or updates a pane.
func (l *Ledger) SavePane(sandbox string, p Pane) error {
	args, err := p.Args.MarshalJSON()
	if err != nil {
		return err
	}
	return l.decide(`INSERT INTO panes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
		ON CONFLICT DO UPDATE SET agent = ?3, as_turn = ?4, args = ?5, timeout = ?6, state = ?8, exit_code = ?9,
			profile = ?10, base = ?11, task = ?12, label = ?13, stopped = ?14`,
		sandbox, p.Name, p.Agent, p.AsTurn, string(args), p.Timeout, p.History, p.State, p.ExitCode,
		p.Profile, p.Base, p.Task, p.Label, p.Stopped)
}

// EndPane records how a pane's program has ended.
func (l *Ledger) EndPane(sandbox string, p Pane) error {
	return l.exec(`UPDATE panes SET state = ?, exit_code = ?, stopped = ? WHERE sandbox = ? AND name = ?`,
		p.State, p.ExitCode, p.Stopped, sandbox, p.Name)
}

// DeletePane forgets a pane.
func (l *Ledger) DeletePane(sandbox, name string) error {
	return l.decide(`DELETE FROM panes WHERE sandbox = ? AND name = ?`, sandbox, name)
}

// Panes returns a sandbox's panes, oldest first.
func (l *Ledger) Panes(sandbox string) ([]Pane, error) {
	return query(l, func(p *Pane) []any {
		return []any{&p.Name, &p.Agent, &p.AsTurn, asJSON(&p.Args), &p.Timeout, &p.History, &p.State, &p.ExitCode,
			&p.Profile, &p.Base, &p.Task, &p.Label, &p.Stopped}
	}, `SELECT name, agent, as_turn, args, timeout, history, state, exit_code, profile, base, task, label, stopped
		FROM panes WHERE sandbox = ? ORDER BY rowid`, sandbox)
}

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
	// Over means that its exit is recorded.
	Over bool
}

// AddProgram records a keeper.
func (l *Ledger) AddProgram(sandbox string, p Program) error {
	_, err := l.insert(`INSERT INTO programs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)`,
		p.Keeper, sandbox, p.KeeperPID, p.Agent, p.Pane, p.TurnID, p.Command, p.Gated, p.ReadOnly, p.Outer)
	return err
}

// UpdateProgram records a program's turn, and whether it is over.
func (l *Ledger) UpdateProgram(p Program) error {
	return l.exec(`UPDATE programs SET turn = ?, over = ? WHERE keeper = ?`, p.TurnID, p.Over, p.Keeper)
}

// DeleteProgram forgets a keeper.
func (l *Ledger) DeleteProgram(keeper string) error {
	return l.exec(`DELETE FROM programs WHERE keeper = ?`, keeper)
}

// Programs returns a sandbox's keepers, oldest first.
func (l *Ledger) Programs(sandbox string) ([]Program, error) {
	return query(l, func(p *Program) []any {
		return []any{&p.Keeper, &p.KeeperPID, &p.Agent, &p.Pane, &p.TurnID, &p.Command, &p.Gated, &p.ReadOnly, &p.Outer, &p.Over}
	}, `SELECT keeper, keeper_pid, agent, pane, turn, command, gated, read_only, outer_keeper, over FROM programs WHERE sandbox = ? ORDER BY rowid`, sandbox)
}
