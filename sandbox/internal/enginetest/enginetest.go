// Package enginetest is what the tests of the isolated providers share.
package enginetest

import (
	"os"
	"sync/atomic"
	"testing"
	"time"
)

// The images that .ci/engines builds.
const (
	Image        = "localhost/busybox:test"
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
