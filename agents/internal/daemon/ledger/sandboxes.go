package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
)

// Sandbox is what is stored of a sandbox.
type Sandbox struct {
	Name, ProviderID string
	backend.Setup
	// Root is empty for a sandbox whose files are not on this host.
	Root         string
	TTL          time.Duration
	HostCommands bool
	State        control.SandboxState
	CreatedAt    time.Time
	Kind         control.SandboxKind
	// Source is set for a copy, and Call for a call.
	Source string
	Call   control.CallKey
	// Unreadable is why some of its row could not be read. It is never stored.
	Unreadable error `json:"-"`
}

// SaveSandbox adds or updates a sandbox.
func (l *Ledger) SaveSandbox(s Sandbox) error {
	key, err := s.Call.MarshalJSON()
	if err != nil {
		return err
	}
	setup, err := json.Marshal(s.Setup)
	if err != nil {
		return err
	}
	return l.decide(`INSERT INTO sandboxes VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
		ON CONFLICT DO UPDATE SET provider_id = ?3, host_commands = ?6, state = ?7`,
		s.Name, string(setup), s.ProviderID, s.Root, s.TTL, s.HostCommands, s.State, nanos(s.CreatedAt), s.Kind, s.Source, string(key))
}

// DeleteSandbox forgets a sandbox and all that belongs to it.
func (l *Ledger) DeleteSandbox(name string) error {
	l.mu.Lock()
	delete(l.unpruned, name)
	l.mu.Unlock()
	return l.decide(`DELETE FROM sandboxes WHERE name = ?`, name)
}

// Sandboxes returns every sandbox, oldest first. One that is unreadable does not hide the others.
func (l *Ledger) Sandboxes() ([]Sandbox, error) {
	type row struct {
		Sandbox
		setup, call []byte
	}
	rows, err := query(l.store, func(r *row) []any {
		return []any{&r.Name, &r.setup, &r.ProviderID, &r.Root, &r.TTL, &r.HostCommands, &r.State, timeColumn{&r.CreatedAt},
			&r.Kind, &r.Source, &r.call}
	}, `SELECT name, setup, provider_id, root, ttl, host_commands, state, created_at, kind, source, call_key FROM sandboxes ORDER BY rowid`)
	sandboxes := make([]Sandbox, len(rows))
	for i, r := range rows {
		if bad := errors.Join(json.Unmarshal(r.setup, &r.Setup), json.Unmarshal(r.call, &r.Call)); bad != nil {
			r.Unreadable = fmt.Errorf("read the ledger: %w", bad)
		}
		sandboxes[i] = r.Sandbox
	}
	return sandboxes, err
}
