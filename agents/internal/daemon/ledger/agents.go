package ledger

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// Agent is what is stored of an agent.
type Agent struct {
	Name               string
	Mode               workspace.Mode
	Detached           bool
	Profile            string
	NoGate, AllowShell bool
	// Session is the agent's own id for the conversation in its pane.
	Session string
	// Draft means that it works in one, with these settings.
	Draft bool
	control.DraftSettings
}

const saveAgent = `INSERT INTO agents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)
	ON CONFLICT DO UPDATE SET mode = ?3, detached = ?4, profile = ?5, no_gate = ?6, shell = ?7, session = ?8,
		draft = ?9, land = ?10, check_line = ?11, check_timeout = ?12, port = ?13`

func (a Agent) row(sandbox string) []any {
	return []any{sandbox, a.Name, a.Mode, a.Detached, a.Profile, a.NoGate, a.AllowShell, a.Session,
		a.Draft, a.Land, a.Check, a.CheckTimeout, a.Port}
}

// SaveAgent adds or updates an agent, before that takes effect.
func (l *Ledger) SaveAgent(sandbox string, a Agent) error {
	return l.decide(saveAgent, a.row(sandbox)...)
}

// AddAgent records an agent that its sandbox was made with.
func (l *Ledger) AddAgent(sandbox string, a Agent) error {
	return l.record(saveAgent, a.row(sandbox)...)
}

// SetSession records the conversation that an agent is in.
func (l *Ledger) SetSession(sandbox, agent, session string) error {
	return l.record(`UPDATE agents SET session = ? WHERE sandbox = ? AND name = ?`, session, sandbox, agent)
}

// Agents returns a sandbox's agents, detached ones too, in order of first attachment.
func (l *Ledger) Agents(sandbox string) ([]Agent, error) {
	return query(l.store, func(a *Agent) []any {
		return []any{&a.Name, &a.Mode, &a.Detached, &a.Profile, &a.NoGate, &a.AllowShell, &a.Session,
			&a.Draft, &a.Land, &a.Check, &a.CheckTimeout, &a.Port}
	}, `SELECT name, mode, detached, profile, no_gate, shell, session, draft, land, check_line, check_timeout, port
		FROM agents WHERE sandbox = ? ORDER BY rowid`, sandbox)
}
