package lifecycle_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"go.uber.org/goleak"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

// pasts is what a key may have been through before the call that meets a fault.
var pasts = map[string]func(r *rig) files{
	"new":      func(*rig) files { return files{} },
	"snapshot": func(r *rig) files { r.write(alice, files{"old": "1"}); return files{"old": "1"} },
	"root newer than its snapshot": func(r *rig) files {
		r.write(alice, files{"old": "1"})
		r.fault = failAt("save snapshot")
		r.write(alice, files{"old": "2"})
		r.fault = nil
		return files{"old": "2"}
	},
}

// atNth strikes at the nth step, and names that step in struck.
func atNth(n int, struck *atomic.Value, strike func() error) func(string) error {
	var steps atomic.Int64
	return func(step string) error {
		if steps.Add(1) != int64(n) {
			return nil
		}
		struck.Store(step)
		return strike()
	}
}

// Each step of a call fails in turn, until a call has no step left to fail.
func TestFaultAtEachStepLosesAndLeaksNothing(t *testing.T) {
	for name, past := range pasts {
		t.Run(name, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			for n := 1; ; n++ {
				host := t.TempDir()
				r := newRig(t, projecting(host, "projected"), entries(lifecycle.File("token", nil).Ephemeral()))
				want := past(r)
				put(t, host, files{"projected": "x"})
				want["projected"], want["token"] = "x", ""
				_ = r.failures()

				var struck atomic.Value
				r.fault = atNth(n, &struck, func() error { return errInjected })
				err := r.try(alice, func(ctx context.Context) error { return r.fs.Write(ctx, "new", "x") })
				if struck.Load() == nil {
					must(t, err)
					return
				}
				t.Log("fault at", struck.Load())
				if wantErr(t, errors.Join(err, r.failures()), errInjected); err == nil {
					want["new"] = "x"
				}
				wantNothingHeld(t, r)
				r.fault = nil
				r.want(alice, want)
				r.wantLeft(0, 0)
			}
		})
	}
}

func wantNothingHeld(t *testing.T, r *rig) {
	t.Helper()
	live, err := r.provider.List(t.Context())
	must(t, err)
	for _, info := range live {
		if info.ExpiresAt.IsZero() {
			t.Fatalf("sandbox %s is still held", info.ID)
		}
	}
}

func TestPanicInACallbackLosesAndLeaksNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for at := range strings.FieldsSeq(everyPhase + " before-start store") {
		t.Log("panic at", at)
		r, want := newRig(t), files{"old": "x"}
		r.write(alice, want)
		strike := func(here string) {
			if here == at || (here == "save snapshot" && at == "store") {
				panic(errInjected)
			}
		}
		r.fault = func(step string) error { strike(step); return nil }
		r.observe = func(event lifecycle.Event) { strike(string(event.Phase)) }
		r.SetBeforeStart(func(context.Context, sandbox.Sandbox) error { strike("before-start"); return nil })
		wantErr(t, recovered(func() error {
			return r.try(alice, func(ctx context.Context) error { want["new"] = "x"; return r.fs.Write(ctx, "new", "x") })
		}), errInjected)
		wantNothingHeld(t, r)
		at = ""
		r.want(alice, want)
		r.wantLeft(0, 0)
	}
}

// inChild runs the current test again in a process of its own, which finds dir and
// argument through child.
func inChild(t *testing.T, dir, argument string) (output string, err error) {
	t.Helper()
	test, _, _ := strings.Cut(t.Name(), "/")
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$")
	cmd.Env = append(os.Environ(), "BATON_TEST_DIR="+dir, "BATON_TEST_ARGUMENT="+argument, "GORACE=atexit_sleep_ms=0")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func child() (dir, argument string) {
	return os.Getenv("BATON_TEST_DIR"), os.Getenv("BATON_TEST_ARGUMENT")
}

func TestCrashAtEachStepLosesNothing(t *testing.T) {
	const written = "the write returned"
	if dir, argument := child(); dir != "" {
		n, err := strconv.Atoi(argument)
		must(t, err)
		r := rigIn(t, dir)
		var struck atomic.Value
		r.fault = atNth(n, &struck, func() error {
			fmt.Println("crash at", struck.Load())
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		})
		r.call(alice, func(ctx context.Context, _ string) {
			must(t, r.fs.Write(ctx, "new", "x"))
			fmt.Println(written)
		})
		return
	}
	for name, past := range pasts {
		t.Run(name, func(t *testing.T) {
			for n := 1; ; n++ {
				r := newRig(t)
				want := past(r)
				output, err := inChild(t, r.dir, strconv.Itoa(n))
				if t.Log(output); strings.Contains(output, written) {
					want["new"] = "x"
				}
				r.want(alice, want)
				if !strings.Contains(output, "crash at") {
					must(t, err)
					return
				}
			}
		})
	}
}

// A limit on file size fails a write halfway, as a full disk does. It binds a
// whole process, and root too.
func TestFullDiskKeepsTheLastGoodCopy(t *testing.T) {
	const limit = 64 << 10
	halves := files{"a": strings.Repeat("a", limit/2), "b": strings.Repeat("b", limit/2)}
	if dir, step := child(); dir != "" {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
		r := rigIn(t, dir)
		if step == "restore" {
			err := r.refused(alice)
			if wantErr(t, err, syscall.EFBIG); strings.Contains(err.Error(), "damaged") {
				t.Errorf("a sound snapshot is blamed: %v", err)
			}
			return
		}
		r.call(alice, func(ctx context.Context, root string) {
			put(t, root, halves)
			wantErr(t, r.fs.Write(ctx, "a", strings.Repeat("x", 2*limit)), syscall.EFBIG)
		})
		wantErr(t, r.failures(), syscall.EFBIG)
		return
	}

	r := newRig(t)
	onFullDisk := func(step string) {
		before := list(t, r.path("snapshots"))
		if output, err := inChild(t, r.dir, step); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, output)
		}
		wantFiles(t, r.path("snapshots"), before)
	}
	r.write(alice, files{"a": "old"})
	onFullDisk("snapshot")
	r.want(alice, halves)

	halves["big"] = strings.Repeat("x", 2*limit)
	r.write(alice, halves)
	onFullDisk("restore")
	r.wantLeft(0, 0)
	r.want(alice, halves)
}
