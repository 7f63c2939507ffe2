package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
)

// Place is where a request for the turn stands.
type Place struct {
	// Position is 1 for the next in line, and 0 once the turn is granted.
	Position int
	// Holder is who has the turn now.
	Holder string
}

// Give queues a turn for an agent that cannot ask for one, and returns at once.
// The turn lasts until Release, or until the program in the agent's pane ends.
func (c *Client) Give(ctx context.Context, sandbox, agent string) (Place, error) {
	return ask[Place](ctx, c.rpc, request{op: wire.OpGive, sandbox: sandbox, name: agent}, wire.None{})
}

// TakeOptions adjusts [Client.Take].
type TakeOptions struct {
	// Now pauses the holder's processes instead of waiting for its turn to end.
	Now bool
	// NoWait returns once the operator is in line.
	NoWait bool
	// OnWait is told the place in line whenever it changes.
	OnWait func(Place) `json:"-"`
}

// Take gives the operator the next turn, until Release. Cancelling ctx while it
// waits gives up the place.
func (c *Client) Take(ctx context.Context, sandbox string, opts TakeOptions) error {
	_, err := askQueued[wire.None](ctx, c.rpc, request{op: wire.OpTake, sandbox: sandbox}, opts, opts.OnWait)
	return err
}

// ReleaseOptions adjusts [Client.Release].
type ReleaseOptions struct {
	// Force ends a command that is running in the turn instead of refusing.
	Force bool
	// Number, if set, releases only that turn.
	Number int
}

// Release ends the current turn and returns it once the lock has passed on. With
// nothing to release it returns nil.
func (c *Client) Release(ctx context.Context, sandbox string, opts ReleaseOptions) (*Turn, error) {
	return ask[*Turn](ctx, c.rpc, request{op: wire.OpRelease, sandbox: sandbox}, opts)
}

// Withdraw removes the places in line of an agent, or of the [Operator], and
// returns how many there were.
func (c *Client) Withdraw(ctx context.Context, sandbox, agent string) (int, error) {
	return ask[int](ctx, c.rpc, request{op: wire.OpWithdraw, sandbox: sandbox, name: agent}, wire.None{})
}

// askQueued makes a request that waits for a turn before it answers. A result may come with an error,
// and a request that has none hears only its places in line.
func askQueued[Out, In any](ctx context.Context, c *rpcClient, r request, in In, onWait func(Place)) (result Out, _ error) {
	for news, err := range stream[wire.Waiting[Out]](ctx, c, r, in) {
		switch {
		case err != nil:
			return result, err
		case news.Result != nil:
			result = *news.Result
		case news.Position > 0 && onWait != nil:
			onWait(Place{Position: news.Position, Holder: news.Holder})
		}
	}
	return result, nil
}
