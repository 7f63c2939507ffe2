package ledger

import (
	"encoding/json"
	"time"

	"github.com/baton/baton/agents/control"
)

// Alerts are the alerts that stand in a sandbox.
type Alerts struct {
	Findings []control.Finding
	// Turn is the id of the turn that was held when they were raised, or zero.
	Turn int64
	// Questions are the requests for permission that wait for an answer, by keeper.
	Questions map[string]Question
}

// A Question is an agent's request for permission.
type Question struct {
	Signal  control.Signal
	AskedAt time.Time
}

// SetAlerts replaces a sandbox's alerts.
func (l *Ledger) SetAlerts(sandbox string, alerts Alerts) error {
	standing, err := json.Marshal(alerts)
	if err != nil {
		return err
	}
	return l.record(`INSERT OR REPLACE INTO alerts VALUES (?, ?)`, sandbox, string(standing))
}

// Alerts returns what SetAlerts last stored.
func (l *Ledger) Alerts(sandbox string) (Alerts, error) {
	return first(query(l.store, func(a *Alerts) []any { return []any{asJSON(a)} },
		`SELECT standing FROM alerts WHERE sandbox = ?`, sandbox))
}
