package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantText(t testing.TB, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Fatalf("got %v, want it to say %q", got, part)
		}
	}
}

// files has the content of each file, and "->target" for each link.
type files map[string]string

func put(t testing.TB, root string, content files) {
	t.Helper()
	for name, text := range content {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			must(t, os.Symlink(target, filepath.Join(root, name)))
		} else {
			must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
		}
	}
}

func list(t testing.TB, root string) files {
	t.Helper()
	found := files{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		switch {
		case err != nil:
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			found[name] = "->" + target
		case entry.Type().IsRegular():
			data, _ := os.ReadFile(path)
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func wantFiles(t testing.TB, root string, want files) {
	t.Helper()
	if got := list(t, root); !maps.Equal(got, want) {
		t.Fatalf("the folder holds\n%q, want\n%q", got, want)
	}
}

func stat(t testing.TB, path ...string) fs.FileInfo {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	must(t, err)
	return info
}

var alice = lifecycle.Request{User: "alice"}

// A rig is middleware over the local provider and file stores, all in one folder.
type rig struct {
	*lifecycle.Middleware
	t        testing.TB
	dir      string
	fs       *lifecycle.FS
	manager  *lifecycle.Manager
	provider *local.Provider
	// fault runs before each step of the provider and the stores, and can fail it.
	fault func(step string) error
	// observe hears of each event.
	observe func(lifecycle.Event)

	mu     sync.Mutex
	events []lifecycle.Event
	log    strings.Builder
}

type option func(*lifecycle.ManagerOptions)

func noSnapshots(opts *lifecycle.ManagerOptions) { opts.Snapshots = nil }

func entries(entries ...lifecycle.Entry) option {
	return func(opts *lifecycle.ManagerOptions) { opts.Entries = entries }
}

func projecting(root string, paths ...string) option {
	return func(opts *lifecycle.ManagerOptions) { opts.Projection = lifecycle.Projection{Root: root, Paths: paths} }
}

func newRig(t testing.TB, options ...option) *rig {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir) // A sandbox that a test leaves live has a /tmp there.
	return rigIn(t, dir, options...)
}

// rigIn on a used folder stands for another process, or for this one restarted.
func rigIn(t testing.TB, dir string, options ...option) *rig {
	t.Helper()
	r := &rig{t: t, dir: dir, fs: lifecycle.NewFS()}
	var err error
	r.provider, err = local.New(local.Options{StateDir: r.path("registry"), RootsDir: r.path("roots"), UnsafeAllowHostCommands: true, Shell: "/bin/sh"})
	must(t, err)
	opts := lifecycle.ManagerOptions{
		Provider:  faultyProvider{r.provider, r},
		States:    faultyStates{lifecycle.FileStates(r.path("states")), r},
		Snapshots: faultySnapshots{lifecycle.FileSnapshots(r.path("snapshots")), r},
	}
	for _, option := range options {
		option(&opts)
	}
	r.manager, err = lifecycle.NewManager(opts)
	must(t, err)
	r.Middleware = lifecycle.NewMiddleware(r.manager, r.fs, lifecycle.MiddlewareOptions{
		Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Observe: func(_ context.Context, event lifecycle.Event) {
			r.mu.Lock()
			r.events = append(r.events, event)
			r.mu.Unlock()
			if r.observe != nil {
				r.observe(event)
			}
		},
	})
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

// stored returns the path of alice's file in a store.
func (r *rig) stored(store, suffix string) string {
	key, err := alice.Key()
	must(r.t, err)
	return filepath.Join(r.dir, store, string(key)+suffix)
}

func (r *rig) try(request lifecycle.Request, call func(ctx context.Context) error) error {
	return r.Wrap(lifecycle.WithRequest(r.t.Context(), request), call)
}

// refused returns the error of a call that must not get to run.
func (r *rig) refused(request lifecycle.Request) error {
	r.t.Helper()
	return r.try(request, func(context.Context) error {
		r.t.Error("the call ran")
		return nil
	})
}

// call gives use the host folder of the call's sandbox.
func (r *rig) call(request lifecycle.Request, use func(ctx context.Context, root string)) {
	r.t.Helper()
	must(r.t, r.try(request, func(ctx context.Context) error {
		r.t.Helper()
		use(ctx, r.root(ctx))
		return nil
	}))
}

func (r *rig) root(ctx context.Context) string {
	r.t.Helper()
	sb, err := r.fs.Sandbox(ctx)
	must(r.t, err)
	info, err := sb.Info(ctx)
	must(r.t, err)
	return info.HostRoot
}

func (r *rig) write(request lifecycle.Request, content files) (root string) {
	r.t.Helper()
	r.call(request, func(_ context.Context, at string) { root = at; put(r.t, root, content) })
	return root
}

func (r *rig) want(request lifecycle.Request, content files) {
	r.t.Helper()
	r.call(request, func(_ context.Context, root string) { r.t.Helper(); wantFiles(r.t, root, content) })
}

// history returns the phases and failures since it was last asked.
func (r *rig) history() (phases string, failures error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for _, event := range r.events {
		if failures = errors.Join(failures, event.Err); event.Err == nil {
			names = append(names, string(event.Phase))
		}
	}
	r.events = nil
	return strings.Join(names, " "), failures
}

func (r *rig) failures() error {
	_, failures := r.history()
	return failures
}

func (r *rig) wantLeft(sandboxes, roots int) {
	r.t.Helper()
	live, err := r.provider.List(r.t.Context())
	must(r.t, err)
	made, _ := os.ReadDir(r.path("roots"))
	if len(live) != sandboxes || len(made) != roots {
		r.t.Fatalf("%d sandboxes and %d roots are left, want %d and %d", len(live), len(made), sandboxes, roots)
	}
}

var errInjected = errors.New("injected fault")

func failAt(steps ...string) func(string) error {
	return func(step string) error {
		if slices.Contains(steps, step) {
			return errInjected
		}
		return nil
	}
}

func (r *rig) step(name string) error {
	if r.fault == nil {
		return nil
	}
	return r.fault(name)
}

type faultyProvider struct {
	*local.Provider
	*rig
}

func (f faultyProvider) wrap(step string, get func() (sandbox.Sandbox, error)) (sandbox.Sandbox, error) {
	if err := f.step(step); err != nil {
		return nil, err
	}
	sb, err := get()
	if err != nil {
		return nil, err
	}
	return faultySandbox{sb, f.rig}, nil
}

func (f faultyProvider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	return f.wrap("create", func() (sandbox.Sandbox, error) { return f.Provider.Create(ctx, spec) })
}

func (f faultyProvider) Reopen(ctx context.Context, id string, spec sandbox.Spec) (sandbox.Sandbox, error) {
	return f.wrap("reopen", func() (sandbox.Sandbox, error) { return f.Provider.Reopen(ctx, id, spec) })
}

func (f faultyProvider) Kill(ctx context.Context, id string) error {
	if err := f.step("kill"); err != nil {
		return err
	}
	return f.Provider.Kill(ctx, id)
}

func (f faultyProvider) RemoveRoot(ctx context.Context, id string) error {
	if err := f.step("remove root"); err != nil {
		return err
	}
	return f.Provider.RemoveRoot(ctx, id)
}

type faultySandbox struct {
	sandbox.Sandbox
	rig *rig
}

func (f faultySandbox) Hold(ctx context.Context) (func(), error) {
	if err := f.rig.step("hold"); err != nil {
		return nil, err
	}
	return f.Sandbox.Hold(ctx)
}

func (f faultySandbox) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if err := f.rig.step("read " + path); err != nil {
		return nil, err
	}
	return f.Sandbox.Open(ctx, path)
}

func (f faultySandbox) ReadDir(ctx context.Context, path string) ([]sandbox.FileInfo, error) {
	if err := f.rig.step("list"); err != nil {
		return nil, err
	}
	return f.Sandbox.ReadDir(ctx, path)
}

func (f faultySandbox) WriteFile(ctx context.Context, path string, content io.Reader, opts sandbox.WriteOptions) error {
	if err := f.rig.step("write " + path); err != nil {
		return err
	}
	return f.Sandbox.WriteFile(ctx, path, content, opts)
}

type faultyStates struct {
	store lifecycle.FileStates
	rig   *rig
}

func (f faultyStates) Lock(ctx context.Context, key lifecycle.Key) (func(), error) {
	if err := f.rig.step("lock"); err != nil {
		return nil, err
	}
	return f.store.Lock(ctx, key)
}

func (f faultyStates) Load(ctx context.Context, key lifecycle.Key) (lifecycle.State, error) {
	if err := f.rig.step("load state"); err != nil {
		return lifecycle.State{}, err
	}
	return f.store.Load(ctx, key)
}

func (f faultyStates) Save(ctx context.Context, key lifecycle.Key, state lifecycle.State) error {
	if err := f.rig.step("save state"); err != nil {
		return err
	}
	return f.store.Save(ctx, key, state)
}

type faultySnapshots struct {
	store lifecycle.FileSnapshots
	rig   *rig
}

func (f faultySnapshots) Open(ctx context.Context, key lifecycle.Key) (io.ReadCloser, error) {
	if err := f.rig.step("open snapshot"); err != nil {
		return nil, err
	}
	return f.store.Open(ctx, key)
}

func (f faultySnapshots) Save(ctx context.Context, key lifecycle.Key, archive io.Reader) error {
	if err := f.rig.step("save snapshot"); err != nil {
		return err
	}
	return f.store.Save(ctx, key, archive)
}
