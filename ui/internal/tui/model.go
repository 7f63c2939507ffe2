package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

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
	all         map[string]control.Sandbox
	names       []string
	feed        *feed
	changesFeed *feed
	pageWatch   *pageWatch
	link        *link
	// visited is where ! last went, and seen what the supervisor was last told of.
	visited caller
	seen    sighting

	sandboxes panel.Sandboxes
	agents    panel.Agents
	turn      panel.Turn
	changes   panel.Changes
	activity  panel.Activity
	panes     panel.Panes
	// lastPane remembers each sandbox's tab.
	lastPane map[string]string

	// Where keys go: to a pending operation's buffer, a dialog, a filter, a pane,
	// or else the action table, as it applies to the last of the pages.
	pending  *operation
	dialog   *dialog
	pages    []*page
	filter   *panel.Input
	typing   bool
	focus    area
	zoomed   bool
	justLeft bool      // the last key left a pane
	deafTill time.Time // keys meant for something that has gone are dropped
	dragging bool
	early    []tea.Msg // typed before there was a screen

	width, height   int
	canvas          panel.Canvas
	dark, trueColor bool
	notice          notice
	caption         Caption
	captionPage     *page
	nextTick        time.Time
	drawn           drawn
}

func newModel(ctx context.Context, opts Options) *model {
	quiet := opts.Control
	quiet.NoStart = true
	m := &model{
		ctx: ctx, opts: opts, client: control.NewClient(quiet), starter: control.NewClient(opts.Control),
		all: map[string]control.Sandbox{}, lastPane: map[string]string{}, focus: areaAgents,
		dark: opts.Settings.Theme != config.ThemeLight,
	}
	m.canvas.Theme = theme.New(m.dark, m.trueColor)
	m.table = actions(opts.Settings.LeavePaneKey)
	m.panes.Clear()
	return m
}

func (m *model) Init() tea.Cmd {
	cmds := []tea.Cmd{m.watch(0), m.nextCaption()}
	if m.opts.Settings.Theme == config.ThemeAuto {
		cmds = append(cmds, tea.RequestBackgroundColor)
	}
	return tea.Batch(cmds...)
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	// The two messages of a key's round trip change nothing but the pane.
	if frame, ok := msg.(frameMsg); ok && frame.Notice == "" {
		m.applyFrame(frame)
		return m, nil
	}
	if m.typeIntoPane(msg) {
		return m, nil
	}
	m.drawn.stale = true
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
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.dark = msg.IsDark()
		m.canvas.Theme = theme.New(m.dark, m.trueColor)
	case tea.ColorProfileMsg:
		m.trueColor = msg.Profile == colorprofile.TrueColor
		m.canvas.Theme = theme.New(m.dark, m.trueColor)
	case tea.ModeReportMsg: // The renderer changes how it measures on the same report.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.canvas.Method = ansi.GraphemeWidth
		}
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
		m.applyFrame(msg)
	case linkEndedMsg:
		msg.link.err = msg.err
	case doneMsg:
		return m.applyDone(msg)
	case statusMsg:
		return m.applyStatus(msg)
	case Caption:
		return tea.Batch(m.applyCaption(msg), m.nextCaption())
	}
	return nil
}

// applyCaption shows what a caption speaks of, unless the viewer is busy.
func (m *model) applyCaption(caption Caption) tea.Cmd {
	m.close(m.captionPage)
	if m.caption = caption; m.typing {
		return nil
	}
	m.panes.Select(caption.Pane)
	m.agents.Select(caption.Pane)
	if (caption.Undo == 0 && !caption.Why) || m.pending != nil || m.dialog != nil || m.filter != nil || m.front() != nil || m.sandboxes.Selected() != m.opts.Sandbox {
		return nil
	}
	if m.captionPage = (&page{}); caption.Why {
		return m.showWhy(m.captionPage)
	}
	return m.previewRevert(control.Span{Turn: caption.Undo, Of: control.Undo}, m.captionPage)
}

func (m *model) nextCaption() tea.Cmd {
	if m.opts.Captions == nil {
		return nil
	}
	return func() tea.Msg {
		select {
		case caption := <-m.opts.Captions:
			return caption
		case <-m.ctx.Done():
			return nil
		}
	}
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
	var agents, panes []string
	for _, agent := range sb.Agents {
		agents = append(agents, agent.Name)
	}
	for _, pane := range sb.Panes {
		panes = append(panes, pane.Name)
	}
	if m.feed != nil && m.feed.sandbox != sb.Name {
		m.lastPane[m.feed.sandbox] = m.panes.Selected()
		m.agents, m.panes.List, m.changes = panel.Agents{}, panel.List{}, panel.Changes{}
		if len(m.pages) > 0 { // They must not act on another sandbox.
			m.pages, m.filter = nil, nil
			m.ignoreKeys(deafFor)
		}
		m.feed.stop()
		m.feed = nil
		defer m.panes.Select(m.lastPane[sb.Name])
	}
	m.agents.SetNames(agents)
	m.panes.SetNames(panes)
}

// follow points the streams at whatever is selected now.
func (m *model) follow() tea.Cmd {
	m.fillLists()
	return tea.Batch(m.followSandbox(), m.followChanges(), m.followPage(), m.followPane(), m.noteSeen())
}
