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
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/sshagent"
	"github.com/baton/baton/agents/internal/wire"
)

// An rpcClient carries requests to the supervisor, as HTTP on its socket.
type rpcClient struct {
	server serverProcess
	// since is when the client was made, by which the supervisor finds the newest login.
	since time.Time
	// starting starts a supervisor if none runs and the options allow that. direct never does.
	starting, direct *http.Transport
	onUnanswered     atomic.Pointer[func(problem string)]
	onTask           atomic.Pointer[func(Task)]
}

func newRPCClient(server serverProcess) *rpcClient {
	transport := func(dial func(context.Context) (net.Conn, error)) *http.Transport {
		return &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx) },
			// A kept connection could belong to a supervisor that has since died.
			DisableKeepAlives: true, DisableCompression: true, ExpectContinueTimeout: time.Minute,
		}
	}
	return &rpcClient{server: server, since: time.Now(), starting: transport(server.dialOrStart), direct: transport(server.dial)}
}

// A request is an operation on a sandbox and, in that, on the agent, pane or path called name.
type request struct {
	op            wire.Op
	sandbox, name string
	// direct keeps the request from starting a supervisor.
	direct bool
	header http.Header
	// If the supervisor is stopped or hangs, the request gives up at deadline, or once that has
	// lasted for patience. Zero is no limit.
	deadline time.Time
	patience time.Duration
	// atWork, if set, reports that the request's command goes on without the supervisor, so that neither limit applies.
	atWork func() bool
	// running, if set, reports that the request's command has the terminal, so that no task may be shown there.
	running func() bool
	// streamed means that the wait goes on after the response has begun.
	streamed bool
}

var errDied = wire.NoServer.With("the supervisor died during the request: run the command again, which restarts it")

// maxTries bounds how many dying supervisors one request may meet.
const maxTries = 3

// send makes a request, and repeats it if the supervisor died before it asked for the body.
// A supervisor that has been killed takes connections until the kernel has closed its socket.
func (c *rpcClient) send(ctx context.Context, r request, body io.Reader) (*http.Response, error) {
	for tries := 1; ; tries++ {
		var delivered atomic.Bool
		response, err := c.sendOnce(ctx, r, body, &delivered)
		if !errors.Is(err, errDied) || delivered.Load() || tries == maxTries {
			return response, err
		}
	}
}

// A watchedBody notes when it is first read. From then on, the supervisor may have acted on the request.
type watchedBody struct {
	io.ReadCloser
	touched *atomic.Bool
}

func (b watchedBody) Read(p []byte) (int, error) {
	b.touched.Store(true)
	return b.ReadCloser.Read(p)
}

func (c *rpcClient) sendOnce(ctx context.Context, r request, body io.Reader, delivered *atomic.Bool) (*http.Response, error) {
	query := url.Values{
		wire.KeySandbox: {r.sandbox}, wire.KeyName: {r.name}, wire.KeyUmask: {strconv.Itoa(proc.Umask())}, wire.KeyDir: {c.server.Dir},
		wire.KeySSHAgent: {os.Getenv(sshagent.Variable)}, wire.KeySince: {strconv.FormatInt(c.since.UnixNano(), 10)},
	}
	watched, vigil := c.beginVigil(ctx, r)
	httpRequest, err := http.NewRequestWithContext(watched, http.MethodPost, "http://baton"+string(r.op)+"?"+query.Encode(), body)
	if err != nil {
		vigil.close()
		return nil, err
	}
	maps.Copy(httpRequest.Header, r.header)
	httpRequest.Header.Set(wire.VersionHeader, wire.Version)
	httpRequest.Header.Set(wire.EnvHeader, wire.OfferEnv(r.op, os.Environ()))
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
		vigil.close()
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

func sendJSON[In any](ctx context.Context, c *rpcClient, r request, in In) (*http.Response, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // Markup would grow sixfold, past the supervisor's limit.
	if err := encoder.Encode(in); err != nil {
		return nil, err
	}
	return c.send(ctx, r, bytes.NewReader(body.Bytes()))
}

// ask makes a request that has one answer.
func ask[Out, In any](ctx context.Context, c *rpcClient, r request, in In) (out Out, err error) {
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
func tell[In any](ctx context.Context, c *rpcClient, r request, in In) error {
	_, err := ask[wire.None](ctx, c, r, in)
	return err
}

// stream makes a request that has many answers. An error is the last item.
func stream[Out, In any](ctx context.Context, c *rpcClient, r request, in In) iter.Seq2[Out, error] {
	r.streamed = true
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
