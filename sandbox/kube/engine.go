package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

// An engine finds pods by their labels. Each has a new name, so that a sandbox need not
// wait for its last pod to go.
type engine struct {
	api  *api
	opts Options
	// names saves each command a request. It holds a string for each container.Ref.
	names sync.Map
}

func selector(ref container.Ref) url.Values {
	return url.Values{"labelSelector": {container.OwnerLabel + "=" + ref.Owner + "," + container.SandboxLabel + "=" + ref.ID}}
}

func pods(query url.Values, path ...string) target {
	return target{coreGroup, append([]string{"pods"}, path...), query}
}

func (e *engine) Probe(ctx context.Context) error {
	_, err := list[none](ctx, e.api, pods(url.Values{"limit": {"1"}}))
	return err
}

// find prefers a pod that is not over.
func (e *engine) find(ctx context.Context, ref container.Ref) (found *pod, err error) {
	all, err := list[pod](ctx, e.api, pods(selector(ref)))
	for _, p := range all {
		if found == nil || !p.over() {
			found = &p
		}
	}
	if found != nil {
		e.names.Store(ref, found.Metadata.Name)
	}
	return found, err
}

func (e *engine) State(ctx context.Context, ref container.Ref) (container.State, error) {
	found, err := e.find(ctx, ref)
	if found == nil {
		return container.State{Cause: "the pod " + ref.Name() + " was deleted"}, err
	}
	return found.state(), nil
}

func (e *engine) Start(ctx context.Context, plan container.Plan) error {
	found, err := e.find(ctx, plan.Ref)
	if err == nil && found != nil && found.over() {
		found, err = nil, e.Remove(ctx, plan.Ref)
	}
	if err == nil && found == nil {
		found, err = call[*pod](ctx, e.api, http.MethodPost, pods(nil), e.manifest(plan))
	}
	if err != nil {
		return err
	}
	e.names.Store(plan.Ref, found.Metadata.Name)

	waiting, cancel := context.WithTimeout(ctx, e.opts.StartTimeout)
	defer cancel()
	for !found.ready() && err == nil {
		err = e.follow(waiting, found)
	}
	if err != nil && waiting.Err() != nil {
		return cmp.Or(ctx.Err(), sandbox.Unavailablef("the pod is still %s after %v (%s): ask for less, or raise the start timeout",
			found.Status.Phase, e.opts.StartTimeout, found.obstacle()))
	}
	return err
}

// follow keeps p up to date until it is ready, or until the cluster ends the watch.
func (e *engine) follow(ctx context.Context, p *pod) error {
	name := p.Metadata.Name
	body, err := e.api.send(ctx, http.MethodGet, pods(url.Values{"watch": {"true"}, "fieldSelector": {"metadata.name=" + name}}), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	for events := json.NewDecoder(body); !p.ready(); {
		var event struct {
			Type   string
			Object pod
		}
		if events.Decode(&event) != nil || event.Type == "ERROR" {
			time.Sleep(100 * time.Millisecond) // A watch that ends at once must not become a spin.
			return ctx.Err()
		}
		if event.Type == "DELETED" {
			return sandbox.Unavailablef("the pod %s was deleted as it started", name)
		}
		*p = event.Object
		if err := p.hopeless(e.opts.Image); err != nil {
			return err
		}
		if !p.ready() {
			e.opts.Report(ctx, "Waiting for the pod: "+p.obstacle())
		}
	}
	return nil
}

// Remove leaves a network policy to the cluster, which deletes it with the pod that owns it.
func (e *engine) Remove(ctx context.Context, ref container.Ref) error {
	all, err := list[pod](ctx, e.api, pods(selector(ref)))
	for _, p := range all {
		// A policy must outlast its pod's processes, so a fenced pod is not forced.
		var options struct {
			Grace int `json:"gracePeriodSeconds"`
		}
		fenced := p.Metadata.Labels[fencedLabel] != ""
		if fenced {
			options.Grace = 1
		}
		_, failed := call[none](ctx, e.api, http.MethodDelete, pods(nil, p.Metadata.Name), options)
		if failed == nil && fenced {
			e.awaitGone(ctx, p.Metadata.Name)
		} else if !isNotFound(failed) {
			err = errors.Join(err, failed)
		}
	}
	e.names.Delete(ref)
	return err
}

// awaitGone gives up on a node that does not answer. The cluster finishes the deletion then.
func (e *engine) awaitGone(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	for err := error(nil); err == nil; time.Sleep(100 * time.Millisecond) {
		_, err = call[none](ctx, e.api, http.MethodGet, pods(nil, name), none{})
	}
}

func (e *engine) List(ctx context.Context, owner string) (ids []string, err error) {
	all, err := list[pod](ctx, e.api, pods(url.Values{"labelSelector": {container.OwnerLabel + "=" + owner}}))
	for _, p := range all {
		ids = append(ids, p.Metadata.Labels[container.SandboxLabel])
	}
	return ids, err
}
