// Package lifecycle gives each call of an agent its own sandbox: acquired and
// restored before the call, and snapshotted and shut down after it, however the
// call ends. The sandbox is bound to the call's context and to nothing else, so
// one agent can serve many users at once.
package lifecycle

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/baton/baton/sandbox"
)

// The classes of failure.
var (
	// ErrNoSandbox means that no sandbox is bound to the context.
	ErrNoSandbox = errors.New("no sandbox is bound to this call: put a Request in its context, and run it through the middleware")
	// ErrReleased means that the call which the context belongs to has ended.
	ErrReleased = errors.New("this call has ended and its sandbox is released: start a new call")
)

// Scope says which calls share a sandbox.
type Scope string

// The scopes. The empty scope means ScopeUser.
const (
	// ScopeUser gives each user one sandbox. A request with no User gets one for its session.
	ScopeUser Scope = "user"
	// ScopeSession gives each session of each user one sandbox.
	ScopeSession Scope = "session"
	ScopeAgent   Scope = "agent"
	ScopeGlobal  Scope = "global"
)

// Request says which sandbox a call wants. The first that applies is used: Sandbox,
// then State, then the state stored under the scope's key, and then a new one.
// With no key a call gets a fresh sandbox, and nothing is saved.
type Request struct {
	User, Session, Agent string
	Scope                Scope

	// Sandbox is a live sandbox of the caller's, such as a shared workspace. It is
	// started, but never stopped or persisted, and calls on it do not wait for each other.
	Sandbox sandbox.Sandbox
	// State is for a caller that keeps the state itself. The call resumes from it, and updates it.
	// Begin with a zero State, which resumes whatever is stored under the scope's key.
	State *State
}

type requestKey struct{}

// WithRequest returns a context whose calls get a sandbox.
func WithRequest(ctx context.Context, request Request) context.Context {
	return context.WithValue(ctx, requestKey{}, request)
}

// RequestFrom returns the request in a context.
func RequestFrom(ctx context.Context) (request Request, ok bool) {
	request, ok = ctx.Value(requestKey{}).(Request)
	return request, ok
}

// A Key names a saved sandbox. It is hexadecimal, so any store can use it as it is.
type Key string

// Key returns the key of the request's scope, or "" if the request lacks the id
// that the scope needs.
func (r Request) Key() (Key, error) {
	switch r.Scope {
	case "", ScopeUser:
		if r.User != "" {
			return keyOf(ScopeUser, r.User), nil
		}
		fallthrough
	case ScopeSession:
		if r.Session != "" {
			return keyOf(ScopeSession, r.User, r.Session), nil
		}
	case ScopeAgent:
		if r.Agent != "" {
			return keyOf(ScopeAgent, r.Agent), nil
		}
	case ScopeGlobal:
		return keyOf(ScopeGlobal), nil
	default:
		return "", fmt.Errorf("there is no scope %q: use user, session, agent or global", r.Scope)
	}
	return "", nil
}

// keyOf gives each id its length, so that no two tuples read the same.
func keyOf(scope Scope, ids ...string) Key {
	tuple := []byte(scope)
	for _, id := range ids {
		tuple = fmt.Appendf(tuple, " %d:%s", len(id), id)
	}
	return Key(fmt.Sprintf("%x", sha256.Sum256(tuple)))
}
