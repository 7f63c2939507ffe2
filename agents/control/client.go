// Package control is the client of baton's supervisor. The command line and the
// workbench use nothing else, so a program can do whatever they can.
package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// Options configures a [Client].
type Options struct {
	Paths config.Paths
	// Executable is a baton binary. With one, the client starts the supervisor
	// when it needs it, and can [Client.Run] commands.
	Executable string
	// NoStart keeps the client from starting a supervisor all the same.
	NoStart bool
	// Dir is the folder whose external sandboxes the client sees: those that a Go
	// program has made there with the local provider.
	Dir string
}

// A Client is safe for concurrent use.
type Client struct {
	opts Options
	// starting dials as opts say; direct never starts a supervisor.
	starting, direct *http.Transport
	onUnanswered     atomic.Pointer[func(problem string)]
}

// NewClient returns a client. It connects on first use.
func NewClient(opts Options) *Client {
	c := &Client{opts: opts}
	transport := func(dial func(context.Context) (net.Conn, error)) *http.Transport {
		return &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
			// A kept connection could belong to a supervisor that has since died.
			DisableKeepAlives: true, DisableCompression: true, ExpectContinueTimeout: time.Minute,
		}
	}
	c.starting, c.direct = transport(c.dialOrStart), transport(c.dial)
	return c
}

// request is an operation on a sandbox and, in it, an agent, pane or path.
type request struct {
	op            wire.Op
	sandbox, name string
	// direct keeps the request from starting a supervisor.
	direct bool
	header http.Header
	// If the supervisor is stopped or hangs, the request gives up at deadline, or once that has
	// lasted for patience. Zero is no limit. While atWork holds, nothing waits for the supervisor.
	deadline time.Time
	patience time.Duration
	atWork   func() bool
}

var errDied = wire.NoServer.With("the supervisor died during the request: run the command again, which restarts it")

// maxTries bounds how many dying supervisors one request may meet.
const maxTries = 3

// send tries again where that is safe. A supervisor that has been killed takes
// connections until the kernel has closed its socket, and asks for no body.
func (c *Client) send(ctx context.Context, r request, body io.Reader) (*http.Response, error) {
	for tries := 1; ; tries++ {
		var delivered atomic.Bool
		response, err := c.sendOnce(ctx, r, body, &delivered)
		if !errors.Is(err, errDied) || delivered.Load() || tries == maxTries {
			return response, err
		}
	}
}

// watchedBody notes that the supervisor has asked for it, and so may have acted.
type watchedBody struct {
	io.ReadCloser
	touched *atomic.Bool
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.touched.Store(true)
	return b.ReadCloser.Read(p)
}

func (c *Client) sendOnce(ctx context.Context, r request, body io.Reader, delivered *atomic.Bool) (*http.Response, error) {
	query := url.Values{wire.KeySandbox: {r.sandbox}, wire.KeyName: {r.name}, wire.KeyUmask: {strconv.Itoa(proc.Umask())}, wire.KeyDir: {c.opts.Dir}}
	watched, vigil := c.beginVigil(ctx, r)
	httpRequest, err := http.NewRequestWithContext(watched, http.MethodPost, "http://baton"+string(r.op)+"?"+query.Encode(), body)
	if err != nil {
		vigil.cancel(nil)
		return nil, err
	}
	maps.Copy(httpRequest.Header, r.header)
	httpRequest.Header.Set(wire.VersionHeader, wire.Version)
	if body != nil {
		httpRequest.Header.Set("Expect", "100-continue")
		httpRequest.Body = watchedBody{httpRequest.Body, delivered}
	}
	transport := c.starting
	if r.direct {
		transport = c.direct
	}
	response, err := transport.RoundTrip(httpRequest)
	if err != nil {
		vigil.cancel(nil)
		return nil, explain(ctx, err)
	}
	vigil.follow(response)
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	defer response.Body.Close()
	var failure wire.Failure
	if err := json.NewDecoder(response.Body).Decode(&failure); err != nil {
		return nil, explain(ctx, err)
	}
	return nil, &failure
}

// explain turns a broken connection into the reason for it.
func explain(ctx context.Context, err error) error {
	if failure, ok := errors.AsType[*wire.Failure](err); ok {
		return failure
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errDied
}

func sendJSON[In any](ctx context.Context, c *Client, r request, in In) (*http.Response, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Markup would grow sixfold, past the supervisor's limit.
	if err := encoder.Encode(in); err != nil {
		return nil, err
	}
	return c.send(ctx, r, bytes.NewReader(body.Bytes()))
}

// ask makes a request that has one answer.
func ask[Out, In any](ctx context.Context, c *Client, r request, in In) (out Out, err error) {
	response, err := sendJSON(ctx, c, r, in)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&out); err != nil {
		return out, explain(ctx, err)
	}
	return out, nil
}

// tell makes a request that only succeeds or fails.
func tell[In any](ctx context.Context, c *Client, r request, in In) error {
	_, err := ask[wire.None](ctx, c, r, in)
	return err
}

// stream makes a request that has many answers. An error is the last item.
func stream[Out, In any](ctx context.Context, c *Client, r request, in In) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		var none Out
		response, err := sendJSON(ctx, c, r, in)
		if err != nil {
			yield(none, err)
			return
		}
		defer response.Body.Close()
		for decoder := json.NewDecoder(response.Body); ; {
			var item wire.Item[Out]
			switch err := decoder.Decode(&item); {
			case err != nil:
				yield(none, explain(ctx, err))
			case item.Error != nil:
				yield(none, item.Error)
			case item.Value != nil && yield(*item.Value, nil):
				continue
			}
			return
		}
	}
}
