package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
)

// api is the few calls that baton makes. client-go's typed clients would double the binary.
type api struct {
	Cluster
	env        func() []string
	connection atomic.Pointer[connection]
}

// connect returns the connection to the cluster. It remembers only a success, so that a kubeconfig can be repaired meanwhile.
func (a *api) connect(ctx context.Context) (*connection, error) {
	if c := a.connection.Load(); c != nil && !c.credential.expired() {
		return c, nil
	}
	c, err := a.Cluster.connect(ctx, a.env())
	a.connection.Store(c)
	return c, err
}

// forget makes the next call read the kubeconfig and the environment again, which may have a new token or address.
func (a *api) forget() { a.connection.Store(nil) }

// The groups of the API.
const (
	coreGroup    = "/api/v1"
	networkGroup = "/apis/networking.k8s.io/v1"
)

// A target is something in the namespace.
type target struct {
	group string
	path  []string
	query url.Values
}

func (a *api) url(c *connection, t target) string {
	address := c.base.JoinPath(t.group, "namespaces", url.PathEscape(a.Namespace)).JoinPath(t.path...)
	address.RawQuery = t.query.Encode()
	return address.String()
}

// A status is the API's own account of a failure.
type status struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func (s *status) Error() string { return "the cluster says: " + s.Message }

func isNotFound(err error) bool {
	refusal, refused := errors.AsType[*status](err)
	return refused && refusal.Code == http.StatusNotFound
}

// send returns the body of a success, which the caller closes.
func (a *api) send(ctx context.Context, method string, t target, body []byte) (io.ReadCloser, error) {
	response, err := a.try(ctx, method, t, body)
	if err == nil && response.StatusCode == http.StatusUnauthorized { // A new login may mend that.
		response.Body.Close()
		response, err = a.try(ctx, method, t, body)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, sandbox.Unavailablef("the cluster does not accept the credentials of the context %s: log in again", a.Context)
	}
	refusal := &status{Code: response.StatusCode, Message: response.Status}
	_ = json.NewDecoder(response.Body).Decode(refusal) // A proxy may answer with anything.
	return nil, sandbox.Unavailablef("%w", refusal)
}

func (a *api) try(ctx context.Context, method string, t target, body []byte) (*http.Response, error) {
	c, err := a.connect(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, a.url(c, t), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return nil, a.unreachable(ctx, c, err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		a.forget()
		if c.login != nil {
			c.login.forget()
		}
	}
	return response, nil
}

func (a *api) unreachable(ctx context.Context, c *connection, err error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	a.forget()
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	var through string
	if c.proxy != nil {
		through = " through the proxy " + c.proxy.Host
	}
	return sandbox.Unavailablef("the cluster at %s cannot be reached%s (%s): check it with `kubectl --context %s get pods`",
		c.base.Host, through, oneLine(err), a.Context)
}

// none is the body of a request or an answer that has nothing to say.
type none struct{}

func call[Out, In any](ctx context.Context, a *api, method string, t target, in In) (out Out, err error) {
	var body []byte
	if method != http.MethodGet {
		if body, err = json.Marshal(in); err != nil {
			return out, err
		}
	}
	answer, err := a.send(ctx, method, t, body)
	if err != nil {
		return out, err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(&out); err != nil {
		return out, sandbox.Unavailablef("the cluster's answer was cut short: %s", err.Error())
	}
	return out, nil
}

func list[Item any](ctx context.Context, a *api, t target) ([]Item, error) {
	found, err := call[struct{ Items []Item }](ctx, a, http.MethodGet, t, none{})
	return found.Items, err
}
