package tui

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

const (
	reconnectDelay = 200 * time.Millisecond
	maxReconnects  = 3
)

// watch keeps what the supervisor says of its sandboxes, and reconnects to it.
type watch struct {
	panel.Supervisor
	setup *panel.Setup
	// client may start a supervisor, which the client of the parts may not.
	client   *control.Client
	everUp   bool
	failures int
	// hangs means that the supervisor is stopped, or does not answer.
	hangs bool
}

type (
	updateMsg     control.Update
	watchEndedMsg struct{ err error }
	// unansweredMsg is why the supervisor does not answer, and empty once it does.
	unansweredMsg string
)

func newWatch(setup *panel.Setup, opts control.Options) watch {
	client := control.NewClient(opts)
	client.OnUnanswered(func(problem string) { setup.Send(unansweredMsg(problem)) })
	return watch{Supervisor: panel.Supervisor{Sandboxes: map[string]control.Sandbox{}}, setup: setup, client: client}
}

func (w *watch) connect(delay time.Duration) tea.Cmd {
	return func() tea.Msg {
		time.Sleep(delay)
		for update, err := range w.client.Watch(w.setup.Context) {
			if err != nil {
				return watchEndedMsg{err}
			}
			w.setup.Send(updateMsg(update))
		}
		return watchEndedMsg{control.ErrServerStopped}
	}
}

func (w *watch) reconnect() tea.Cmd {
	w.Down, w.failures = "", 0
	return w.connect(0)
}

// isElsewhere reports whether an update changes only sandboxes other than the selected one.
func (w *watch) isElsewhere(update updateMsg, selected string) bool {
	return w.Up && slices.Equal(update.Names, w.Names) &&
		!slices.ContainsFunc(update.Changed, func(sb control.Sandbox) bool { return sb.Name == selected })
}

// apply takes in an update, and announces its new alerts.
func (w *watch) apply(update updateMsg) tea.Cmd {
	announce := w.announce(update.Changed)
	for _, sb := range update.Changed {
		w.Sandboxes[sb.Name] = sb
	}
	if !slices.Equal(update.Names, w.Names) {
		maps.DeleteFunc(w.Sandboxes, func(name string, _ control.Sandbox) bool { return !slices.Contains(update.Names, name) })
	}
	w.Names, w.Down = update.Names, ""
	w.Up, w.everUp, w.failures, w.hangs = true, true, 0, false
	return announce
}

func (m *model) applyUpdate(update updateMsg) tea.Cmd {
	first := !m.watch.everUp
	announce := m.watch.apply(update)
	if len(update.Names) == 0 && m.edit == nil {
		m.focus = panel.SandboxesID
	}
	if d := m.dialog; d != nil && d.Sandbox != "" && d.Sandbox != m.survey().Sandbox.Name && m.pending == nil {
		m.dialog = nil // It must not act on the sandbox that has moved under the cursor.
		m.footer.complain("sandbox " + d.Sandbox + " has gone")
		m.ignoreKeys(typingPause)
	}
	if first {
		return tea.Batch(announce, m.apply(m.watch.arrive(m.opts)))
	}
	return announce
}

// arrive selects what the command line asked for, or else the sandbox that the current folder is in. It offers to make
// one only if that would overlap no other, and would cover nothing that there is to see.
func (w *watch) arrive(opts Options) tea.Msg {
	name, external, offer := opts.Sandbox, "", opts.Dir != "" && !opts.Watch
	for _, known := range w.Names {
		switch sb := w.Sandboxes[known]; {
		case sb.Kind == control.SandboxExternal && sb.Owner == nil: // It is listed only if its program runs in this folder.
			offer = false
		case sb.Kind == control.SandboxExternal:
			if folder := cmp.Or(sb.Source, sb.Root); contains(folder, opts.Dir) || contains(opts.Dir, folder) {
				external = sb.Name
			}
		case contains(sb.Root, opts.Dir):
			name = cmp.Or(name, sb.Name)
		case contains(opts.Dir, sb.Root):
			offer = false
		}
	}
	switch {
	case opts.Pane != "":
		return panel.Batch{panel.SelectSandbox(name), panel.EnterPane(opts.Pane)}
	case name != "" || external != "":
		return panel.SelectSandbox(cmp.Or(name, external))
	case offer:
		return panel.Batch{panel.Focus(panel.SandboxesID), panel.OfferSandbox}
	}
	return panel.Focus(panel.SandboxesID)
}

// contains reports whether inner is the folder outer, or lies below it. An empty path, such as a pod's root, is nowhere.
func contains(outer, inner string) bool {
	way, err := filepath.Rel(outer, inner)
	return outer != "" && inner != "" && err == nil && filepath.IsLocal(way)
}

// watchEnded connects again, or else gives up and closes all that needs the supervisor.
func (m *model) watchEnded(err error) tea.Cmd {
	if !m.watch.everUp {
		m.fatal = err
		return tea.Quit
	}
	w := &m.watch
	m.pending, w.Up = nil, false
	w.failures++
	w.Outages++
	switch {
	case errors.Is(err, control.ErrServerStopped):
		w.Down = "The supervisor was stopped."
	case w.failures > maxReconnects:
		w.Down = err.Error()
	default:
		return w.connect(reconnectDelay)
	}
	m.dialog, m.edit = nil, nil
	m.closePages(panel.EveryPage)
	m.leavePaneUnasked("")
	return nil
}
