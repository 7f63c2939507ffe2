package engine

import (
	"context"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// Processes sends a sandbox's processes for as long as somebody looks.
func (e *Engine) Processes(ctx context.Context, name string, send func([]control.Process) error) error {
	var tree *inspect.Tree
	// The first sample is only something to measure the second's CPU against.
	for pause := inspect.Window; ; pause = time.Second {
		b, err := e.find(name)
		if err != nil {
			return err
		}
		if tree == nil {
			tree = inspect.Sample(e.scene(b).keepers(), nil)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		s := e.scene(b)
		tree = inspect.Sample(s.keepers(), tree)
		s.tree = tree
		if err := send(s.list()); err != nil {
			return err
		}
	}
}

// list has each process once, under its nearest keeper.
func (s *scene) list() []control.Process {
	list := []control.Process{}
	for _, p := range s.suspects {
		depths := map[*inspect.Process]int{}
		for _, process := range s.tree.Process(p.KeeperPID).Family() {
			if process.PID == p.KeeperPID || p.wraps(s, process) || s.owner(process) != p {
				continue
			}
			depths[process] = depths[process.Parent] + 1
			list = append(list, control.Process{
				PID: process.PID, Depth: depths[process] - 1, Started: process.Started, Agent: p.agent(), Pane: p.Pane,
				Command: process.Name, Args: describe(process.Args), State: string(process.State),
				CPU: float64(int(process.CPU*10)) / 10, Memory: process.Memory, Ports: s.tree.Ports(process), Survivor: p.Over,
			})
			if s.remote && process.PID == p.pid {
				list[len(list)-1].Args = "the relay of " + p.Command
			}
		}
	}
	return list
}
