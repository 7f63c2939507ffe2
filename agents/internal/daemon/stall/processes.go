package stall

import (
	"context"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// Processes sends a sandbox's processes about once a second, until ctx ends or facts or send fails.
func Processes(ctx context.Context, facts func() (Facts, error), send func([]control.Process) error) error {
	now, err := facts()
	if err != nil {
		return err
	}
	// The first sample is only something to measure the second's CPU against.
	tree := inspect.Sample(now.keepers(), nil)
	for pause := inspect.Window; ; pause = time.Second {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if now, err = facts(); err != nil {
			return err
		}
		tree = inspect.Sample(now.keepers(), tree)
		if err := send(examine(now, tree).list()); err != nil {
			return err
		}
	}
}

// list has each process once, under its nearest keeper.
func (e *examination) list() []control.Process {
	list := []control.Process{}
	for _, p := range e.programs {
		depths := map[*inspect.Process]int{}
		for _, process := range p.family(e.tree) {
			if e.owner(process) != p {
				continue
			}
			depths[process] = depths[process.Parent] + 1
			args := phrase.Command(process.Args...)
			if e.Remote && process == p.main {
				args = "the relay of " + p.Command
			}
			list = append(list, control.Process{
				PID: process.PID, Depth: depths[process] - 1, Started: process.Started, Agent: p.agent(), Pane: p.Pane,
				Command: process.Name, Args: args, State: string(process.State),
				CPU: float64(int(process.CPU*10)) / 10, Memory: process.Memory, Ports: e.tree.Ports(process), Survivor: p.Over,
			})
		}
	}
	return list
}
