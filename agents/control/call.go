package control

import (
	"context"
	"fmt"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

// CallKey says whose sandbox a call gets, as a [lifecycle.Request] does.
type CallKey struct {
	Scope                lifecycle.Scope
	User, Session, Agent string
}

func (k CallKey) words() wire.Words { return wire.Words{string(k.Scope), k.User, k.Session, k.Agent} }

// MarshalJSON keeps the ids byte for byte, so that no two keys become one.
func (k CallKey) MarshalJSON() ([]byte, error) { return k.words().MarshalJSON() }

// UnmarshalJSON reverses MarshalJSON.
func (k *CallKey) UnmarshalJSON(data []byte) error {
	var words wire.Words
	if err := words.UnmarshalJSON(data); err != nil {
		return err
	}
	if len(words) != len(k.words()) {
		return fmt.Errorf("%s is not a call's key", data)
	}
	*k = CallKey{lifecycle.Scope(words[0]), words[1], words[2], words[3]}
	return nil
}

// CallOptions describes a [Client.Call].
type CallOptions struct {
	Key CallKey
	// Run is the command. Its Agent is not used.
	Run RunOptions
	// The other fields choose the provider and report on its start, as those of [NewOptions] do.
	Provider                string
	Network                 sandbox.Network
	UnsafeAllowHostCommands bool
	Container               ContainerOptions
	OnStatus                func(string)
}

// Call is [Client.Run] in the key's own sandbox, which is restored before the
// command and snapshotted after it. Calls for one key take turns. With an empty
// key the sandbox is new, and nothing is kept.
func (c *Client) Call(ctx context.Context, opts CallOptions) (exitCode int, err error) {
	key, err := opts.Key.MarshalJSON()
	if err != nil {
		return 0, err
	}
	choice := wire.ProviderChoice{
		Name: opts.Provider, Network: opts.Network, HostCommands: opts.UnsafeAllowHostCommands, Container: wire.Container(opts.Container),
	}
	return c.run(ctx, request{op: wire.OpCall, name: string(key)}, wire.Run{Provider: choice}, opts.Run, opts.OnStatus)
}
