// Package api serves the engine over HTTP: it decodes a request, identifies the
// caller, calls the engine and encodes the answer.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/engine"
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
}

type peerKey struct{}

// NewServer returns a server for a Unix listener. Cancelling ctx ends its streams,
// which report ctx's cause.
func NewServer(ctx context.Context, opts Options) *http.Server {
	s := &server{Options: opts, mux: http.NewServeMux()}
	s.routes()
	return &http.Server{
		Handler:     s,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			if guest, ok := conn.(engine.GuestConn); ok {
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
	if route == "" || (r.Header.Get(wire.VersionHeader) != wire.Version && op != wire.OpStatus && op != wire.OpShutdown && op != wire.OpRestart) {
		fail(w, wire.Refused.With(fmt.Sprintf(
			"the running supervisor is another version of baton (%s): with the newer of the two, run `baton server restart`, which keeps the agents running", s.Version)))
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

// A call is a request's context and the names in it.
type call struct {
	context.Context
	sandbox, name string
	caller        engine.Caller
}

// An access rule says who may make a request. It fills in the caller if it needs one.
type access func(s *server, c *call) error

// anyone is for reports.
func anyone(*server, *call) error { return nil }

// identified leaves the decision to the engine.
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
		return s.Engine.RequireOperator(c.caller, action)
	}
}

// handle serves an operation whose handler writes the response, or returns an
// error without having written any.
func (s *server) handle(op wire.Op, allowed access, handler func(call, http.ResponseWriter, *http.Request) error) {
	s.mux.HandleFunc(string(op), func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		umask, _ := strconv.Atoi(query.Get(wire.KeyUmask))
		origin := engine.Origin{Umask: umask, Guest: guestOf(r.Context())}
		if origin.Guest == nil { // A guest's folder is none of this host's.
			origin.Dir = query.Get(wire.KeyDir)
		}
		ctx := engine.WithOrigin(r.Context(), origin)
		c := call{Context: ctx, sandbox: query.Get(wire.KeySandbox), name: query.Get(wire.KeyName)}
		err := allowed(s, &c)
		if err == nil {
			err = handler(c, w, r)
		}
		if err != nil {
			fail(w, err)
		}
	})
}

// decode reads the body to its end, after which net/http notices a client's leaving.
func decode[In any](w http.ResponseWriter, r *http.Request) (in In, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	if err != nil {
		return in, wire.Invalid.With("unreadable request: " + err.Error())
	}
	return in, nil
}

// answer serves an operation that has one answer.
func answer[In, Out any](s *server, op wire.Op, allowed access, handler func(call, In) (Out, error)) {
	s.handle(op, allowed, func(c call, w http.ResponseWriter, r *http.Request) error {
		in, err := decode[In](w, r)
		if err != nil {
			return err
		}
		out, err := handler(c, in)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out)
		}
		return err
	})
}

// perform serves an operation that only succeeds or fails.
func perform[In any](s *server, op wire.Op, allowed access, handler func(call, In) error) {
	answer(s, op, allowed, func(c call, in In) (wire.None, error) { return wire.None{}, handler(c, in) })
}

// stream serves an operation that has many answers.
func stream[In, Out any](s *server, op wire.Op, allowed access, handler func(call, In, func(Out) error) error) {
	s.handle(op, allowed, func(c call, w http.ResponseWriter, r *http.Request) error {
		in, err := decode[In](w, r)
		if err != nil {
			return err
		}
		encoder, last := json.NewEncoder(w), wire.Item[Out]{End: true}
		err = handler(c, in, func(out Out) error {
			if err := encoder.Encode(wire.Item[Out]{Value: &out}); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		})
		if err != nil {
			last.Error = wire.FailureOf(err)
		}
		_ = encoder.Encode(last)
		return nil
	})
}

// queued serves work that waits for a turn, and whose result counts even if it fails.
func queued[In, Out any](s *server, op wire.Op, allowed access, handler func(call, In, func(control.Place) error) (Out, error)) {
	stream(s, op, allowed, func(c call, in In, send func(wire.Waiting[Out]) error) error {
		out, err := handler(c, in, func(place control.Place) error {
			return send(wire.Waiting[Out]{Position: place.Position, Holder: place.Holder})
		})
		return errors.Join(err, send(wire.Waiting[Out]{Result: &out}))
	})
}
