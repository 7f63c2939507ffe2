package config

import (
	"cmp"
	"time"
)

// Alerts says when and how the operator is told that an agent needs them.
type Alerts struct {
	// After is how long a holder may be silent before it is diagnosed unasked.
	After time.Duration
	// Bell and Terminal are an open workbench's: its bell, and its terminal's notification.
	Bell, Terminal bool
	// Command is run by the supervisor, whether or not a workbench is open.
	Command []string
}

// DefaultAlerts returns the settings of a file that has no [alerts].
func DefaultAlerts() Alerts { return Alerts{After: 30 * time.Second, Bell: true, Terminal: true} }

type alertsTable struct {
	After          span
	Bell, Terminal *bool
	Command        []string
}

func (t alertsTable) settings(d *document) Alerts {
	a := DefaultAlerts()
	a.Bell, a.Terminal = *cmp.Or(t.Bell, &a.Bell), *cmp.Or(t.Terminal, &a.Terminal)
	a.Command = expandAll(t.Command)
	a.After = d.duration(t.After, a.After, "alerts", "after")
	return a
}
