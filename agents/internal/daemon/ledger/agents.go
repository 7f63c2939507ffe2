package ledger

import "github.com/baton/baton/sandbox/workspace"

// Agent is what is stored of an agent.
type Agent struct {
	Name               string
	Mode               workspace.Mode
	Detached           bool
	Profile            string
	NoGate, AllowShell bool
	// Session is the agent's own id for the conversation in its pane.
	Session string
}

const saveAgent = `INSERT INTO agents VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
	ON CONFLICT DO UPDATE SET mode = ?3, detached = ?4, profile = ?5, no_gate = ?6, shell = ?7, session = ?8`

func (a Agent) row(sandbox string) []any {
	return []any{sandbox, a.Name, a.Mode, a.Detached, a.Profile, a.NoGate, a.AllowShell, a.Session}
}

// AgentTable holds each sandbox's agents.
type AgentTable struct{ store *store }

// SaveAgent adds or updates an agent, before that takes effect.
func (table AgentTable) SaveAgent(sandbox string, a Agent) error {
	return table.store.decide(saveAgent, a.row(sandbox)...)
}

// AddAgent records an agent that its sandbox was made with.
func (table AgentTable) AddAgent(sandbox string, a Agent) error {
	return table.store.record(saveAgent, a.row(sandbox)...)
}

// SetSession records the conversation that an agent is in.
func (table AgentTable) SetSession(sandbox, agent, session string) error {
	return table.store.record(`UPDATE agents SET session = ? WHERE sandbox = ? AND name = ?`, session, sandbox, agent)
}

// Agents returns a sandbox's agents, detached ones too, in order of first attachment.
func (table AgentTable) Agents(sandbox string) ([]Agent, error) {
	return query(table.store, func(a *Agent) []any {
		return []any{&a.Name, &a.Mode, &a.Detached, &a.Profile, &a.NoGate, &a.AllowShell, &a.Session}
	}, `SELECT name, mode, detached, profile, no_gate, shell, session FROM agents WHERE sandbox = ? ORDER BY rowid`, sandbox)
}
