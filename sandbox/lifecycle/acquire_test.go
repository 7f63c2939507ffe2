package lifecycle_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
)

func TestAcquireTakesTheFirstMatch(t *testing.T) {
	r := newRig(t)
	r.want(alice, files{})
	r.write(alice, files{"from": "store"})
	var state lifecycle.State
	r.write(lifecycle.Request{State: &state}, files{"from": "state"})
	lent, err := r.provider.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	must(t, lent.WriteFile(t.Context(), "from", strings.NewReader("caller"), sandbox.WriteOptions{}))

	r.want(lifecycle.Request{User: "alice", State: &state, Sandbox: lent}, files{"from": "caller"})
	r.want(alice, files{"from": "store"})
	r.want(lifecycle.Request{User: "alice", State: new(lifecycle.State)}, files{"from": "store"})
	r.want(lifecycle.Request{User: "alice", State: &state}, files{"from": "state"})
}

func TestCallersSandboxIsStartedButNeverStopped(t *testing.T) {
	host := t.TempDir()
	put(t, host, files{"AGENTS.md": "host"})
	r := newRig(t, projecting(host, "AGENTS.md"), entries(lifecycle.File("lasting", nil), lifecycle.File("token", []byte("t")).Ephemeral()))
	lent, err := r.provider.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	r.fault = func(step string) error { t.Errorf("it took the step %q", step); return nil }
	request := lifecycle.Request{User: "alice", Sandbox: lent}

	r.call(request, func(_ context.Context, root string) {
		wantFiles(t, root, files{"AGENTS.md": "host", "token": "t"})
		put(t, root, files{"AGENTS.md": "edited"})
		if phases, _ := r.history(); phases != "acquire start bind run" {
			t.Errorf("it went through %s", phases)
		}
		r.want(request, files{"AGENTS.md": "edited", "token": "t"}) // This one does not wait.
	})
	r.wantLeft(1, 1)
	if info, err := lent.Info(t.Context()); err != nil || info.ExpiresAt.IsZero() {
		t.Errorf("it is still held, or gone: %v", err)
	}
}

func TestCallersStateResumesAfterARestart(t *testing.T) {
	r := newRig(t)
	var state, decoded lifecycle.State
	r.write(lifecycle.Request{State: &state}, files{"a": "x"})
	data, err := json.Marshal(state)
	must(t, err)
	must(t, json.Unmarshal(data, &decoded))
	rigIn(t, r.dir).want(lifecycle.Request{State: &decoded}, files{"a": "x"})

	decoded.Snapshot = "../elsewhere"
	wantText(t, r.refused(lifecycle.Request{State: &decoded}), "is not a key")
}

func TestStateFromAnotherKeyLeavesThatKeyAlone(t *testing.T) {
	r := newRig(t)
	var state lifecycle.State
	r.write(lifecycle.Request{User: "alice", State: &state}, files{"a": "alice"})
	r.write(lifecycle.Request{User: "bob", State: &state}, files{"b": "bob"})
	r.want(alice, files{"a": "alice"})
	r.want(lifecycle.Request{User: "bob"}, files{"a": "alice", "b": "bob"})
}

func TestNoKeyIsFreshAndSavesNothing(t *testing.T) {
	r := newRig(t)
	r.fault = failAt("lock", "load state", "save state", "open snapshot", "save snapshot")
	for _, request := range []lifecycle.Request{{Agent: "coder"}, {User: "alice", Scope: lifecycle.ScopeSession}, {User: "alice", Scope: lifecycle.ScopeAgent}} {
		r.write(request, files{"a": "x"})
		r.want(request, files{})
	}
	must(t, r.failures())
	r.wantLeft(0, 0)
}

func TestScopes(t *testing.T) {
	of := func(scope lifecycle.Scope, user, session, agent string) lifecycle.Request {
		return lifecycle.Request{Scope: scope, User: user, Session: session, Agent: agent}
	}
	// The requests of a row share a sandbox, and no two rows do.
	rows := [][]lifecycle.Request{
		{of("", "x", "1", "a"), of(lifecycle.ScopeUser, "x", "2", "b")},
		{of("", "y", "1", "a")},
		{of("", "", "x", "a"), of(lifecycle.ScopeSession, "", "x", "b")},
		{of(lifecycle.ScopeSession, "x", "1", "a"), of(lifecycle.ScopeSession, "x", "1", "b")},
		{of(lifecycle.ScopeSession, "y", "1", "a")},
		{of(lifecycle.ScopeAgent, "x", "1", "x"), of(lifecycle.ScopeAgent, "y", "2", "x")},
		{of(lifecycle.ScopeGlobal, "x", "1", "a"), of(lifecycle.ScopeGlobal, "", "", "")},
	}
	r := newRig(t)
	for i, row := range rows {
		r.want(row[0], files{})
		mark := files{"row": strings.Repeat("x", i)}
		r.write(row[0], mark)
		r.want(row[len(row)-1], mark)
	}
}

func TestKeysNeverCollide(t *testing.T) {
	pieces := []string{"", "a", "A", ":", " ", "1:", " 1:a", "/", "../", "\x00", "\xff", "\xfe"}
	ids := map[string]bool{}
	for _, first := range pieces {
		for _, second := range pieces {
			ids[first+second] = true
		}
	}
	seen := map[lifecycle.Key]lifecycle.Request{}
	check := func(request lifecycle.Request) {
		key, err := request.Key()
		if other, taken := seen[key]; err != nil || taken || key == "" || strings.Trim(string(key), "0123456789abcdef") != "" {
			t.Fatalf("%+v has the key %q, as has %+v: %v", request, key, other, err)
		}
		seen[key] = request
	}
	check(lifecycle.Request{Scope: lifecycle.ScopeGlobal})
	for id := range ids {
		if id == "" {
			continue
		}
		check(lifecycle.Request{User: id})
		check(lifecycle.Request{Scope: lifecycle.ScopeAgent, Agent: id})
		for user := range ids {
			check(lifecycle.Request{Scope: lifecycle.ScopeSession, User: user, Session: id})
		}
	}
}

// Permissions would not stop root, so each of these is unreadable to anyone.
func TestUnreadableStateIsAnError(t *testing.T) {
	text := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for name, damage := range map[string]struct {
		make func(path string) error
		fix  string
	}{
		"empty":       {text(""), "move it aside"},
		"cut short":   {text(`{"version":1,"rea`), "move it aside"},
		"not a state": {text("null"), "move it aside"},
		"newer":       {text(`{"version":99}`), "upgrade baton"},
		"folder":      {func(path string) error { return os.Mkdir(path, 0o700) }, "move it aside"},
		"link loop":   {func(path string) error { return os.Symlink(path, path) }, "move it aside"},
		"broken link": {func(path string) error { return os.Symlink("unmounted", path) }, "bring that back"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.write(alice, files{"a": "x"})
			path := r.stored("states", ".json")
			must(t, os.Remove(path))
			must(t, damage.make(path))
			before := list(t, r.dir)
			wantText(t, r.refused(alice), damage.fix)
			wantFiles(t, r.dir, before)

			must(t, os.Rename(path, path+".aside"))
			r.want(alice, files{"a": "x"})
		})
	}
}

func TestMemoryStatesKeepTheirOwnCopy(t *testing.T) {
	var store lifecycle.MemoryStates
	_, err := store.Load(t.Context(), "a")
	wantErr(t, err, os.ErrNotExist)
	state := lifecycle.State{Version: 1, Projected: map[string]string{"path": "saved"}}
	must(t, store.Save(t.Context(), "a", state))
	for range 2 {
		state.Projected["path"] = "changed"
		if state, err = store.Load(t.Context(), "a"); err != nil || state.Projected["path"] != "saved" {
			t.Fatalf("loaded %+v, %v", state, err)
		}
	}
}

func TestSandboxDoesNotExpireDuringACall(t *testing.T) {
	var hours atomic.Int64
	provider, err := local.New(local.Options{StateDir: t.TempDir(), Now: func() time.Time { return time.Unix(1e9+3600*hours.Load(), 0) }})
	must(t, err)
	r := newRig(t, func(opts *lifecycle.ManagerOptions) { opts.Provider = provider })
	r.SetBeforeStart(func(context.Context, sandbox.Sandbox) error { hours.Add(1); return nil })
	r.call(alice, func(ctx context.Context, _ string) {
		hours.Add(1)
		must(t, r.fs.Write(ctx, "a", "x"))
	})
	r.want(alice, files{"a": "x"})
}

func TestBadOptionsAreNamed(t *testing.T) {
	for want, opts := range map[string]lifecycle.ManagerOptions{
		`entry "../a"`:        {Entries: []lifecycle.Entry{lifecycle.File("../a", nil)}},
		"a folder of its own": {Entries: []lifecycle.Entry{lifecycle.Folder("/workspace").Ephemeral()}},
		`projected path "/a"`: {Projection: lifecycle.Projection{Root: ".", Paths: []string{"/a"}}},
		"needs a Root":        {Projection: lifecycle.Projection{Paths: []string{"a"}}},
	} {
		_, err := lifecycle.NewManager(opts)
		wantText(t, err, want)
	}
	wantText(t, newRig(t, func(opts *lifecycle.ManagerOptions) { opts.Provider = nil }).refused(alice), "no Provider")
}
