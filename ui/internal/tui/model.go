package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/theme"
)

// area is a panel. The order is Tab's.
type area int

const (
	areaSandboxes area = iota
	areaAgents
	areaTurn
	areaChanges
	areaActivity
	areaPanes
	areaCount
	// areaPage is whatever page is in front of the panels.
	areaPage = areaCount
)

type model struct {
	ctx  context.Context
	opts Options
	// Only the watch may start a supervisor, or `baton server stop` would not last.
	client, starter *control.Client
	send            func(tea.Msg)
	table           []action
	fatal           error

	// What the supervisor says.
	connection  connection
	outages     int // how often the watch has ended
	all         map[string]control.Sandbox
	names       []string
	feed        *feed
	changesFeed *feed
	pageWatch   *pageWatch
	// visited is where ! last went, and seen what the supervisor was last told of.
	visited caller
	seen    sighting

	sandboxes panel.Sandboxes
	agents    panel.Agents
	turn      panel.Turn
	changes   panel.Changes
	activity  panel.Activity
	// panes has its cursor on the current tile's pane.
	panes panel.List
	// split is the selected sandbox's, and splits remembers every one's.
	split  *split
	splits map[string]*split

	// Where keys go: to a pending operation's buffer, a dialog, a filter, a pane,
	// or else the action table, as it applies to the last of the pages.
	pending  *operation
	dialog   *dialog
	pages    []*page
	filter   *panel.Input
	typing   bool
	reading  *reading
	entered  Target // the pane that is typed in or read
	focus    area
	zoomed   bool
	alone    bool      // zoomed on the current tile
	justLeft bool      // the last key left a pane
	deafTill time.Time // keys meant for something that has gone are dropped
	press    press
	early    []tea.Msg // typed before there was a screen

	width, height   int
	canvas          panel.Canvas
	dark, trueColor bool
	colors          control.Colors
	blurred         bool // the terminal has lost the focus
	exactKeys       bool // it tells Alt from Escape
	rung            time.Time
	notice          notice
	caption         Caption
	captionPage     *page
	nextTick        time.Time
	drawn           drawn
}

func newModel(ctx context.Context, opts Options, table []action) *model {
	quiet := opts.Control
	quiet.NoStart = true
	opts.Control.NoStart = opts.Control.NoStart || opts.Watch
	m := &model{
		ctx: ctx, opts: opts, client: control.NewClient(quiet), starter: control.NewClient(opts.Control),
		all: map[string]control.Sandbox{}, splits: map[string]*split{}, focus: areaAgents,
		dark: opts.Settings.Theme != config.ThemeLight,
	}
	m.starter.OnUnanswered(func(problem string) { m.send(unansweredMsg(problem)) })
	m.canvas.Theme = theme.New(m.dark, m.trueColor)
	m.table, m.canvas.Keys, m.canvas.Watching = table, keysToShow(table), opts.Watch
	m.arrange()
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.watch(0), m.nextCaption(), tea.RequestBackgroundColor, tea.RequestForegroundColor)
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	// The two messages of a key's round trip change nothing but the pane.
	if frame, ok := msg.(frameMsg); ok && frame.Notice == "" && frame.Copied == "" && frame.Clipboard == "" {
		return m, m.applyFrame(frame)
	}
	if both := m.escapeThenLeave(msg); both != nil {
		return m, m.replay(both)
	}
	if msg = asLabelled(msg); m.typeIntoPane(msg) || m.moveMouse(msg) {
		return m, nil
	}
	if update, ok := msg.(updateMsg); ok && m.isElsewhere(update) {
		m.drawn.behind = true
		return m, tea.Batch(m.handle(msg), m.scheduleTick())
	}
	m.drawn.stale, m.drawn.behind = true, false
	cmd := m.handle(msg)
	cmd = tea.Batch(cmd, m.finishOperation(), m.follow(), m.scheduleTick())
	if early := m.early; len(early) > 0 && m.connection.everUp && m.width > 0 {
		m.early = nil
		cmd = tea.Batch(cmd, m.replay(early))
	}
	return m, cmd
}

// replay handles input that had to wait.
func (m *model) replay(typed []tea.Msg) tea.Cmd {
	cmds := make([]tea.Cmd, len(typed))
	for i, msg := range typed {
		_, cmds[i] = m.Update(msg)
	}
	return tea.Batch(cmds...)
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.KeyPressMsg, tea.PasteMsg:
		return m.routeInput(msg)
	case tea.MouseMsg:
		return m.routeMouse(msg)
	case updateMsg:
		announce := m.announce(msg.Changed)
		m.applyUpdate(control.Update(msg))
		return announce
	case refreshMsg:
		if msg.watch == m.pageWatch {
			msg.apply()
		}
	case watchEndedMsg:
		return m.watchEnded(msg.err)
	case feedMsg:
		return m.applyFeed(msg)
	case changesMsg:
		if msg.feed == m.changesFeed {
			m.changes.Set(msg.TurnChanges)
		}
	case historyMsg:
		msg.history.Set(msg.turns)
	case frameMsg:
		return m.applyFrame(msg)
	case linkEndedMsg:
		msg.link.err = msg.err
	case doneMsg:
		return m.applyDone(msg)
	case unansweredMsg:
		m.connection.hangs = msg != ""
	case statusMsg:
		return m.applyStatus(msg)
	case Caption:
		return tea.Batch(m.applyCaption(msg), m.nextCaption())
	default:
		m.applyReport(msg)
	}
	return nil
}

// sandbox returns the selected sandbox, or the zero one.
func (m *model) sandbox() control.Sandbox { return m.all[m.sandboxes.Selected()] }

// agent returns the selected agent, or the zero one.
func (m *model) agent() control.Agent {
	agents := m.sandbox().Agents
	if i := slices.IndexFunc(agents, func(a control.Agent) bool { return a.Name == m.agents.Selected() }); i >= 0 {
		return agents[i]
	}
	return control.Agent{}
}

// pane returns the pane in front, or the zero one.
func (m *model) pane() control.Pane { return findPane(m.sandbox(), m.panes.Selected()) }

func findPane(sb control.Sandbox, name string) control.Pane {
	if i := slices.IndexFunc(sb.Panes, func(p control.Pane) bool { return p.Name == name }); i >= 0 {
		return sb.Panes[i]
	}
	return control.Pane{}
}

// fillLists makes the agents and tabs those of the selected sandbox.
func (m *model) fillLists() {
	sb := m.sandbox()
	var agents []string
	for _, agent := range sb.Agents {
		agents = append(agents, agent.Name)
	}
	if m.feed != nil && m.feed.sandbox != sb.Name {
		m.agents, m.changes = panel.Agents{}, panel.Changes{}
		if len(m.pages) > 0 { // They must not act on another sandbox.
			m.pages, m.filter = nil, nil
			m.ignoreKeys(deafFor)
		}
		m.feed.stop()
		m.feed = nil
	}
	m.agents.SetNames(agents)
	m.arrange()
}

// follow points the streams at whatever is selected now.
func (m *model) follow() tea.Cmd {
	m.fillLists()
	return tea.Batch(m.followSandbox(), m.followChanges(), m.followPage(), m.followPanes(), m.noteSeen())
}
