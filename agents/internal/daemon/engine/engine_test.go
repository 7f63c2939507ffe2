package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

var errNoKeeper = errors.New("no keeper answers")

// slowKeepers starts no process. Each attempt at a keeper waits until the test says how it fails.
type slowKeepers struct {
	attempts chan chan<- error
	probes   atomic.Int32
}

func (k *slowKeepers) attempt() (launch.Keeper, error) {
	answer := make(chan error)
	k.attempts <- answer
	return nil, <-answer
}

func (k *slowKeepers) Launch(keeper.Options) (launch.Keeper, error) { return k.attempt() }
func (k *slowKeepers) Dial(string, int) (launch.Keeper, error)      { return k.attempt() }
func (k *slowKeepers) Reach(string, int) (launch.Keeper, error)     { return k.attempt() }

func (k *slowKeepers) Probe() error {
	k.probes.Add(1)
	return nil
}

// A rig is an engine with a real ledger and real local sandboxes.
type rig struct {
	*testing.T
	*Engine
	keepers *slowKeepers
}

func newRig(t *testing.T) *rig {
	paths := config.PathsIn(t.TempDir())
	r := &rig{T: t}
	r.must(os.MkdirAll(paths.StateDir, 0o700))
	r.open(paths)
	t.Cleanup(func() { r.must(r.Close()) })
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// open starts an engine, whose attempts to reach the keepers in its ledger fail with these errors.
func (r *rig) open(paths config.Paths, failures ...error) {
	keepers := &slowKeepers{attempts: make(chan chan<- error)}
	go func() {
		for _, failure := range failures {
			<-keepers.attempts <- failure
		}
	}()
	e, err := Open(context.Background(), launch.Options{Paths: paths, Log: slog.New(slog.DiscardHandler), Keepers: keepers})
	r.must(err)
	r.Engine, r.keepers = e, keepers
}

func (r *rig) reopen(failures ...error) {
	r.must(r.Close())
	r.open(r.paths, failures...)
}

func (r *rig) tryNew(name, root string) error {
	opts := control.NewOptions{Root: root, TTL: time.Hour, UnsafeAllowHostCommands: true}
	return r.New(r.Context(), name, opts, nil, func(wire.SeedNews) error { return nil })
}

func (r *rig) sandbox(name string) *supervised.Sandbox {
	r.must(r.tryNew(name, r.TempDir()))
	s, err := r.Find(name)
	r.must(err)
	return s
}

// unrestored leaves the engine with a sandbox "api", whose one keeper did not answer.
func (r *rig) unrestored() *supervised.Sandbox {
	const noSuchPID = 5_000_000
	r.sandbox("api")
	r.must(r.ledger.AddProgram("api", ledger.Program{Keeper: "k", KeeperPID: noSuchPID, Command: "vim"}))
	r.reopen(errNoKeeper)
	return r.all()[0]
}

// awaitRetry asks about s until that leads to an attempt at its keeper. It returns where that
// attempt takes its answer, and where the request's own error will be.
func (r *rig) awaitRetry(s *supervised.Sandbox) (answer chan<- error, found <-chan error) {
	for {
		found := background(func() error {
			_, err := r.Find(s.Name)
			return err
		})
		select {
		case answer := <-r.keepers.attempts:
			return answer, found
		case <-found: // It was too soon after the last try.
		}
	}
}

func background(request func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- request() }()
	return done
}

func (r *rig) wantError(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		r.Errorf("got the error %v, and not one with %q", err, text)
	}
}

func TestOnlyOneOfManyNewSandboxesGetsANameOrAFolder(t *testing.T) {
	r := newRig(t)
	shared := t.TempDir()
	var making sync.WaitGroup
	for _, name := range []string{"a", "b", "c", "d"} {
		own := t.TempDir()
		making.Go(func() { _ = r.tryNew(name, shared) })
		making.Go(func() { _ = r.tryNew("same", own) })
	}
	making.Wait()
	views := r.List(t.Context())
	if len(views) != 2 || (views[0].Name == "same") == (views[1].Name == "same") {
		t.Errorf("the sandboxes are %+v", views)
	}
}

func TestASlowLaunchHoldsUpNeitherTheListNorARemoval(t *testing.T) {
	r := newRig(t)
	s := r.sandbox("api")
	opened := background(func() error {
		_, err := s.Panes.Open(t.Context(), "shell", control.OpenPaneOptions{Launch: control.Launch{Args: []string{"/bin/sh"}}})
		return err
	})
	answer := <-r.keepers.attempts
	r.sandbox("web")
	r.must(r.Remove(t.Context(), "api", control.RemoveOptions{}))
	if views := r.List(t.Context()); len(views) != 1 || views[0].Name != "web" {
		t.Errorf("the sandboxes are %+v", views)
	}
	answer <- errNoKeeper
	r.wantError(<-opened, "sandbox api is stopped")
}

// The probe starts a process, which must not happen when a view takes a sandbox's mutex.
func TestGatesAreProbedBeforeRestoredAgentsAreShown(t *testing.T) {
	r := newRig(t)
	_, err := r.sandbox("api").Agents.Attach(t.Context(), "coder", control.AttachOptions{})
	r.must(err)
	r.reopen()
	if probes := r.keepers.probes.Load(); probes != 1 {
		t.Errorf("there were %d probes before the first view", probes)
	}
}

func TestAnUnrestoredSandboxComesBackWhenItsKeeperIsFoundDead(t *testing.T) {
	r := newRig(t)
	s := r.unrestored()
	answer, found := r.awaitRetry(s)
	if view := s.View(t.Context()); view.State != control.SandboxUnavailable || !strings.Contains(view.Problem, errNoKeeper.Error()) {
		t.Errorf("during the try it is %s: %s", view.State, view.Problem)
	}
	answer <- keeper.ErrDead
	r.must(<-found)
	if view := s.View(t.Context()); view.State != control.SandboxRunning {
		t.Errorf("after the try it is %s: %s", view.State, view.Problem)
	}
}

// Nothing would end the programs that it adopted.
func TestNoSandboxIsRestoredAfterAShutdown(t *testing.T) {
	r := newRig(t)
	s := r.unrestored()
	answer, found := r.awaitRetry(s)
	r.must(r.Shutdown(t.Context()))
	answer <- keeper.ErrDead
	r.wantError(<-found, "could not be restored")
	if s.Live() {
		t.Error("the sandbox is live")
	}
}

func TestAWatchOfACallsChangesEndsWithTheCall(t *testing.T) {
	r := newRig(t)
	called := background(func() error {
		asked := wire.Run{Args: []string{"/bin/true"}, Provider: wire.ProviderChoice{HostCommands: true}}
		return r.Call(t.Context(), control.CallKey{}, asked, func(wire.RunNews) error { return nil })
	})
	answer := <-r.keepers.attempts
	watching := make(chan struct{})
	begin := sync.OnceFunc(func() { close(watching) })
	watched := background(func() error {
		return r.all()[0].History.Read(func(recorder *history.Recorder) error {
			return recorder.Watch(t.Context(), func(control.TurnChanges) error {
				begin()
				return nil
			})
		})
	})
	<-watching
	answer <- errNoKeeper
	r.wantError(<-called, errNoKeeper.Error())
	r.must(<-watched)
	r.must(r.Shutdown(t.Context()))
	if views := r.List(t.Context()); len(views) != 0 {
		t.Errorf("the sandboxes are %+v", views)
	}
}

func TestAWatchSendsWhatChangesAndDropsWhatIsRemoved(t *testing.T) {
	r := newRig(t)
	r.sandbox("api")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var steps [][]string
	err := r.Watch(ctx, func(update control.Update) error {
		if len(steps) > 0 && slices.Equal(update.Names, steps[len(steps)-1]) {
			return nil
		}
		steps = append(steps, update.Names)
		switch len(steps) {
		case 1:
			r.sandbox("web")
		case 2:
			if !slices.ContainsFunc(update.Changed, func(view control.Sandbox) bool { return view.Name == "web" }) {
				t.Errorf("the new sandbox is not among %+v", update.Changed)
			}
			return r.Remove(ctx, "api", control.RemoveOptions{})
		default:
			stop()
		}
		return nil
	})
	want := [][]string{{"api"}, {"api", "web"}, {"web"}}
	if !errors.Is(err, context.Canceled) || !slices.EqualFunc(steps, want, slices.Equal) {
		t.Errorf("the watch sent %q, and ended with %v", steps, err)
	}
}

func TestTheOffersToARemovedSandboxAreForgotten(t *testing.T) {
	r := newRig(t)
	r.offersOf(r.sandbox("api")).outOfReach = true
	r.must(r.Remove(t.Context(), "api", control.RemoveOptions{}))
	if successor := r.offersOf(r.sandbox("api")); successor.outOfReach || len(r.offers) != 1 {
		t.Errorf("a new sandbox of that name begins with %+v, and %d are remembered", successor, len(r.offers))
	}
}
