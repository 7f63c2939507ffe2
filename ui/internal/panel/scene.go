package panel

import (
	"context"
	"sync"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

// Setup is what stays the same while a workbench runs.
type Setup struct {
	// Context ends when the workbench does.
	Context context.Context
	Client  *control.Client
	// Send delivers a message from a goroutine.
	Send     func(tea.Msg)
	Settings config.Settings
	// Env is for the programs that the workbench starts, and Dir is its current folder.
	Env           []string
	Dir, StateDir string
	// Within is the pane that the workbench runs in, which it must not show.
	Within Target
	// Watching means that nothing reaches a program, and nothing can be changed.
	Watching bool
	Panels   []ID
	// Table has every action of the panels, with the user's keys. Keys has the key to show for each, by its name.
	Table []Action
	Keys  map[string]string
	// Lend leaves the terminal to another program while use runs.
	Lend func(use func()) error
	// Lent is above zero while another program has the terminal, and for a moment after.
	Lent atomic.Int32
	// Tidying is held for reading by work that must tidy up before the process ends, as a commit must free git's lock.
	Tidying sync.RWMutex
}

// Target names a pane.
type Target struct {
	Sandbox, Pane string
}

// An identity tells a sandbox from a forgotten one of the same name.
type identity struct {
	name    string
	created int64
}

func identify(sb control.Sandbox) identity { return identity{sb.Name, sb.CreatedAt.UnixNano()} }

// Supervisor is what the workbench knows of the supervisor.
type Supervisor struct {
	Up bool
	// Down says why the workbench has stopped trying to reach it.
	Down string
	// Outages counts how often the connection has ended.
	Outages   int
	Names     []string
	Sandboxes map[string]control.Sandbox
}

// Terminal is what the user's terminal has said of itself.
type Terminal struct {
	Colors control.Colors
	// Graphemes means that it measures text by grapheme, and ExactKeys that it tells Alt from Escape.
	Graphemes, ExactKeys bool
	// Blurred means that its window has lost the focus.
	Blurred bool
}

// A Scene is the workbench at one moment, and all that a part knows of it. Each change makes a new one, so
// code that runs later, such as after a dialog, must be a [Step] to see the present.
type Scene struct {
	*Setup
	Supervisor
	Terminal

	Focus   ID
	KeyMode KeyMode
	// FromTyping means that the user began to read straight after typing, and goes back to that.
	FromTyping bool
	Zoom       Zoom
	// Places has the parts that are on view. PaneRoom is what sizes the panes, even while they are hidden or cropped.
	Places   map[ID]Place
	PaneRoom Rect
	// Page and Dialog are those in front, or nil.
	Page   Page
	Dialog *Ask

	// The parts contribute the rest. What is not selected is the zero value.
	Sandbox control.Sandbox
	Agent   control.Agent
	// Drafter is the selected agent if it has a draft. One that is detached is only here, and is not Agent.
	Drafter control.Agent
	Pane    control.Pane
	Subject
	// Task is the selected sandbox's slow work, if it has any.
	Task     control.Task
	Git      control.GitStatus
	checkout *checkout
	// Turns are the latest that have ended, oldest first.
	Turns       []control.TurnRecord
	paneSize    control.Size
	panesOnView []string
	// visiting is the agent that the needs_you action went to, while the cursor is still there.
	visiting string
}

// Subject is the turn and the file that actions on history act on. Turn zero is the sandbox's beginning.
type Subject struct {
	Turn    int
	HasTurn bool
	File    string
	// Draft is the agent whose unlanded work is on view.
	Draft string
}

// Focused is the panel with the heavy border.
func (s *Scene) Focused() ID {
	if s.KeyMode != Steering {
		return PanesID
	}
	return s.Focus
}

// Keyed is the part that the keys of the action table act in.
func (s *Scene) Keyed() ID {
	if s.Page != nil {
		return OnPage
	}
	return s.Focused()
}

// Target is the selected pane.
func (s *Scene) Target() Target { return Target{s.Sandbox.Name, s.Pane.Name} }

func (s *Scene) onView(id ID) bool { return s.Places[id].H > 0 }

// key is what a message tells the user to press for an action.
func (s *Scene) key(action string) string { return s.Keys[action] }

// press tells the user how to get at an action from here. On a page, its key may do something else.
func (s *Scene) press(action string) string {
	if s.Page != nil && !find(s.Table, func(a Action) bool { return a.Name == action }).OnPages {
		return "go back and press " + s.key(action)
	}
	return "press " + s.key(action)
}

func findPane(sb control.Sandbox, name string) control.Pane {
	return find(sb.Panes, func(p control.Pane) bool { return p.Name == name })
}

func findAgent(sb control.Sandbox, name string) control.Agent {
	return find(sb.Agents, func(a control.Agent) bool { return a.Name == name })
}

func agentNames(sb control.Sandbox) []string {
	return each(sb.Agents, func(a control.Agent) string { return a.Name })
}

func everyPane(control.Pane) bool { return true }

func paneNames(sb control.Sandbox, wanted func(control.Pane) bool) (names []string) {
	for _, pane := range sb.Panes {
		if wanted(pane) {
			names = append(names, pane.Name)
		}
	}
	return names
}
