package ledger

import (
	"encoding/json"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/wire"
)

// Pane is what is stored of a pane: enough to list it and run it again.
type Pane struct {
	Name, Agent string
	// In is the agent in whose draft the operator's program runs.
	In string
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
	// Tile and Current are its part in the layout. Only SaveLayout stores them.
	Tile    int
	Current bool
}

// SavePane adds or updates a pane.
func (l *Ledger) SavePane(sandbox string, p Pane) error {
	args, err := p.Args.MarshalJSON()
	if err != nil {
		return err
	}
	return l.decide(`INSERT INTO panes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, 0, 0, ?15)
		ON CONFLICT DO UPDATE SET agent = ?3, as_turn = ?4, args = ?5, timeout = ?6, state = ?8, exit_code = ?9,
			profile = ?10, base = ?11, task = ?12, label = ?13, stopped = ?14, draft = ?15`,
		sandbox, p.Name, p.Agent, p.AsTurn, string(args), p.Timeout, p.History, p.State, p.ExitCode,
		p.Profile, p.Base, p.Task, p.Label, p.Stopped, p.In)
}

// EndPane records how a pane's program has ended.
func (l *Ledger) EndPane(sandbox string, p Pane) error {
	return l.record(`UPDATE panes SET state = ?, exit_code = ?, stopped = ? WHERE sandbox = ? AND name = ?`,
		p.State, p.ExitCode, p.Stopped, sandbox, p.Name)
}

// SaveLayout gives each of a sandbox's panes its part in a layout, or none.
func (l *Ledger) SaveLayout(sandbox string, layout control.Layout) error {
	tiles, err := json.Marshal(layout.Panes)
	if err != nil {
		return err
	}
	return l.decide(`UPDATE panes SET tile = coalesce((SELECT min(key) + 1 FROM json_each(?) WHERE value = panes.name), 0),
		is_current = name = ? WHERE sandbox = ?`, string(tiles), layout.Current, sandbox)
}

// DeletePane forgets a pane.
func (l *Ledger) DeletePane(sandbox, name string) error {
	return l.decide(`DELETE FROM panes WHERE sandbox = ? AND name = ?`, sandbox, name)
}

// Panes returns a sandbox's panes, oldest first.
func (l *Ledger) Panes(sandbox string) ([]Pane, error) {
	return query(l.store, func(p *Pane) []any {
		return []any{&p.Name, &p.Agent, &p.AsTurn, asJSON(&p.Args), &p.Timeout, &p.History, &p.State, &p.ExitCode,
			&p.Profile, &p.Base, &p.Task, &p.Label, &p.Stopped, &p.Tile, &p.Current, &p.In}
	}, `SELECT name, agent, as_turn, args, timeout, history, state, exit_code, profile, base, task, label, stopped, tile, is_current, draft
		FROM panes WHERE sandbox = ? ORDER BY rowid`, sandbox)
}
