package external

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/beacon"
)

// CheckShown refuses what only a program that shows its workspace can be asked.
func (x Sandbox) CheckShown() error {
	if x.Shown() {
		return nil
	}
	return wire.Refused.Withf("%s is external, and %s; without that, use only `baton show`, `file ls`, `file get` and `stop` on it",
		x.Name, x.unknown())
}

func (x Sandbox) checkAnswers() error {
	if err := x.CheckShown(); err != nil || x.status != nil {
		return err
	}
	return x.silent()
}

func (x Sandbox) silent() error {
	return wire.Refused.Withf("the program of %s does not answer: see `baton why %[1]s`", x.Name)
}

// order has the program carry out a request, and returns how many turns that has ended.
func (x Sandbox) order(ctx context.Context, request beacon.Request) (ended int, _ error) {
	if err := x.checkAnswers(); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l, err := dial(ctx, x.socket, request)
	if err == nil {
		_, err = l.nextWithin(patience)
	}
	if err != nil {
		return 0, x.silent()
	}
	switch reply, err := l.next(); {
	case err != nil: // A program may well exit on the error that it has just got.
		return 1, context.Cause(ctx)
	case reply.Refusal != "":
		return 0, wire.Refused.Withf("the program of %s refuses: %s", x.Name, phrase.Excerpt(reply.Refusal))
	default:
		return reply.Ended, nil
	}
}

// Release ends the current turn, and returns it once the lock has passed on. With nothing to release it returns nil.
func (x Sandbox) Release(ctx context.Context, opts control.ReleaseOptions) (*control.Turn, error) {
	if err := x.checkAnswers(); err != nil {
		return nil, err
	}
	held := x.View(ctx).Turn
	if held == nil || (opts.Number != 0 && opts.Number != held.Number) {
		return nil, nil
	}
	if !opts.Force && x.runsCommand(*x.status.Holder) {
		return nil, wire.Refused.Withf("%s is still running a command in turn %d (%s): to end both now, run `baton release %s --force`",
			held.Holder, held.Number, held.Command, x.Name)
	}
	if ended, err := x.order(ctx, beacon.Request{Verb: beacon.Release, Number: held.Number}); err != nil || ended == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, launch.EndTimeout)
	defer cancel()
	x.follow(ctx, func(now Sandbox) bool { return now.status.Holder != nil && now.status.Holder.Number == held.Number })
	if ctx.Err() != nil {
		return nil, wire.Timeout.Withf("turn %d has ended, but its program has not let go of the lock: see `baton why %s`", held.Number, x.Name)
	}
	return held, nil
}

func (x Sandbox) runsCommand(turn beacon.Turn) bool {
	return slices.ContainsFunc(x.status.Commands, func(c beacon.Command) bool { return c.Agent == turn.Agent })
}

func (x Sandbox) checkAgent(name string) error {
	if err := x.checkAnswers(); err != nil {
		return err
	}
	var names []string
	for _, agent := range x.status.Agents {
		names = append(names, agent.Name)
	}
	if slices.Contains(names, name) {
		return nil
	}
	return wire.NotFound.Withf("%s has no agent named %.60q: %s", x.Name, name, phrase.Known(names, "see `baton show "+x.Name+"`"))
}

// Withdraw removes an agent's places in line, and returns how many there were.
func (x Sandbox) Withdraw(ctx context.Context, agent string) (int, error) {
	if err := x.checkAgent(agent); err != nil {
		return 0, err
	}
	return x.order(ctx, beacon.Request{Verb: beacon.Withdraw, Agent: agent})
}

// Detach detaches an agent, and cancels its calls.
func (x Sandbox) Detach(ctx context.Context, agent string) error {
	if err := x.checkAgent(agent); err != nil {
		return err
	}
	_, err := x.order(ctx, beacon.Request{Verb: beacon.Detach, Agent: agent})
	return err
}

// Kill ends the sandbox, and not its program. It goes through the registry if the program cannot be told.
func (x Sandbox) Kill(ctx context.Context) error {
	if x.status == nil {
		if provider := x.provider(ctx); provider != nil {
			return provider.Kill(ctx, x.SandboxID)
		}
	}
	_, err := x.order(ctx, beacon.Request{Verb: beacon.Kill})
	return err
}

// Fix carries out a remedy for a stall.
func (x Sandbox) Fix(ctx context.Context, fix control.Fix) error {
	if fix.Kind != control.FixRelease {
		_, err := stall.Signal(x.Facts(), fix, func(string) {})
		return err
	}
	released, err := x.Release(ctx, control.ReleaseOptions{Number: fix.Turn, Force: true})
	if err == nil && released == nil {
		return stall.ErrTurnOver
	}
	return err
}

// Events sends the program's latest events in batches, and if asked to follow, the later ones until it ends.
func (x Sandbox) Events(ctx context.Context, opts control.EventsOptions, send func([]control.Event) error) (err error) {
	if err := x.CheckShown(); err != nil {
		return err
	}
	if !opts.Follow && x.status == nil {
		return x.silent()
	}
	first := true
	var lastSeq int64
	x.follow(ctx, func(now Sandbox) bool {
		batch := []control.Event{}
		for _, event := range now.status.Events {
			if first || event.Seq > lastSeq {
				batch = append(batch, describeEvent(event))
				lastSeq = event.Seq
			}
		}
		if first && opts.Last > 0 {
			batch = batch[max(len(batch)-opts.Last, 0):]
		}
		if first || len(batch) > 0 {
			err = send(batch)
		}
		first = false
		return err == nil && opts.Follow
	})
	if err != nil {
		return fmt.Errorf("send the events of %s: %w", x.Name, err)
	}
	return context.Cause(ctx)
}
