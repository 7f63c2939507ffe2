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
	After    string   `toml:"after"`
	Bell     *bool    `toml:"bell"`
	Terminal *bool    `toml:"terminal"`
	Command  []string `toml:"command"`
}

func (t alertsTable) settings(d document) (a Alerts, err error) {
	a = DefaultAlerts()
	a.Bell, a.Terminal = *cmp.Or(t.Bell, &a.Bell), *cmp.Or(t.Terminal, &a.Terminal)
	if a.Command = t.Command; len(a.Command) > 0 {
		a.Command[0] = expand(a.Command[0])
	}
	if t.After != "" {
		a.After, err = d.duration(t.After, "alerts", "after")
	}
	return a, err
}
