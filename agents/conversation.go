package agents

import (
	"context"
	"slices"
	"sync"

	"github.com/baton/baton/sandbox/lifecycle"
)

type conversationKey struct{}

// WithConversation returns a context in which invocations continue the conversation with this id, such as
// an A2A context's. Each agent has its own conversation for an id. The id does not choose the workspace.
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

func (cs *conversations) find(id conversationID) *conversation {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.all == nil {
		cs.all = map[conversationID]*conversation{}
	}
	if cs.all[id] == nil {
		cs.all[id] = &conversation{busy: make(chan struct{}, 1)}
	}
	return cs.all[id]
}

func (c *conversation) add(messages ...Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages, cloneMessages(messages)...)
}

func (c *conversation) read() []Message {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cloneMessages(c.messages)
}

// cloneMessages makes a deep copy, so that neither a model nor a caller can rewrite a history.
func cloneMessages(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i := range messages {
		calls := slices.Clone(messages[i].ToolCalls)
		for j := range calls {
			calls[j].Arguments = slices.Clone(calls[j].Arguments)
			calls[j].ProviderData = slices.Clone(calls[j].ProviderData)
		}
		messages[i].ToolCalls = calls
		messages[i].ProviderData = slices.Clone(messages[i].ProviderData)
	}
	return messages
}
