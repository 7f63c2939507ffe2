// Package providertest is the conformance suite for [sandbox.Provider].
// A provider's sandboxes need sh and the usual POSIX utilities to pass it.
package providertest

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
)

// A Backend is one empty installation of the provider under test.
type Backend struct {
	// Open returns a new provider on this installation, as another process would
	// make it. It must be allowed to run commands.
	Open func() sandbox.Provider
	// Advance lets d pass on the clock that TTLs are measured on.
	Advance func(d time.Duration)
}

// Run checks a provider against the contract. Each case gets a backend of its
// own, and the cases run in parallel.
func Run(t *testing.T, newBackend func(t *testing.T) Backend) {
	for _, group := range []map[string]func(suite){providerCases, fileCases, commandCases, treeCases} {
		for name, check := range group {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				backend := newBackend(t)
				s := suite{T: t, ctx: t.Context(), backend: backend, provider: backend.Open()}
				s.sb = s.create(sandbox.Spec{TTL: ttl})
				check(s)
			})
		}
	}
}

// ttl is short, since a backend on a real clock has to wait for it.
const ttl = 20 * time.Second

// suite is one case's provider and first sandbox.
type suite struct {
	*testing.T
	ctx      context.Context
	backend  Backend
	provider sandbox.Provider
	sb       sandbox.Sandbox
}

func (s suite) create(spec sandbox.Spec) sandbox.Sandbox {
	s.Helper()
	sb, err := s.provider.Create(s.ctx, spec)
	s.must(err)
	s.Cleanup(func() {
		s.must(sandbox.Discard(context.WithoutCancel(s.ctx), s.provider, sb.ID()))
	})
	return sb
}

func (s suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s suite) wantErr(what string, err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Errorf("%s: got error %v, want %v", what, err, want)
	}
}

func (s suite) write(path, content string) error {
	return s.sb.WriteFile(s.ctx, path, strings.NewReader(content), sandbox.WriteOptions{})
}

func (s suite) readErr(path string) error {
	_, err := sandbox.ReadFile(s.ctx, s.sb, path)
	return err
}

func (s suite) wantFile(path, want string) {
	s.Helper()
	if got, err := sandbox.ReadFile(s.ctx, s.sb, path); err != nil || string(got) != want {
		s.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

// sh runs a script that must succeed, and returns its output.
func (s suite) sh(script string) string {
	s.Helper()
	result, err := sandbox.Run(s.ctx, s.sb, sandbox.Command{Args: []string{"sh", "-c", script}})
	if err != nil || result.ExitCode != 0 {
		s.Fatalf("%s: exit %d, %v: %s", script, result.ExitCode, err, result.Stderr)
	}
	return string(result.Stdout)
}
