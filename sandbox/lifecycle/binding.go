package lifecycle

import (
	"context"
	"sync/atomic"
)

// A binding ties a sandbox to one call's context.
type binding struct {
	*session
	// outer is the same manager's call that this one is inside of, if any.
	outer *binding
	// joined means that the session is an outer call's, which will release it.
	joined   bool
	released atomic.Bool
}

// over reports whether the call has been released, or the outer call that it joined has.
func (b *binding) over() bool { return b.released.Load() || b.ended.Load() }

// holds reports whether a call with this request and key would wait for a lock that b has.
func (b *binding) holds(request Request, key Key) bool {
	if !b.owned() || request.Sandbox != nil || b.over() {
		return false
	}
	return (key != "" && key == b.key) || (request.State != nil && request.State == b.request.State)
}

// A context has an innermost binding for each proxy, which acts on it; for each
// manager, whose locks it has; and for each middleware, which may release it.
type (
	binder interface{ *FS | *Manager | *Middleware }

	bindingKey[B binder] struct{ binder B }
)

func bindingOf[B binder](ctx context.Context, of B) *binding {
	b, _ := ctx.Value(bindingKey[B]{of}).(*binding)
	return b
}

func bind[B binder](ctx context.Context, of B, b *binding) context.Context {
	if bindingOf(ctx, of) == b {
		return ctx
	}
	return context.WithValue(ctx, bindingKey[B]{of}, b)
}

func (m *Middleware) withBinding(ctx context.Context, b *binding) context.Context {
	return bind(bind(bind(ctx, m.files, b), m.manager, b), m, b)
}

// withNothingToRelease keeps a call that acquired nothing from ending an outer one.
func (m *Middleware) withNothingToRelease(ctx context.Context) context.Context {
	return bind(ctx, m, nil)
}

// withoutBinding returns a context with no sandbox, not even an outer call's.
func (m *Middleware) withoutBinding(ctx context.Context) context.Context {
	return bind(m.withNothingToRelease(ctx), m.files, nil)
}
