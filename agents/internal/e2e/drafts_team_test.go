package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const draftingTeam = `[sandbox]
name = "api"
[agents.coder]
draft = true
profile = "fake"
check = "test ! -e broken"
[agents.tester]
draft = true
[agents.writer]
draft = true
land = "review"
[agents.planner]
`

// withDraftingTeam has coder's profile run a script, with its prompt as $1.
func withDraftingTeam(t *testing.T, coder string, steps ...string) *user {
	u := newUser(t)
	u.settings(fmt.Sprintf("[profiles.fake]\nheadless = ['sh', '-c', %q, 'fake', '{task}']", coder))
	u.write("baton.toml", draftingTeam+"[steps.code]\nagent = 'coder'\n"+strings.Join(steps, ""))
	u.start("", "up", "--trust", consent).exits(0, "a shell runs: test ! -e broken", "Attached tester, read_write, with a draft")
	return u
}

// meet is a script that goes on only while another, which meets it, runs too.
func meet(me, other string) string {
	return "touch $TMPDIR/" + me + "; " + untilFile("$TMPDIR/"+other) + "; "
}

func TestDraftingStepsRunSideBySideAndLandBeforeTheNext(t *testing.T) {
	u := withDraftingTeam(t, meet("code", "test")+`case $1 in *"not landed"*) rm broken;; *) touch code broken;; esac`,
		teamStep("test", "tester", meet("test", "code")+"touch test"), teamStep("more", "tester", "touch more", "test"),
		teamStep("docs", "writer", "touch docs"),
		teamStep("last", "planner", "ls code test more && test ! -e broken && test ! -e docs", "code", "more", "docs"))
	u.stepsAre(u.start("", "run", "task", "--json").exits(0, "docs: its work waits for your review"), "code:ok test:ok more:ok docs:ok last:ok")
	again := u.start("", "up")
	if again.exits(0); strings.Contains(again.stderr.String(), "Attached") {
		t.Errorf("nothing has changed, but up said:\n%s", &again.stderr)
	}

	u.write("baton.toml", "[sandbox]\nname = 'api'\n[agents.tester]\n[agents.writer]\n")
	u.start("", "up", "--trust").exits(1, "Attached tester, read_write (", "baton.toml:4: writer has work that has not landed")
}

func TestAStepWhoseWorkCannotLandStopsTheLaterOnes(t *testing.T) {
	u := withDraftingTeam(t, "echo run >>$TMPDIR/runs; touch broken", teamStep("last", "planner", "touch ran", "code"))
	said := u.stepsAre(u.start("", "run", "task", "--json").exits(1, "the step code failed"), "code:failed last:skipped")
	u.contains(said["code"], "its work has not landed", "test ! -e broken")
	if runs := u.ok("file", "get", "api", "/tmp/runs"); runs != "run\nrun\nrun\n" {
		t.Errorf("want the task and two more tries, got %q", runs)
	}
	u.story("1 coder: ", "2 coder: ", "3 coder: ")
}

func TestATeamInAContainerIsToldToFork(t *testing.T) {
	u := newUser(t)
	for _, provider := range []string{"docker", "kube"} {
		u.write("baton.toml", fmt.Sprintf("[sandbox]\nprovider = %q\n[agents.coder]\ndraft = true", provider))
		u.start("", "config", "check", "baton.toml").exits(1, "baton.toml:3: agent coder: a "+provider+" sandbox cannot have drafts", "baton fork")
	}
}
