package e2b

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

// An engine finds machines by their metadata, since the service chooses their ids.
type engine struct {
	*service
	template string
	// warn may be nil.
	warn func(ctx context.Context, warning string)
	// known saves each command two requests. It holds a machine for each container.Ref.
	known sync.Map
}

var (
	_ container.Timekeeper = (*engine)(nil)
	_ container.Fencer     = (*engine)(nil)
)

func (e *engine) Probe(ctx context.Context) error {
	_, err := e.ask(ctx, call{method: http.MethodGet, path: "/v2/sandboxes?limit=1", answer: new([]machine)})
	if refused(err) == http.StatusNotFound {
		return e.notTheAPI()
	}
	return err
}

// find returns a sandbox's machine as it is now, or nil if it has none.
func (e *engine) find(ctx context.Context, ref container.Ref) (*machine, error) {
	if last, known := e.last(ref); known {
		if found, err := e.describe(ctx, ref, last); found != nil || err != nil {
			return found, err
		}
	}
	// Another process may have made a new one.
	listed, err := e.list(ctx, ref.Labels())
	if len(listed) == 0 {
		return nil, err
	}
	return e.describe(ctx, ref, listed[0])
}

func (e *engine) last(ref container.Ref) (machine, bool) {
	stored, _ := e.known.Load(ref)
	m, known := stored.(machine)
	return m, known
}

func (e *engine) describe(ctx context.Context, ref container.Ref, m machine) (*machine, error) {
	var found machine
	_, err := e.ask(ctx, call{method: http.MethodGet, path: m.path(), answer: &found})
	if refused(err) == http.StatusNotFound {
		e.known.Delete(ref)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	e.known.Store(ref, found)
	return &found, nil
}

func stateOf(ref container.Ref, m *machine) container.State {
	switch {
	case m == nil:
		cause := ref.Name() + " has expired at E2B, by its timeout or the plan's limit on age, or was killed there: all that was in it is gone"
		return container.State{Cause: cause, Class: ErrExpired}
	case m.paused():
		cause := "somebody has paused " + ref.Name() + " at E2B: start it again to resume it"
		return container.State{Running: true, Paused: true, HasFiles: true, Cause: cause, Class: ErrPaused}
	}
	return container.State{Running: true, HasFiles: true}
}

func (e *engine) State(ctx context.Context, ref container.Ref) (container.State, error) {
	found, err := e.find(ctx, ref)
	if err != nil {
		return container.State{}, err
	}
	return stateOf(ref, found), nil
}

// onMachine does something to a sandbox's running machine. It looks that up only if none is known, or the known one refuses.
func (e *engine) onMachine(ctx context.Context, ref container.Ref, do func(machine) error) error {
	var failure error
	last, known := e.last(ref)
	if known && !last.paused() {
		failure = do(last)
		if refused(failure) == 0 {
			return failure
		}
	}
	found, err := e.find(ctx, ref)
	switch state := stateOf(ref, found); {
	case err != nil:
		return err
	case state.Class != nil:
		return container.Failure(state.Class, "%s", state.Cause)
	case failure != nil && found.ID == last.ID && found.Domain == last.Domain:
		return failure
	}
	return do(*found)
}

func (e *engine) Exec(ctx context.Context, ref container.Ref, exec container.Exec) (started container.Stream, err error) {
	err = e.onMachine(ctx, ref, func(m machine) error {
		s, err := daemon{e.service, m}.start(ctx, exec, "")
		if err == nil {
			started = s
		}
		return err
	})
	return started, err
}

func (e *engine) EndAfter(ctx context.Context, ref container.Ref, lifetime time.Duration) error {
	return e.onMachine(ctx, ref, func(m machine) error {
		_, err := e.ask(ctx, call{method: http.MethodPost, path: m.path() + "/timeout", body: after(lifetime)})
		return err
	})
}

// Fence reads the policy back, since an installation that does not know it ignores it.
func (e *engine) Fence(ctx context.Context, ref container.Ref, _ func(context.Context, string) (string, error)) error {
	found, err := e.find(ctx, ref)
	if err == nil && (found == nil || found.Internet == nil || *found.Internet) {
		return fmt.Errorf("network policy %q: %w: the E2B at %s does not confirm it", sandbox.NetworkNone, sandbox.ErrUnsupported, e.APIURL)
	}
	return err
}

// Remove goes by a listing, which also has a machine whose making seemed to fail.
func (e *engine) Remove(ctx context.Context, ref container.Ref) error {
	listed, err := e.list(ctx, ref.Labels())
	if last, known := e.last(ref); known && len(listed) == 0 { // A listing may fail, or lag behind.
		listed = append(listed, last)
	}
	for _, m := range listed {
		if _, failed := e.ask(ctx, call{method: http.MethodDelete, path: m.path()}); refused(failed) != http.StatusNotFound {
			err = errors.Join(err, failed)
		}
	}
	e.known.Delete(ref)
	return err
}

func (e *engine) List(ctx context.Context, owner string) (ids []string, _ error) {
	listed, err := e.list(ctx, map[string]string{container.OwnerLabel: owner})
	for _, m := range listed {
		ids = append(ids, m.Metadata[container.SandboxLabel])
	}
	return ids, err
}
