// Package api serves the engine over HTTP: it identifies the caller, finds the sandbox,
// decodes the request and encodes the answer. Each operation is one entry in routes.go.
package api

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/engine"
	"github.com/baton/baton/agents/internal/daemon/external"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// maxBody fits the largest input for a pane, in base64.
const maxBody = 2 * control.MaxSend

// Options configures the server.
type Options struct {
	Engine  *engine.Engine
	Version string
	// Shutdown stops the supervisor, and returns once a new one could start.
	Shutdown func() error
	// Exit ends the process at once. Without it the supervisor cannot be restarted.
	Exit func()
}

type server struct {
	Options
	mux *http.ServeMux
	// forExternal has the handlers that take the place of the usual ones if the sandbox is another program's.
	forExternal map[wire.Op]handler
}

type peerKey struct{}

// NewServer returns a server for a Unix listener. Cancelling ctx ends its streams,
// which report ctx's cause.
func NewServer(ctx context.Context, opts Options) *http.Server {
	s := &server{Options: opts, mux: http.NewServeMux(), forExternal: map[wire.Op]handler{}}
	s.routes()
	return &http.Server{
		Handler:     s,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if guest, ok := conn.(launch.GuestConn); ok {
				ctx, conn = context.WithValue(ctx, guestKey{}, &guest.Guest), guest.UnixConn
			}
			if unixConn, ok := conn.(*net.UnixConn); ok {
				if peer, err := proc.PeerOf(unixConn); err == nil {
					return context.WithValue(ctx, peerKey{}, peer)
				}
			}
			return ctx
		},
	}
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	op := wire.Op(r.URL.Path)
	if peer, known := r.Context().Value(peerKey{}).(proc.Peer); !known || peer.UID != os.Geteuid() {
		fail(w, wire.Refused.With("this supervisor belongs to another user"))
		return
	}
	_, route := s.mux.Handler(r)
	anyVersion := op == wire.OpStatus || op == wire.OpShutdown || op == wire.OpRestart
	if route == "" || (r.Header.Get(wire.VersionHeader) != wire.Version && !anyVersion) {
		fail(w, wire.Refused.Withf("the running supervisor is another version of baton (%s): "+
			"with the newer of the two, run `baton server restart`, which keeps the agents running", s.Version))
		return
	}
	if err := admitGuest(r); err != nil {
		fail(w, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func fail(w http.ResponseWriter, err error) {
	w.WriteHeader(http.StatusConflict)
	_ = json.NewEncoder(w).Encode(wire.FailureOf(err))
}

// A call is a request's context, and what its query names.
type call struct {
	context.Context
	caller supervised.Caller
	// sandbox is the name of one, and name that of an agent, a pane, a path or a call's key.
	sandbox, name string
	// Sandbox is set for a route of [server.inSandbox], and pane for one of [server.inPane].
	*supervised.Sandbox
	pane *supervised.Pane
	// external is set for a route of [server.externalRoutes].
	external external.Sandbox
}

// An access rule says who may make a request. It fills in the caller if it needs one.
type access func(s *server, c *call) error

// anyone admits every caller. It is for requests that only read.
func anyone(*server, *call) error { return nil }

// identified finds out who the caller is, and leaves it to the sandbox to admit or refuse them.
func identified(s *server, c *call) error {
	peer, _ := c.Value(peerKey{}).(proc.Peer)
	var err error
	if c.caller, err = s.Engine.Identify(peer.PID); err != nil {
		return err
	}
	if guest := guestOf(c); guest != nil && !c.caller.Is(*guest) {
		return wire.Refused.With("this process is no longer part of agent " + guest.Agent)
	}
	return nil
}

// operator refuses agents. action completes "only the operator can".
func operator(action string) access {
	return func(s *server, c *call) error {
		if err := identified(s, c); err != nil {
			return err
		}
		return c.caller.RequireOperator(action)
	}
}

// A handler writes the response, or returns an error without having written any.
type handler func(call, http.ResponseWriter, *http.Request) error

// on serves an operation of the engine's own.
func (s *server) on(op wire.Op, allowed access, serve handler) {
	s.mux.HandleFunc(string(op), func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		umask, _ := strconv.Atoi(query.Get(wire.KeyUmask))
		origin := supervised.Origin{Umask: umask, Guest: guestOf(r.Context())}
		if origin.Guest == nil { // A guest's paths are none of this host's.
			origin.Dir = query.Get(wire.KeyDir)
			s.noteLogin(r.Context(), query)
		}
		c := call{Context: supervised.WithOrigin(r.Context(), origin), sandbox: query.Get(wire.KeySandbox), name: query.Get(wire.KeyName)}
		err := allowed(s, &c)
		if instead := s.forExternal[op]; err == nil && instead != nil && external.IsName(c.sandbox) {
			err = instead(c, w, r)
		} else if err == nil {
			s.takeOffer(op, c, r)
			err = serve(c, w, r)
		}
		if err != nil {
			fail(w, err)
		}
	})
}

// takeOffer passes on the environment of a client outside all panes and turns. An agent's must never choose what the supervisor runs.
func (s *server) takeOffer(op wire.Op, c call, r *http.Request) {
	env := wire.OfferedEnv(r.Header.Get(wire.EnvHeader))
	if env == nil || guestOf(c) != nil || !s.Engine.HasContainers() || identified(s, &c) != nil || c.caller.InProgram() {
		return
	}
	if op.NeedsEngine() {
		s.Engine.Offer(c, c.sandbox, env)
	}
	s.Engine.OfferToNeedy(env)
}

// inSandbox serves an operation on the sandbox that the request names.
func (s *server) inSandbox(op wire.Op, allowed access, serve handler) {
	s.on(op, allowed, func(c call, w http.ResponseWriter, r *http.Request) (err error) {
		if c.Sandbox, err = s.Engine.Find(c.sandbox); err != nil {
			return err
		}
		return serve(c, w, r)
	})
}

// withPanes is inSandbox for an operation on panes, which an external sandbox may have too.
func (s *server) withPanes(op wire.Op, allowed access, serve handler) {
	s.inSandbox(op, allowed, serve)
	s.forExternal[op] = func(c call, w http.ResponseWriter, r *http.Request) (err error) {
		if c.Sandbox, err = s.Engine.Externals.PaneHost(c.sandbox); err != nil {
			return err
		}
		return serve(c, w, r)
	}
}

// inPane serves an operation on the pane that the request names.
func (s *server) inPane(op wire.Op, allowed access, serve handler) {
	s.withPanes(op, allowed, func(c call, w http.ResponseWriter, r *http.Request) (err error) {
		if c.pane, err = c.Panes.Find(c.name); err != nil {
			return err
		}
		return serve(c, w, r)
	})
}
