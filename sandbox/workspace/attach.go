package workspace

import (
	"context"
	"fmt"
	"slices"
)

// Mode is what an attached agent may do. The empty mode means ReadWrite.
type Mode string

// The modes.
const (
	ReadWrite Mode = "read_write"
	ReadOnly  Mode = "read_only"
)

// Tool names a sandbox tool.
type Tool string

// The sandbox tools.
const (
	ToolExecute   Tool = "execute"
	ToolReadFile  Tool = "read_file"
	ToolWriteFile Tool = "write_file"
	ToolListDir   Tool = "list_dir"
)

// Tools lists the tools that an agent in this mode is offered. Each call checks
// the mode again.
func (m Mode) Tools() []Tool {
	if m == ReadOnly {
		return []Tool{ToolReadFile, ToolListDir}
	}
	return []Tool{ToolExecute, ToolReadFile, ToolWriteFile, ToolListDir}
}

// Attachment describes an attached agent.
type Attachment struct {
	Name string
	Mode Mode
}

type attachment struct {
	agent *Agent
	mode  Mode
}

// Attach attaches an agent, or changes its mode. Making it read-only ends its
// turn or wait, and returns once that has ended.
func (w *Workspace) Attach(ctx context.Context, agent *Agent, mode Mode) error {
	w.mu.Lock()
	ending, err := w.attachLocked(agent, mode)
	w.mu.Unlock()
	if err != nil {
		return fmt.Errorf("%w %q to workspace %q: %w", ErrAttach, agent.name, w.ID(), err)
	}
	return awaitEnd(ctx, ending)
}

func (w *Workspace) attachLocked(agent *Agent, mode Mode) (ending []*Turn, err error) {
	if mode == "" {
		mode = ReadWrite
	}
	if mode != ReadWrite && mode != ReadOnly {
		return nil, fmt.Errorf("mode %q is neither %s nor %s", mode, ReadWrite, ReadOnly)
	}
	if agent.name == "" {
		return nil, errNoName
	}
	index := slices.IndexFunc(w.agents, func(a attachment) bool { return a.agent.name == agent.name })
	switch {
	case index >= 0 && w.agents[index].agent != agent:
		return nil, errNameTaken
	case index >= 0:
		w.agents[index].mode = mode
	case agent.workspace.CompareAndSwap(nil, w):
		w.agents = append(w.agents, attachment{agent: agent, mode: mode})
	default:
		return nil, errElsewhere
	}
	w.announceLocked()
	if mode == ReadOnly {
		return w.endTurnsLocked(agent, agent.denied("go on with its turn")), nil
	}
	return nil, nil
}

// Detach ends the agent's turn or wait, and returns once that has ended. The
// sandbox and the other agents go on. Detaching again does nothing.
func (w *Workspace) Detach(ctx context.Context, agent *Agent) error {
	w.mu.Lock()
	ending := w.detachLocked(agent)
	w.mu.Unlock()
	return awaitEnd(ctx, ending)
}

func (w *Workspace) detachLocked(agent *Agent) (ending []*Turn) {
	if agent.workspace.CompareAndSwap(w, nil) {
		w.agents = slices.DeleteFunc(w.agents, func(a attachment) bool { return a.agent == agent })
		w.announceLocked()
	}
	return w.endTurnsLocked(agent, agent.detached())
}

func (w *Workspace) endTurnsLocked(agent *Agent, cause error) (ending []*Turn) {
	for _, turn := range w.lock.turns() {
		if turn.agent == agent {
			turn.endLocked(cause)
			ending = append(ending, turn)
		}
	}
	return ending
}

func (w *Workspace) modeLocked(agent *Agent) (Mode, error) {
	for _, attached := range w.agents {
		if attached.agent == agent {
			return attached.mode, nil
		}
	}
	return "", agent.detached()
}

func (w *Workspace) mayWriteLocked(agent *Agent, action string) error {
	mode, err := w.modeLocked(agent)
	if mode == ReadOnly {
		return agent.denied(action)
	}
	return err
}
