package launch

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
)

const profiles = `
[profiles.plain]
command = ["true", "interactive"]
headless = ["true", "{task}"]
env = { OWN = "1" }

[profiles.hooked]
base = "claude"
command = ["true"]

[profiles.missing]
command = ["no-such-program"]
`

var container = backend.Setup{Provider: "docker"}

func TestHostProgramHasItsCallersEnvironmentAndItsOwnIdentity(t *testing.T) {
	s := newShop(t, "")
	r := s.request(backend.Host())
	expectEnv(t, s.plan(r).Spec.Env, "SECRET=1", "OLDPWD", "BATON_SANDBOX=shop", "BATON_AGENT", "BATON_PANE",
		"BATON_HOME="+s.opts.Paths.Home)

	r.Agent, r.Pane, r.Timeout, r.Umask = reader, "main", time.Minute, 0o027
	plan := s.plan(r)
	expectEnv(t, plan.Spec.Env, "BATON_AGENT=bob", "BATON_PANE=main", "TERM=xterm-256color")
	equal(t, "the folder", plan.Spec.Dir, r.Sandbox.Root)
	equal(t, "the time-out", plan.Spec.Timeout, time.Minute)
	equal(t, "the umask", plan.Spec.Umask, 0o027)
	equal(t, "read-only, contained or relayed", plan.ReadOnly || plan.Spec.Contained || plan.Spec.Relayed, false)

	r.Args = nil
	s.refuses(r, "no program is named")
}

func TestKeeperHasAGateOnlyIfAsked(t *testing.T) {
	s := newShop(t, "")
	r := s.request(backend.Host())
	plan := s.plan(r)
	_, err := s.Start(&plan, nil)
	must(t, err)
	equal(t, "a pane's keeper", s.keepers.launched[0], keeper.Options{})

	r.Gated = true
	plan, stdio := s.plan(r), &keeper.Stdio{}
	_, err = s.Start(&plan, stdio)
	must(t, err)
	equal(t, "the gate", plan.Spec.Gate, r.Sandbox.Root)
	equal(t, "its own umask", plan.Spec.OwnUmask, true)
	equal(t, "a tool's keeper", s.keepers.launched[1], keeper.Options{Stdio: stdio, Detached: true, Gated: true})
}

// A relayOrder is what a plan tells its relay.
type relayOrder struct {
	ReadOnly, EndSurvivors, InPane bool
}

// relayOf also returns the environment that the relay passes on.
func relayOf(t *testing.T, plan Plan) (order relayOrder, env []string) {
	equal(t, "relayed", plan.Spec.Relayed, true)
	must(t, json.Unmarshal([]byte(environ.Get(plan.Spec.Env, "BATON_RELAY")), &order))
	for _, entry := range plan.Spec.Env {
		if passed, is := strings.CutPrefix(entry, "BATON_PASS_"); is {
			env = append(env, passed)
		}
	}
	return order, env
}

func TestContainerGetsOnlyWhatIsLetIn(t *testing.T) {
	s := newShop(t, "[providers.docker]\nenv = ['WANT*', 'HOME', 'BATON_*']")
	r := s.request(container)
	r.Agent = writer
	_, env := relayOf(t, s.plan(r))
	expectEnv(t, env, "TZ=UTC", "WANTED=1", "LANG=C.UTF-8", "BATON_AGENT=ann", "SECRET", "PATH", "HOME", "BATON_HOME", "BATON_KEEPER")
}

func TestContainerHoldsEachAgentToItsMode(t *testing.T) {
	s := newShop(t, "")
	exempt := reader
	exempt.NoGate = true
	for name, test := range map[string]struct {
		Request
		want relayOrder
	}{
		"the operator's pane":   {Request{Pane: "main"}, relayOrder{InPane: true}},
		"a writer":              {Request{Agent: writer}, relayOrder{EndSurvivors: true}},
		"a reader":              {Request{Agent: reader}, relayOrder{EndSurvivors: true, ReadOnly: true}},
		"a reader with no gate": {Request{Agent: exempt}, relayOrder{EndSurvivors: true}},
	} {
		r := s.request(container)
		r.Agent, r.Pane = test.Agent, test.Pane
		plan := s.plan(r)
		order, _ := relayOf(t, plan)
		equal(t, name, order, test.want)
		equal(t, name+" never writes", plan.ReadOnly, test.want.ReadOnly)
	}
}

func TestContainerRunsItsOwnShellAndPlainProfiles(t *testing.T) {
	s := newShop(t, profiles)
	r := s.request(container)
	r.Args = []string{ImageShell, "-l"}
	args := s.plan(r).Spec.Args
	equal(t, "the shell", strings.Join(args[:4], " "), s.opts.Executable+" "+wire.RelayArg+" sh -c")
	equal(t, "its argument", args[len(args)-1], "-l")

	r.Args, r.Agent, r.Profile, r.Task = nil, writer, "plain", "fix it"
	plan := s.plan(r)
	equal(t, "the command", strings.Join(plan.Spec.Args[2:], ","), "true,fix it")
	_, env := relayOf(t, plan)
	expectEnv(t, env, "OWN=1")

	r.Profile = "hooked"
	s.refuses(r, "needs baton inside the sandbox")
}

// started starts a profile, and returns its plan and the launch that its keeper's program will read.
func (s *shop) started(r Request) (plan Plan, launch profile.Launch) {
	plan = s.plan(r)
	_, err := s.Start(&plan, nil)
	must(s.t, err)
	file := filepath.Base(plan.Spec.Args[len(plan.Spec.Args)-1])
	must(s.t, json.Unmarshal([]byte(contentOf(s.t, filepath.Join(s.AgentDir(r.Agent.Name), file))), &launch))
	return plan, launch
}

func TestProfileStartsThroughTheKeptBinary(t *testing.T) {
	s := newShop(t, profiles)
	r := s.request(backend.Host())
	r.Args, r.Agent, r.Profile = nil, writer, "hooked"
	plan, launch := s.started(r)
	equal(t, "the command", strings.Join(plan.Spec.Args[:2], " "), s.host.keptBinary()+" "+wire.AgentArg)
	equal(t, "the launch's folder", filepath.Dir(plan.Spec.Args[2]), s.AgentDir("ann"))
	equal(t, "the base", plan.Base, "claude")
	equal(t, "who it is", launch.Sandbox+" "+launch.Agent+" "+string(launch.Mode), "shop ann read_write")

	r.Profile = "missing"
	s.refuses(r, "no-such-program")
}

func TestOnlyAResumedPaneGoesOnWithItsConversation(t *testing.T) {
	s := newShop(t, profiles)
	r := s.request(backend.Host())
	r.Args, r.Agent, r.Profile = nil, writer, "hooked"
	_, launch := s.started(r)
	equal(t, "a new pane", launch.Session, "")
	r.Resume = true
	_, launch = s.started(r)
	equal(t, "a resumed pane", launch.Session, "yesterday")
	r.Task = "fix it"
	_, launch = s.started(r)
	equal(t, "a resumed task", launch.Session, "")
	equal(t, "the task", launch.Task, "fix it")
}

func TestGuestsEnvironmentNeverReachesTheCommandThatNotifies(t *testing.T) {
	s := newShop(t, "")
	r := s.request(container)
	s.plan(r)
	r.FromGuest, r.Env = true, []string{"PATH=/workspace"}
	s.plan(r)
	expectEnv(t, s.LastEnv(), "PATH=/usr/bin:/bin")
}

func TestGateIsProbedOnce(t *testing.T) {
	s := newShop(t, "")
	s.keepers.noGate = errors.New("no namespaces")
	for range 2 {
		abilities, err := s.host.Abilities(nil)
		must(t, err)
		equal(t, "the enforcement", abilities.Enforcement, control.Cooperative)
		equal(t, "the reason", abilities.Reason, "no namespaces")
	}
	equal(t, "probes", s.keepers.probes, 1)
}

func TestLaunchThatARemovalOvertakesLeavesNothing(t *testing.T) {
	s := newShop(t, profiles)
	r := s.request(backend.Host())
	r.Args, r.Agent, r.Profile = nil, writer, "hooked"
	s.started(r)
	overtaken := s.plan(r)
	must(t, s.journal.Remove())
	must(t, s.Delete())

	_, err := s.Start(&overtaken, nil)
	equal(t, "the start is refused", errors.Is(err, wire.NotFound), true)
	_, err = s.Listen("ann")
	equal(t, "a socket is refused", errors.Is(err, wire.NotFound), true)
	equal(t, "the agents' folder exists", exists(s.AgentDir("")), false)
}
