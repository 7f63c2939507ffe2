package supervised

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/lifecycle"
)

type observerKey struct{}

// Observed returns the context for a request to a middleware of [NewMiddleware], whose events then go to observe.
func Observed(ctx context.Context, request lifecycle.Request, observe func(lifecycle.Event)) context.Context {
	return context.WithValue(lifecycle.WithRequest(ctx, request), observerKey{}, observe)
}

// NewMiddleware returns the library's middleware. It logs nothing, since every failure goes to a sandbox's own journal.
func NewMiddleware(opts lifecycle.ManagerOptions) (*lifecycle.Middleware, *lifecycle.FS, error) {
	manager, err := lifecycle.NewManager(opts)
	files := lifecycle.NewFS()
	return lifecycle.NewMiddleware(manager, files, lifecycle.MiddlewareOptions{
		Log: slog.New(slog.DiscardHandler),
		Observe: func(ctx context.Context, event lifecycle.Event) {
			if observe, ok := ctx.Value(observerKey{}).(func(lifecycle.Event)); ok {
				observe(event)
			}
		},
	}), files, err
}

// troubleEvent puts a step of the middleware that failed in the user's terms.
func troubleEvent(agent string, step lifecycle.Event) control.Event {
	if errors.Is(step.Err, lifecycle.ErrSkipped) {
		return control.Event{Kind: control.EventSkipped, Agent: agent, Message: "the snapshot " + step.Err.Error()}
	}
	return control.Event{Kind: control.EventFailure, Agent: agent, Message: fmt.Sprintf("the %s step failed: %v", step.Phase, step.Err)}
}
