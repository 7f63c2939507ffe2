package agents

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/baton/baton/sandbox/lifecycle"
)

type conversationKey struct{}

// WithConversation makes invocations continue the conversation with this id, such
// as an A2A context's. Each agent has its own, and which workspace is used is a
// separate choice.
func WithConversation(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, conversationKey{}, id)
}

// conversationID includes the caller, so that no user continues another's.
type conversationID struct{ user, session, id string }

func conversationIn(ctx context.Context) conversationID {
	request, _ := lifecycle.RequestFrom(ctx)
	id, _ := ctx.Value(conversationKey{}).(string)
	return conversationID{request.User, request.Session, id}
}

// History returns the conversation that ctx selects, with its tool calls and results.
func (a *Agent) History(ctx context.Context) []Message {
	a.conversations.mu.Lock()
	defer a.conversations.mu.Unlock()
	if c := a.conversations.all[conversationIn(ctx)]; c != nil {
		return c.read()
	}
	return nil
}

// Forget drops the conversation that ctx selects. Until then it stays in memory.
func (a *Agent) Forget(ctx context.Context) {
	a.conversations.mu.Lock()
	defer a.conversations.mu.Unlock()
	delete(a.conversations.all, conversationIn(ctx))
}

type conversations struct {
	mu  sync.Mutex
	all map[conversationID]*conversation
}

type conversation struct {
	busy     chan struct{} // one invocation at a time
	mu       sync.Mutex
	messages []Message
}

// insideKey marks the contexts within one conversation's invocation.
type insideKey struct{ *conversation }

func (cs *conversations) with(ctx context.Context, id conversationID, use func(context.Context, *conversation) error) error {
	cs.mu.Lock()
	if cs.all == nil {
		cs.all = map[conversationID]*conversation{}
	}
	c := cs.all[id]
	if c == nil {
		c = &conversation{busy: make(chan struct{}, 1)}
		cs.all[id] = c
	}
	cs.mu.Unlock()

	if ctx.Value(insideKey{c}) != nil {
		return errors.New("it is in the middle of this conversation: give the nested call its own with WithConversation")
	}
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
		return use(context.WithValue(ctx, insideKey{c}, true), c)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conversation) add(messages ...Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages, messages...)
}

func (c *conversation) read() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.messages)
}
