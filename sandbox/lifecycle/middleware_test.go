package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

const everyPhase = "acquire start bind run stop shutdown persist unbind"

func TestNoRequestDoesNothing(t *testing.T) {
	r := newRig(t)
	wantErr(t, r.Wrap(t.Context(), func(ctx context.Context) error { return r.fs.Write(ctx, "a", "x") }), lifecycle.ErrNoSandbox)
	if phases, _ := r.history(); phases != "" {
		t.Errorf("it went through %s", phases)
	}
	wantFiles(t, r.dir, files{})
}

func TestStepsComeInOrder(t *testing.T) {
	r := newRig(t, entries(lifecycle.File("entry", nil)))
	var steps []string
	r.fault = func(step string) error {
		if step != "read entry" { // The archive is written on a goroutine of its own.
			steps = append(steps, step)
		}
		return nil
	}
	r.SetBeforeStart(func(context.Context, sandbox.Sandbox) error { return r.step("callback") })
	must(t, r.try(alice, func(context.Context) error { return r.step("call") }))
	const want = "lock, load state, create, hold, callback, open snapshot, write entry, save state, call, list, save snapshot, kill, remove root, save state"
	if got := strings.Join(steps, ", "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if phases, failures := r.history(); phases != everyPhase || failures != nil {
		t.Errorf("phases %s, failures %v", phases, failures)
	}
}

func TestBeforeStart(t *testing.T) {
	r, calls := newRig(t), 0
	r.SetBeforeStart(func(ctx context.Context, sb sandbox.Sandbox) error {
		calls++
		request, _ := lifecycle.RequestFrom(ctx)
		must(t, sb.WriteFile(ctx, "who", strings.NewReader(request.User), sandbox.WriteOptions{}))
		return errInjected
	})
	r.want(alice, files{"who": "alice"})
	wantErr(t, r.failures(), errInjected)
	wantText(t, r.log.String(), errInjected.Error())

	r.SetBeforeStart(nil)
	if r.want(lifecycle.Request{User: "bob"}, files{}); calls != 1 {
		t.Errorf("the callback ran %d times", calls)
	}
}

func recovered(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %w", value.(error))
		}
	}()
	return call()
}

func TestReleasesHoweverTheCallEnds(t *testing.T) {
	for name, ending := range map[string]struct {
		end  func(ctx context.Context, cancel func()) error
		want error
	}{
		"success":      {func(context.Context, func()) error { return nil }, nil},
		"error":        {func(context.Context, func()) error { return errInjected }, errInjected},
		"panic":        {func(context.Context, func()) error { panic(errInjected) }, errInjected},
		"cancellation": {func(ctx context.Context, cancel func()) error { cancel(); return ctx.Err() }, context.Canceled},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ctx, cancel := context.WithCancel(lifecycle.WithRequest(t.Context(), alice))
			defer cancel()
			wantErr(t, recovered(func() error {
				return r.Wrap(ctx, func(ctx context.Context) error {
					must(t, r.fs.Write(ctx, "work", name))
					return ending.end(ctx, cancel)
				})
			}), ending.want)
			if phases, failures := r.history(); phases != everyPhase || failures != nil {
				t.Errorf("phases %s, failures %v", phases, failures)
			}
			r.wantLeft(0, 0)
			r.want(alice, files{"work": name})
		})
	}
}

func TestReleaseFailuresNeverReplaceTheResult(t *testing.T) {
	r, own := newRig(t), errors.New("the call's own")
	r.fault = failAt("save snapshot", "kill", "save state")
	for _, want := range []error{nil, own} {
		if err := r.try(alice, func(context.Context) error { return want }); !errors.Is(err, want) || errors.Is(err, errInjected) {
			t.Errorf("got %v, want %v", err, want)
		}
		wantErr(t, r.failures(), errInjected)
	}
	wantText(t, r.log.String(), "level=ERROR", "phase=stop", "phase=shutdown", "phase=persist")
}

func TestSecondReleaseDoesNothing(t *testing.T) {
	r, asked := newRig(t), lifecycle.WithRequest(t.Context(), alice)
	first, err := r.AcquireForCall(asked)
	must(t, err)
	r.ReleaseForCall(first)
	second, err := r.AcquireForCall(asked)
	must(t, err)
	defer r.ReleaseForCall(second)
	must(t, r.failures())

	r.ReleaseForCall(first)
	if phases, _ := r.history(); phases != "" {
		t.Errorf("it went through %s", phases)
	}
	wantErr(t, r.fs.Write(first, "a", "x"), lifecycle.ErrReleased)
	must(t, r.fs.Write(second, "a", "x"))
}

// withoutRequest is what a tool sees when its agent keeps the Request to itself.
type withoutRequest struct{ context.Context }

func (w withoutRequest) Value(key any) any {
	if _, isRequest := w.Context.Value(key).(lifecycle.Request); isRequest {
		return nil
	}
	return w.Context.Value(key)
}

func TestInnerCallsNeverReleaseTheOuter(t *testing.T) {
	r := newRig(t)
	other := lifecycle.NewMiddleware(r.manager, r.fs, lifecycle.MiddlewareOptions{})
	for name, inner := range map[string]func(ctx context.Context){
		"no request": func(ctx context.Context) {
			must(t, r.Wrap(withoutRequest{ctx}, func(context.Context) error { return nil }))
		},
		"failed acquire": func(ctx context.Context) {
			ctx, err := r.AcquireForCall(lifecycle.WithRequest(ctx, lifecycle.Request{Scope: "team"}))
			wantText(t, err, `no scope "team"`)
			wantErr(t, r.fs.Write(ctx, "a", "x"), lifecycle.ErrNoSandbox)
			r.ReleaseForCall(ctx)
		},
		"other middleware": other.ReleaseForCall,
		"other key": func(ctx context.Context) {
			must(t, r.Wrap(lifecycle.WithRequest(ctx, lifecycle.Request{User: "bob"}), func(ctx context.Context) error { return r.fs.Write(ctx, "bob", "x") }))
		},
	} {
		r.call(alice, func(ctx context.Context, _ string) {
			inner(ctx)
			if err := r.fs.Write(ctx, "a", name); err != nil {
				t.Fatalf("after an inner call with %s: %v", name, err)
			}
		})
		r.want(alice, files{"a": name})
	}
}

func TestNestedCallForTheSameKeyJoins(t *testing.T) {
	r, otherFS := newRig(t), lifecycle.NewFS()
	other := lifecycle.NewMiddleware(r.manager, otherFS, lifecycle.MiddlewareOptions{})
	var straggler context.Context
	r.call(alice, func(ctx context.Context, _ string) {
		must(t, r.Wrap(ctx, func(ctx context.Context) error { return r.fs.Write(ctx, "inner", "x") }))
		must(t, other.Wrap(ctx, func(ctx context.Context) error { return otherFS.Write(ctx, "other proxy", "x") }))
		wantErr(t, otherFS.Write(ctx, "a", "x"), lifecycle.ErrNoSandbox)
		must(t, r.fs.Write(ctx, "outer", "x"))
		var err error
		straggler, err = r.AcquireForCall(ctx)
		must(t, err)
	})
	wantErr(t, r.fs.Write(straggler, "late", "x"), lifecycle.ErrReleased)
	r.want(alice, files{"inner": "x", "other proxy": "x", "outer": "x"})
}

func TestOneKeyTakesTurnsAndOthersDoNotWait(t *testing.T) {
	r := newRig(t, func(opts *lifecycle.ManagerOptions) { opts.States = nil })
	synctest.Test(t, func(t *testing.T) {
		asked := lifecycle.WithRequest(t.Context(), alice)
		holder, err := r.AcquireForCall(asked)
		must(t, err)
		impatient, giveUp := context.WithCancel(asked)
		ended := make(chan error, 2)
		for _, ctx := range []context.Context{impatient, asked} {
			go func() {
				ended <- r.Wrap(ctx, func(ctx context.Context) error { return r.fs.Edit(ctx, "a", "first", "second") })
			}()
		}
		if synctest.Wait(); len(ended) > 0 {
			t.Fatal("a call did not wait for its turn")
		}
		must(t, r.fs.Write(holder, "a", "first"))
		must(t, r.Wrap(lifecycle.WithRequest(t.Context(), lifecycle.Request{User: "bob"}), func(ctx context.Context) error { return r.fs.Write(ctx, "a", "bob") }))
		giveUp()
		wantErr(t, <-ended, context.Canceled)
		r.ReleaseForCall(holder)
		must(t, <-ended)
	})
	r.want(alice, files{"a": "second"})
}

// Two managers share the folder, as two processes would.
func TestConcurrentCallsLoseNoWriteAndCrossNoBinding(t *testing.T) {
	const calls, keys = 200, 20
	first := newRig(t)
	rigs := []*rig{first, rigIn(t, first.dir)}
	request := func(i int) lifecycle.Request {
		return lifecycle.Request{Scope: lifecycle.ScopeSession, User: fmt.Sprint(i % keys / 4), Session: fmt.Sprint(i % 4)}
	}
	line := func(i int) string { return fmt.Sprintln("key", i%keys) }
	var group errgroup.Group
	for i := range calls {
		r := rigs[i/keys%len(rigs)]
		group.Go(func() error {
			return r.try(request(i), func(ctx context.Context) error {
				var log strings.Builder
				if found, err := r.fs.Exists(ctx, "log"); err != nil {
					return err
				} else if found {
					if err := r.fs.Download(ctx, "log", &log); err != nil {
						return err
					}
				}
				return r.fs.Write(ctx, "log", log.String()+line(i))
			})
		})
	}
	must(t, errors.Join(group.Wait(), rigs[0].failures(), rigs[1].failures()))
	first.wantLeft(0, 0)
	for i := range keys {
		first.want(request(i), files{"log": strings.Repeat(line(i), calls/keys)})
	}
}

func TestCallsGivenOneStateTakeTurnsOrJoin(t *testing.T) {
	r, request, want := newRig(t), lifecycle.Request{State: new(lifecycle.State)}, files{}
	var group errgroup.Group
	for _, name := range []string{"a", "b", "c", "d"} {
		want[name] = "x"
		group.Go(func() error {
			return r.try(request, func(ctx context.Context) error {
				return r.Wrap(ctx, func(ctx context.Context) error { return r.fs.Write(ctx, name, "x") })
			})
		})
	}
	must(t, group.Wait())
	r.want(request, want)
}
