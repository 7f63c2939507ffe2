package supervised

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// A visit is a program of the operator's in an agent's draft. It takes no turn, and what it changes is that draft's work.

var errAgentAndIn = wire.Invalid.With("a program runs as an agent, or as you in an agent's draft: leave one of the two out")

// prepareVisit catches the named draft up, unless that would move files under somebody. With no name it does nothing.
func (ds *Drafts) prepareVisit(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	d, err := ds.find(name)
	if err != nil {
		return err
	}
	if !ds.s.await(ctx, func() bool { return !d.occupied }) {
		return context.Cause(ctx)
	}
	if d.handle == nil || d.busy() || slices.ContainsFunc(d.programs(), (*program).writesUnannounced) {
		return nil
	}
	return d.occupy(func() error {
		// Catching up resets a reader's draft, which would drop the very things that the operator has come to see.
		scratch := func() bool { return d.agent.Mode == workspace.ReadOnly && (d.Unlanded() || len(d.Private) > 0) }
		if err := d.look(ctx); err != nil || len(d.Conflicts) > 0 || scratch() {
			return d.explain(err)
		}
		if err := d.catchUp(ctx); err != nil {
			return d.explain(err)
		}
		d.lookOrLog()
		if len(d.Conflicts) > 0 {
			ds.s.journal.Logf(control.EventNotLanded, name, "has caught up with the checkout, and conflicts in %s", phrase.List(d.Conflicts))
		}
		return nil
	})
}

// visit puts the operator's request in the named draft. With no name it does nothing.
func (ds *Drafts) visit(request *launch.Request, name string) error {
	if name == "" {
		return nil
	}
	d, err := ds.find(name)
	switch {
	case err != nil:
		return err
	case d.agent.moving:
		return d.agent.stillMoving()
	}
	request.Draft, request.Port = d.handle, d.agent.Port
	return nil
}

// surrounding returns the draft whose mounts hide the checkout from the caller, or nil.
func (ds *Drafts) surrounding(caller Caller) *draft {
	for _, p := range slices.Backward(caller.above) {
		if d := ds.of(p.Draft); p.s == ds.s && d != nil && d.handle != nil && !d.cooperative() {
			return d
		}
	}
	return nil
}

// checkReach refuses a command that is meant for the checkout or for another draft than its caller's, since it would inherit that view.
func (ds *Drafts) checkReach(caller Caller, request launch.Request) error {
	if d := ds.surrounding(caller); d != nil && d.handle != request.Draft {
		return wire.Refused.Withf("this runs in the draft of %s, where the checkout is out of sight: run it in another terminal", d.Agent)
	}
	return nil
}
