package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"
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
	areaActivity
	areaPanes
	areaCount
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
	connection connection
	all        map[string]control.Sandbox
	names      []string
	feed       *feed
	link       *link

	sandboxes panel.Sandboxes
	agents    panel.Agents
	turn      panel.Turn
	activity  panel.Activity
	panes     panel.Panes
	// lastPane remembers each sandbox's tab.
	lastPane map[string]string

	// Where keys go: to a pending operation's buffer, a dialog, a filter, a pane,
	// or else the action table.
	pending  *operation
	dialog   *dialog
	filter   *panel.Input
	typing   bool
	focus    area
	zoomed   bool
	justLeft bool      // the last key left a pane
	deafTill time.Time // keys meant for something that has gone are dropped
	dragging bool
	early    []tea.Msg // typed before there was a screen

	width, height int
	canvas        panel.Canvas
	notice        notice
	caption       Caption
	nextTick      time.Time
	drawn         drawn
}

func newModel(ctx context.Context, opts Options) *model {
	quiet := opts.Control
	quiet.NoStart = true
	m := &model{
		ctx: ctx, opts: opts, client: control.NewClient(quiet), starter: control.NewClient(opts.Control),
		all: map[string]control.Sandbox{}, lastPane: map[string]string{}, focus: areaAgents,
		canvas: panel.Canvas{Theme: theme.New(opts.Settings.Theme != config.ThemeLight)},
	}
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
		m.canvas.Theme = theme.New(msg.IsDark())
	case tea.ModeReportMsg: // The renderer changes how it measures on the same report.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.canvas.Method = ansi.GraphemeWidth
		}
	case updateMsg:
		m.applyUpdate(control.Update(msg))
	case watchEndedMsg:
		return m.watchEnded(msg.err)
	case feedMsg:
		m.applyFeed(msg)
	case frameMsg:
		m.applyFrame(msg)
	case linkEndedMsg:
		msg.link.err = msg.err
	case doneMsg:
		return m.applyDone(msg)
	case statusMsg:
		return m.applyStatus(msg)
	case Caption:
		if m.caption = msg; !m.typing {
			m.panes.Select(msg.Pane)
			m.agents.Select(msg.Pane)
		}
		return m.nextCaption()
	}
	return nil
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
		m.agents, m.panes.List = panel.Agents{}, panel.List{}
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
	return tea.Batch(m.followSandbox(), m.followPane())
}
