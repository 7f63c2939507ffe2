package launch

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

var (
	writer = ledger.Agent{Name: "ann", Mode: workspace.ReadWrite, Session: "yesterday"}
	reader = ledger.Agent{Name: "bob", Mode: workspace.ReadOnly}
)

// fakeKeepers starts no process, and notes what it is asked.
type fakeKeepers struct {
	Keepers
	noGate   error
	probes   int
	launched []keeper.Options
}

func (f *fakeKeepers) Probe() error {
	f.probes++
	return f.noGate
}

func (f *fakeKeepers) Launch(opts keeper.Options) (Keeper, error) {
	f.launched = append(f.launched, opts)
	return nil, nil
}

// A shop is the launcher of one sandbox, in a state folder of its own.
type shop struct {
	*Launcher
	t       *testing.T
	opts    Options
	keepers *fakeKeepers
	ledger  *ledger.Ledger
}

// newShop takes the text of config.toml.
func newShop(t *testing.T, settings string) *shop {
	// The name of t.TempDir would be too long for a socket.
	home, err := os.MkdirTemp("", "launch")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	s := &shop{t: t, keepers: &fakeKeepers{}}
	installed := filepath.Join(t.TempDir(), "baton")
	s.opts = Options{Paths: config.PathsIn(home), Executable: installed, Log: slog.New(slog.DiscardHandler), Keepers: s.keepers}
	must(t, s.opts.Paths.MakeDirs())
	must(t, os.WriteFile(s.opts.Paths.ConfigFile, []byte(settings), 0o600))
	s.install("the first version")

	s.ledger, err = ledger.Open(ledger.File(s.opts.Paths))
	must(t, err)
	must(t, s.ledger.SaveSandbox(ledger.Sandbox{Name: "shop"}))
	s.Launcher = NewHost(s.opts).For("shop", journal.New("shop", s.ledger, s.opts.Log, &journal.Signal{}))
	t.Cleanup(func() {
		s.CloseSockets()
		s.host.Guests().Close()
		must(t, s.ledger.Close())
	})
	return s
}

// install replaces the installed binary, as a package manager does.
func (s *shop) install(content string) {
	must(s.t, os.RemoveAll(s.opts.Executable))
	must(s.t, os.WriteFile(s.opts.Executable, []byte(content), 0o755))
}

// request returns the operator's request to run true in a new sandbox. No container is made, since a plan needs none.
func (s *shop) request(setup backend.Setup) Request {
	root, err := filepath.EvalSymlinks(s.t.TempDir())
	must(s.t, err)
	r := Request{
		Sandbox: ledger.Sandbox{Name: "shop", Setup: setup, Kind: control.SandboxInPlace, Root: root, TTL: time.Hour, HostCommands: true},
		Command: sandbox.Command{Args: []string{"true"}, Env: []string{
			"PATH=/usr/bin:/bin", "HOME=/home/operator", "TZ=UTC", "SECRET=1", "WANTED=1", "OLDPWD=/elsewhere",
			"BATON_HOME=relative", "BATON_KEEPER=outer", "BATON_AGENT=other",
		}},
	}
	if !setup.Can().Remote {
		provisioner := provision.Provisioner{Paths: s.opts.Paths}
		r.Sandbox.ProviderID, err = provisioner.Revive(s.t.Context(), r.Sandbox)
		must(s.t, err)
		r.Handle, err = provisioner.Connect(s.t.Context(), r.Sandbox)
		must(s.t, err)
	}
	return r
}

func (s *shop) plan(r Request) Plan {
	s.t.Helper()
	plan, err := s.Plan(s.t.Context(), r)
	must(s.t, err)
	return plan
}

func (s *shop) refuses(r Request, text string) {
	s.t.Helper()
	if _, err := s.Plan(s.t.Context(), r); err == nil || !strings.Contains(err.Error(), text) {
		s.t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// expectEnv checks the last entry for each name. An entry of want that has no value must be missing.
func expectEnv(t *testing.T, env []string, want ...string) {
	t.Helper()
	values := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	for _, entry := range want {
		name, value, wanted := strings.Cut(entry, "=")
		got, set := values[name]
		equal(t, name+" is set", set, wanted)
		equal(t, name, got, value)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
