package launch

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

// bubblewrap needs no bwrap program, since a plan runs nothing.
var bubblewrap = backend.Setup{Provider: "bwrap", Program: "/bin/true", Home: "/home/guest"}

// expectMount checks the last mount at a path, which is the one that shows.
func expectMount(t *testing.T, plan Plan, flag, host, at string) {
	t.Helper()
	var got string
	for i, arg := range plan.Spec.Args {
		if (arg == "--bind" || arg == "--ro-bind") && plan.Spec.Args[i+2] == at {
			got = arg + " " + plan.Spec.Args[i+1]
		}
	}
	equal(t, "the mount at "+at, got, flag+" "+host)
}

func TestGuestHasAViewOfItsOwn(t *testing.T) {
	docs, cache := t.TempDir(), t.TempDir()
	s := newShop(t, fmt.Sprintf("[providers.bwrap]\nenv = ['WANTED']\nread = [%q]\nwrite = [%q]", docs, cache))
	r := s.request(bubblewrap)
	r.Agent = writer
	plan := s.plan(r)
	expectEnv(t, plan.Spec.Env, "WANTED=1", "SECRET", "BATON_KEEPER", "BATON_AGENT=ann",
		"HOME=/home/guest", "BATON_HOME="+wire.GuestHome, "PATH="+path.Dir(guestBaton)+":/usr/bin:/bin")
	equal(t, "contained", plan.Spec.Contained, true)
	equal(t, "relayed", plan.Spec.Relayed, false)

	sockets, err := s.Listen("ann")
	must(t, err)
	expectMount(t, plan, "--bind", r.Sandbox.Root, sandbox.WorkspaceDir)
	expectMount(t, plan, "--ro-bind", sockets, config.PathsIn(wire.GuestHome).SocketDir())
	expectMount(t, plan, "--ro-bind", filepath.Dir(s.host.keptBinary()), path.Dir(guestBaton))
	expectMount(t, plan, "--bind", s.AgentDir("ann"), wire.GuestAgentDir)
	expectMount(t, plan, "--bind", s.AgentDir(".home-ann"), "/home/guest")
	expectMount(t, plan, "--ro-bind", docs, docs)
	expectMount(t, plan, "--bind", cache, cache)

	r.Terminal = true
	_, env := relayOf(t, s.plan(r))
	expectEnv(t, env, "WANTED=1", "SECRET")
}

func TestGuestsGateBeginsClosed(t *testing.T) {
	s := newShop(t, "")
	r := s.request(bubblewrap)
	r.Agent, r.Gated = reader, true
	plan := s.plan(r)
	expectMount(t, plan, "--ro-bind", r.Sandbox.Root, sandbox.WorkspaceDir)
	equal(t, "it can never write", plan.ReadOnly, false)
}

func TestReaderWithoutAGateCannotWriteTheRepositoryEither(t *testing.T) {
	s := newShop(t, "")
	r := s.request(bubblewrap)
	elsewhere := t.TempDir()
	must(t, os.WriteFile(filepath.Join(elsewhere, "HEAD"), []byte("ref: refs/heads/main\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(r.Sandbox.Root, ".git"), []byte("gitdir: "+elsewhere+"\n"), 0o644))
	must(t, os.WriteFile(s.opts.Paths.ConfigFile, fmt.Appendf(nil, "[providers.bwrap]\nwrite = [%q]", elsewhere), 0o600))

	r.Agent = writer
	expectMount(t, s.plan(r), "--bind", elsewhere, elsewhere)
	r.Agent = reader
	plan := s.plan(r)
	equal(t, "it can never write", plan.ReadOnly, true)
	expectMount(t, plan, "--ro-bind", r.Sandbox.Root, sandbox.WorkspaceDir)
	expectMount(t, plan, "--ro-bind", elsewhere, elsewhere)
}

func TestGuestsProfileHasThePathsOfTheInside(t *testing.T) {
	hidden := filepath.Join(t.TempDir(), "agent")
	must(t, os.WriteFile(hidden, nil, 0o755))
	s := newShop(t, fmt.Sprintf("%s\n[profiles.hidden]\ncommand = [%q]", profiles, hidden))
	r := s.request(bubblewrap)
	r.Args, r.Agent, r.Profile = nil, writer, "plain"
	plan, launch := s.started(r)
	command := plan.Spec.Args[len(plan.Spec.Args)-3:]
	equal(t, "it runs the guest's baton", slices.Equal(command[:2], []string{guestBaton, wire.AgentArg}), true)
	equal(t, "the launch's folder", path.Dir(command[2]), wire.GuestAgentDir)
	equal(t, "isolated", launch.Isolated, true)
	expectEnv(t, plan.Spec.Env, "OWN=1")

	r.Profile = "hidden"
	s.refuses(r, "under [providers.bwrap]")
}
