// Package enginetest is what the tests of the isolated providers share.
package enginetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
)

// The images that .ci/engines builds.
const (
	Image        = "localhost/busybox:test"
	GNU          = "localhost/gnu:test"
	ShAndTar     = "localhost/sh-tar:test"
	WithoutShell = "localhost/no-shell:test"
)

// Setting returns a variable that names an engine, and skips the test without it.
func Setting(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set: run this under .ci/engines/with", variable)
	}
	return value
}

// A Clock stands still, so that a slow engine lets nothing expire.
type Clock struct{ ahead atomic.Int64 }

var epoch = time.Now()

// Now is the time.
func (c *Clock) Now() time.Time { return epoch.Add(time.Duration(c.ahead.Load())) }

// Advance lets d pass.
func (c *Clock) Advance(d time.Duration) { c.ahead.Add(int64(d)) }

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Create makes a sandbox that goes with the test.
func Create(t testing.TB, provider sandbox.Provider, spec sandbox.Spec) sandbox.Sandbox {
	t.Helper()
	sb, err := provider.Create(t.Context(), spec)
	Must(t, err)
	t.Cleanup(func() { Must(t, sandbox.Discard(context.WithoutCancel(t.Context()), provider, sb.ID())) })
	return sb
}

// Sh runs a script that must succeed, and returns its output.
func Sh(t testing.TB, sb sandbox.Sandbox, script string) string {
	t.Helper()
	result, err := sandbox.Run(t.Context(), sb, sandbox.Command{Script: script})
	if err != nil || result.ExitCode != 0 {
		t.Fatalf("%s: exit %d, %v: %s", script, result.ExitCode, err, result.Stderr)
	}
	return string(result.Stdout)
}

// Run runs a program of this host that must succeed, and returns its output.
func Run(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v: %s", args, err, &stderr)
	}
	return string(out)
}

// WantError checks an error's class and some of its words.
func WantError(t testing.TB, err, class error, saying string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), saying) {
		t.Errorf("got %v, want %v saying %q", err, class, saying)
	}
}

// Beside times an empty command in a sandbox, in turn with another way to run one, and
// reports the medians.
func Beside(b *testing.B, sb sandbox.Sandbox, other ...string) {
	var ours, theirs []time.Duration
	for b.Loop() {
		began := time.Now()
		_, err := sandbox.Run(b.Context(), sb, sandbox.Command{Args: []string{"true"}})
		between := time.Now()
		Must(b, err)
		Run(b, other...)
		ours, theirs = append(ours, between.Sub(began)), append(theirs, time.Since(between))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(ours), "ms")
	b.ReportMetric(median(theirs), "ms-"+other[0])
	b.ReportMetric(median(ours)/median(theirs), "ratio")
}

// EndsByItself checks a provider whose clock stands still, so that only the container's
// own watchdog can end it. Its Grace must be a few seconds.
func EndsByItself(t *testing.T, provider sandbox.Provider, grace time.Duration) error {
	sb := Create(t, provider, sandbox.Spec{TTL: time.Second})
	Sh(t, sb, fmt.Sprint("sleep ", 2*(grace+time.Second).Seconds())) // In use, it outlasts both.
	remote, _ := sb.(sandbox.Remote)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	var ended error
	remote.Watch(ctx, func(problem error) {
		ended = problem
		stop()
	})
	return ended
}

// RunWith is Run with no environment but env.
func RunWith(t testing.TB, env []string, args ...string) string {
	t.Helper()
	program, err := exec.LookPath(args[0])
	if err != nil {
		t.Skipf("%s is not installed", args[0])
	}
	return Run(t, slices.Concat([]string{"env", "-i"}, env, []string{program}, args[1:])...)
}

// Write makes a file that can also be run, and returns its path.
func Write(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	syscall.ForkLock.RLock() // A child that another test forks meanwhile would keep it busy.
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Echoes checks that a command's streams get through in both directions, with the end of its input.
func Echoes(t testing.TB, sb sandbox.Sandbox) {
	t.Helper()
	text := strings.Repeat("there and back\n", 20_000)
	result, err := sandbox.Run(t.Context(), sb, sandbox.Command{Args: []string{"cat"}, Stdin: strings.NewReader(text)})
	if err != nil || string(result.Stdout) != text {
		t.Errorf("%d of %d bytes came back: %v", len(result.Stdout), len(text), err)
	}
}
