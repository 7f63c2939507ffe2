package supervised

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

// fakeKeepers stands for the kernel's side of things. It fails the test if two agents can ever write at once.
type fakeKeepers struct {
	t *testing.T
	// slowness is how long a keeper takes over an order.
	slowness func() time.Duration

	mu  sync.Mutex
	all []*fakeKeeper
	// launching, unless nil, is received from before a keeper starts.
	launching chan struct{}
}

// A fakeKeeper obeys its orders one by one, as the real one does, and runs no process.
type fakeKeeper struct {
	world *fakeKeepers
	id    string
	pid   int
	// orders is the present link's.
	orders chan func()

	// The world's mutex guards the rest.
	agent string
	// inDraft means that it has no gate, and can never write the workspace.
	inDraft bool
	status  keeper.Status
	exited  bool
	// opening, unless nil, is received from before the gate opens.
	opening chan struct{}
	// wrote means that its program was running behind an open gate, at some moment since the test last cleared this.
	wrote bool
	// leftover keeps the gate from closing until it is evicted.
	leftover int
}

func (w *fakeKeepers) Probe() error { return nil }

func (w *fakeKeepers) Launch(opts keeper.Options) (launch.Keeper, error) {
	if opts.Stdio != nil { // A bubble cannot tell a wait on a pipe from work.
		fmt.Fprintln(opts.Stdio.Out, "\x1b[31mworking\rits output\x1b[0m")
		opts.Stdio.Out.Close()
	}
	w.mu.Lock()
	wait := w.launching
	w.mu.Unlock()
	if wait != nil {
		<-wait
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	const noSuchPID = 5_000_000
	k := &fakeKeeper{world: w, id: fmt.Sprint("k", len(w.all)), pid: noSuchPID + 2*len(w.all), orders: make(chan func(), 1000)}
	k.status.GatesGit = true
	w.all = append(w.all, k)
	return k, nil
}

func (w *fakeKeepers) Dial(string, int) (launch.Keeper, error) { return w.Launch(keeper.Options{}) }

func (w *fakeKeepers) Reach(string, int) (launch.Keeper, error) { return nil, keeper.ErrDead }

// look runs f while no keeper changes.
func (w *fakeKeepers) look(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func (k *fakeKeeper) do(change func()) {
	k.orders <- func() {
		k.world.look(func() {
			change()
			k.wrote = k.wrote || (k.status.Gate == keeper.GateOpen && k.status.PID != 0 && !k.status.Paused && !k.status.Done)
			for _, other := range k.world.all {
				if k.open() && other.open() && other.agent != k.agent {
					k.world.t.Errorf("the gates of %s and %s are both open", k.agent, other.agent)
				}
			}
		})
	}
}

func (k *fakeKeeper) open() bool {
	return k.status.Gate != keeper.GateClosed && !k.status.Done && !k.inDraft
}

func (k *fakeKeeper) finish(code int, cause keeper.Cause, detail string) {
	k.do(func() {
		if !k.status.Done {
			k.status.Done, k.status.ExitCode, k.status.Cause, k.status.Detail = true, code, cause, detail
		}
	})
}

func (k *fakeKeeper) ID() string                            { return k.id }
func (k *fakeKeeper) PID() int                              { return k.pid }
func (k *fakeKeeper) Pause()                                { k.do(func() { k.status.Paused = true }) }
func (k *fakeKeeper) Resume()                               { k.do(func() { k.status.Paused = false }) }
func (k *fakeKeeper) End(cause keeper.Cause, detail string) { k.finish(137, cause, detail) }
func (k *fakeKeeper) Dismiss()                              { k.do(func() { k.exited = true }) }
func (k *fakeKeeper) Close()                                { k.world.look(func() { k.exited = true }) }
func (k *fakeKeeper) Remember(string)                       {}
func (k *fakeKeeper) Wake()                                 {}
func (k *fakeKeeper) RemakeSocket()                         {}

func (k *fakeKeeper) Prepare(spec keeper.Spec) {
	k.do(func() {
		k.agent, k.inDraft = environ.Get(spec.Env, launch.EnvAgent), spec.Gate == "" && spec.Draft != ""
	})
}

func (k *fakeKeeper) Start() {
	k.do(func() {
		if !k.status.Done {
			k.status.PID = k.pid + 1
		}
	})
}

func (k *fakeKeeper) SetGate(open bool, order int64) {
	var wait chan struct{}
	k.world.look(func() { wait = k.opening })
	if open && wait != nil {
		k.orders <- func() { <-wait }
	}
	k.do(func() {
		k.status.Gate, k.status.GateOrder, k.status.Writers = keeper.GateClosed, order, nil
		if open {
			k.status.Gate = keeper.GateOpen
		} else if k.leftover != 0 {
			k.status.Gate, k.status.Writers = keeper.GateStuck, []gate.Writer{{PID: k.leftover, Command: "tail", Path: "log"}}
		}
	})
}

func (k *fakeKeeper) Evict(pids []int) {
	k.do(func() {
		if slices.Contains(pids, k.leftover) {
			k.leftover, k.status.Gate, k.status.Writers = 0, keeper.GateClosed, nil
		}
	})
}

func (k *fakeKeeper) Follow(_ bool, to launch.Follower) {
	for order := range k.orders {
		time.Sleep(k.world.slowness())
		order()
		status, exited := k.now()
		if exited {
			return
		}
		to.Heard(status, nil)
	}
}

func (k *fakeKeeper) now() (status keeper.Status, exited bool) {
	k.world.look(func() { status, exited = k.status, k.exited })
	return status, exited
}

// A rig is one running sandbox with a real ledger, workspace and history, and fake keepers.
type rig struct {
	*testing.T
	*Sandbox
	keepers *fakeKeepers
	changes chan struct{}
}

// alone runs a change once no other is under way. In a bubble, a wait for the sandbox's own mutex would stop the clock.
func (r *rig) alone(change func() error) error {
	r.changes <- struct{}{}
	defer func() { <-r.changes }()
	return change()
}

// withRig runs a test in a bubble, whose clock moves only while everything waits.
func withRig(t *testing.T, test func(r *rig)) {
	// The real watcher waits on the kernel, which a bubble cannot tell from work.
	watcher, err := gate.NewWatcher(func(string) {})
	if err != nil {
		t.Skip("no folder can be watched here:", err)
	}
	paths, root := config.PathsIn(t.TempDir()), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Second) // Watchers settle before they end, and the bubble fails for any that never does.
		r := &rig{T: t, changes: make(chan struct{}, 1), keepers: &fakeKeepers{t: t, slowness: func() time.Duration { return 0 }}}
		r.must(os.MkdirAll(paths.StateDir, 0o700))
		store, err := ledger.Open(ledger.File(paths))
		r.must(err)
		defer store.Close()
		log := slog.New(slog.NewTextHandler(failingWriter{t}, nil))
		shared, err := NewShared(paths, store, launch.NewHost(launch.Options{Paths: paths, Log: log, Keepers: r.keepers}), log)
		r.must(err)
		shared.folders.watcher, shared.folders.ways = watcher, map[*gates][]string{}
		defer shared.Close()

		r.Sandbox = shared.New(ledger.Sandbox{
			Name: "api", Setup: backend.Host(), Kind: control.SandboxInPlace, Root: root, TTL: time.Hour, HostCommands: true, CreatedAt: time.Now(),
		}, "")
		r.must(r.Create(t.Context(), nil, "for a test", func() {}))
		defer r.Close()
		defer func() { r.must(r.Stop(t.Context(), nil)) }()
		test(r)
	})
}

// failingWriter fails a test whose sandbox logs a failure, such as an illegal transition.
type failingWriter struct{ t *testing.T }

func (w failingWriter) Write(line []byte) (int, error) {
	w.t.Errorf("%s", line)
	return len(line), nil
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

var shell = control.Launch{Args: []string{"/bin/sh"}}

func (r *rig) keeperOf(pane control.Pane) (k *fakeKeeper) {
	defer r.lock()()
	return r.Panes.byName(pane.Name).program.link.(*fakeKeeper)
}

// agent attaches one with a pane of its own, and returns that pane's keeper.
func (r *rig) agent(name string) *fakeKeeper {
	r.Helper()
	_, err := r.Agents.Attach(r.Context(), name, control.AttachOptions{Launch: &shell})
	r.must(err)
	return r.keeperOf(control.Pane{Name: name})
}

func (r *rig) setMode(name string, mode workspace.Mode) error {
	return r.alone(func() error {
		_, err := r.Agents.Attach(forever, name, control.AttachOptions{Mode: mode})
		return err
	})
}

// hookUnder returns the caller that a hook of a keeper's program is taken for.
func (r *rig) hookUnder(k *fakeKeeper) Caller { return r.shared.Identify([]int{k.pid + 1, k.pid}) }

// tell sends a signal from a hook under a keeper, and returns when that hook would.
func (r *rig) tell(k *fakeKeeper, signal control.Signal) error {
	_, err := r.hookUnder(k).Signal(r.Context(), signal)
	return err
}

func (r *rig) signal(k *fakeKeeper, kind control.SignalKind) error {
	return r.tell(k, control.Signal{Kind: kind})
}

func (r *rig) takeOver() error {
	return r.Turns.Take(r.Context(), control.TakeOptions{Now: true}, nil)
}

func (r *rig) release() error {
	_, err := r.Turns.Release(forever, Caller{}, control.ReleaseOptions{Force: true})
	return err
}

// background starts a request, lets it come as far as it can, and returns where its error will be.
func background(request func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- request() }()
	synctest.Wait()
	return done
}

// wantLine checks who holds the turn, and who waits for it.
func (r *rig) wantLine(names ...string) {
	r.Helper()
	synctest.Wait()
	view := r.View(r.Context())
	line := view.Queue
	if view.Turn != nil {
		line = append([]string{view.Turn.Holder}, line...)
	}
	if !slices.Equal(line, names) {
		r.Fatalf("the line is %q, not %q", line, names)
	}
}

// wantTurns checks the turns that have ended, each as "agent outcome files".
func (r *rig) wantTurns(want ...string) {
	r.Helper()
	synctest.Wait()
	records, err := r.recorder.Turns(r.Context(), control.TurnsOptions{})
	r.must(err)
	var got []string
	for _, record := range records {
		got = append(got, fmt.Sprint(record.Agent, " ", record.Outcome, " ", record.Files))
	}
	if !slices.Equal(got, want) {
		r.Errorf("the turns are %q, not %q", got, want)
	}
}

func (r *rig) save(name, content string) {
	r.must(os.WriteFile(filepath.Join(r.Root, name), []byte(content), 0o600))
}

// write makes a file whose content does not matter.
func (r *rig) write(name string) { r.save(name, name) }
