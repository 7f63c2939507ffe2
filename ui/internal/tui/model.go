package tui

import (
	"context"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// model holds the focus and the layout, and routes keys and messages to the parts. It knows nothing of what they show.
type model struct {
	opts     Options
	setup    *panel.Setup
	watch    watch
	terminal terminal
	footer   footer
	narrator narrator
	fatal    error

	panels []panel.Panel
	// panes is the last of panels, and the only one that can have the keys for itself.
	panes *panel.Panes
	// scene is as of the last survey.
	scene *panel.Scene

	// Keys go to the first of these that is there: a pending operation, a dialog, the footer's line of text, and the pane
	// unless keyMode is Steering. Otherwise they go to the action table, as it applies to the last page or the focus.
	pending *operation
	dialog  *panel.Ask
	edit    *panel.Edit
	keyMode panel.KeyMode
	pages   []panel.Push
	focus   panel.ID
	zoom    panel.Zoom

	entered    panel.Target // the pane that is typed in or read
	justLeft   bool         // the last key left a pane
	fromTyping bool         // reading began just after that
	deafTill   time.Time    // keys meant for something that has gone are dropped
	early      []tea.Msg    // typed before there was a screen

	nextTick time.Time
	drawn    drawn
}

// newModel fails if the user's keys do not suit the actions of panels.
func newModel(ctx context.Context, opts Options, panels []panel.Panel) (*model, error) {
	table, err := bind(panel.DefaultTable(panels), opts.Settings, opts.Control.Paths.ConfigFile)
	if err != nil {
		return nil, err
	}
	// Only the watch may start a supervisor, or `baton server stop` would not last.
	quiet := opts.Control
	quiet.NoStart = true
	opts.Control.NoStart = opts.Control.NoStart || opts.Watch
	setup := &panel.Setup{
		Context: ctx, Client: control.NewClient(quiet), Settings: opts.Settings, Env: opts.Env, Dir: opts.Dir,
		StateDir: opts.Control.Paths.StateDir, Within: opts.Within, Watching: opts.Watch,
		Panels: panel.IDs(panels), Table: table, Keys: keysToShow(table),
	}
	m := &model{
		opts: opts, setup: setup, watch: newWatch(setup, opts.Control), terminal: newTerminal(setup),
		narrator: narrator{captions: opts.Captions}, focus: panel.AgentsID,
		panels: panels, panes: panels[len(panels)-1].Part.(*panel.Panes),
	}
	m.survey()
	return m, nil
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.watch.connect(0), m.narrator.next(m.setup.Context))
}

func (m *model) update(msg tea.Msg) tea.Cmd {
	// The two messages of a key's round trip, the key and its echo, change nothing but the pane.
	if frame, ok := msg.(panel.PaneFrame); ok {
		m.drawn.paneStale = true
		asked := m.panes.Apply(m.scene, frame)
		if asked == nil {
			return nil
		}
		msg = asked
	}
	if both := m.escapeThenLeave(msg); both != nil {
		return m.replay(both)
	}
	msg = asLabelled(msg)
	if m.passToPane(msg) {
		return nil
	}
	if update, ok := msg.(updateMsg); ok && m.pending == nil && m.watch.isElsewhere(update, m.scene.Sandbox.Name) {
		m.drawn.behind = true
		return tea.Batch(m.watch.apply(update), m.scheduleTick())
	}
	m.drawn.stale, m.drawn.behind = true, false
	cmd := m.handle(msg)
	cmd = tea.Batch(cmd, m.finishOperation(), m.follow(), m.scheduleTick())
	if early := m.early; len(early) > 0 && m.hasScreen() {
		m.early = nil
		cmd = tea.Batch(cmd, m.replay(early))
	}
	return cmd
}

// replay handles input that had to wait.
func (m *model) replay(typed []tea.Msg) tea.Cmd { return inOrder(typed, m.update) }

// handle takes in a message from outside: the terminal, the supervisor or a command.
func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg:
		return m.routeInput(msg)
	case tea.MouseMsg:
		return m.routeMouse(msg)
	case updateMsg:
		return m.applyUpdate(msg)
	case watchEndedMsg:
		return m.watchEnded(msg.err)
	case unansweredMsg:
		m.watch.hangs = msg != ""
		return nil
	case doneMsg:
		return m.applyDone(msg)
	case panel.Status:
		return m.applyStatus(msg)
	case Caption:
		busy := m.pending != nil || m.edit != nil || m.scene.Sandbox.Name != m.opts.Sandbox
		return m.apply(m.narrator.show(m.scene, msg, busy))
	}
	m.terminal.apply(msg)
	return m.apply(msg)
}

// survey makes the scene of this moment, by having each panel and then the page in front contribute to it.
func (m *model) survey() *panel.Scene {
	s := &panel.Scene{
		Setup: m.setup, Supervisor: m.watch.Supervisor, Terminal: m.terminal.Terminal,
		Focus: m.focus, KeyMode: m.keyMode, FromTyping: m.fromTyping, Zoom: m.zoom, Page: m.front(), Dialog: m.dialog,
	}
	for _, p := range m.panels {
		if p.ID == panel.PanesID { // The places follow what the others show, and the panes follow their place.
			m.place(s)
		}
		contribute(p.Part, s)
	}
	before := m.scene
	m.scene = s
	if s.Page == nil {
		return s
	}
	if s.Sandbox.Name != before.Sandbox.Name { // The pages must not act on another sandbox.
		m.closePages(panel.EveryPage)
		m.edit = nil
		m.ignoreKeys(deafFor)
		return m.survey()
	}
	s.Subject = panel.Subject{}
	contribute(s.Page, s)
	return s
}

func contribute(part panel.Part, s *panel.Scene) {
	if contributor, ok := part.(panel.Contributor); ok {
		contributor.Contribute(s)
	}
}

// follow lets the parts point their feeds at whatever is selected now.
func (m *model) follow() tea.Cmd {
	if m.survey().Target() != m.entered {
		m.leavePaneUnasked(fmt.Sprintf("pane %s has gone", m.entered.Pane))
	}
	cmd := m.broadcast(panel.Follow{})
	m.survey()
	return cmd
}
