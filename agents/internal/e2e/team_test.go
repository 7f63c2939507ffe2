package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

const (
	teamHead = `[sandbox]
name = "api"
[agents.coder]
[agents.planner]
[agents.reviewer]
mode = "read_only"
`
	devService = "[services.dev]\ncommand = ['sh', '-c', 'echo up >>started; exec sleep 999']\n"
)

func teamStep(name, agent, script string, after ...string) string {
	list, _ := json.Marshal(append([]string{}, after...))
	return fmt.Sprintf("[steps.%s]\nagent = %q\ncommand = ['sh', '-c', %q]\nafter = %s\n", name, agent, script, list)
}

func withTeam(t *testing.T, tables ...string) *user {
	t.Helper()
	u := withOwnPath(t)
	u.write("baton.toml", teamHead+strings.Join(tables, ""))
	u.ok("up", "--trust", consent)
	return u
}

// stepsAre checks the JSON of a run, and returns each step's answer and error.
func (u *user) stepsAre(out, want string) (said map[string]string) {
	u.Helper()
	var report struct {
		Steps []struct{ Name, Status, Answer, Error string }
	}
	u.must(json.Unmarshal([]byte(out), &report))
	var statuses []string
	said = map[string]string{}
	for _, step := range report.Steps {
		statuses, said[step.Name] = append(statuses, step.Name+":"+step.Status), step.Answer+step.Error
	}
	if strings.Join(statuses, " ") != want {
		u.Errorf("want %s, got %s", want, out)
	}
	return said
}

func (u *user) nothingIsUp() {
	u.Helper()
	if all := u.list(); len(all) > 0 || u.read("started") != "" {
		u.Fatalf("something was set up: %+v", all)
	}
}

func TestUpIsIdempotent(t *testing.T) {
	u := withTeam(t, "[agents.helper]\ncommand = ['cat']\ngate = false\n", devService)
	u.awaitFile("started", "up\n")
	before, log := u.show(), u.ok("log", "api")
	if len(before.Panes) != 2 || len(before.Agents) != 4 || before.Agents[2].Mode != "read_only" || before.Agents[3].Enforcement != control.Cooperative {
		t.Fatalf("got %+v", before)
	}
	again := u.start("", "up")
	if again.exits(0); strings.Count(again.stderr.String(), "\n") != 1 || u.ok("log", "api") != log {
		t.Errorf("the second up changed something:\n%s%s", &again.stderr, u.ok("log", "api"))
	}
	u.ok("stop", "api")
	u.start("", "up").exits(0, "Resumed api", "Started the service dev", "Started helper")
	u.awaitFile("started", "up\nup\n")
}

func TestTeamFileRunsNothingUntilTrusted(t *testing.T) {
	u := withOwnPath(t)
	content := teamHead + devService + teamStep("code", "coder", "touch coded")
	u.write("baton.toml", content)
	u.start("y\n", "up", consent).exits(1, "not trusted yet", "outside the lock, runs: sh -c 'echo up >>started; exec sleep 999'", "baton up --trust")
	u.start("", "run", "task").exits(1, "trust the file first")
	u.start("", "up", "--trust").exits(1, "no isolation", consent)
	u.terminal(100, 24, "up", consent).sees("touch coded", "Trust this file? [y/N]").press(enter).exits(1)
	u.nothingIsUp()
	u.terminal(100, 24, "up", consent).sees("[y/N]").press("y", enter).exits(0)
	u.awaitFile("started", "up\n")

	u.write("copy.toml", content)
	u.start("", "run", "--file", "copy.toml", "task").exits(1, "not trusted yet", "baton up copy.toml")
	u.ok("rm", "api", "--force")
	u.start("", "run", "task").exits(1, "baton up "+consent)

	store := filepath.Join(u.paths.StateDir, "trust.json")
	u.must(os.WriteFile(store, []byte(`{"version":2}`), 0o600))
	u.start("", "up", "--trust", consent).exits(1, "newer baton")
	u.must(os.WriteFile(store, []byte(`{"vers`), 0o600))
	u.start("", "up", "--trust", consent).exits(1, "is damaged")
}

func TestAgentCannotGetItsEditRun(t *testing.T) {
	u := withTeam(t, teamStep("code", "coder", "true"))
	u.write("extra", devService)
	u.start("", "turn", "api", "coder", "--", "sh", "-c", "cat extra >>baton.toml; baton up --trust "+consent).exits(1, "this runs as agent coder")
	u.start("", "up").exits(1, "has changed since you trusted it")
	u.start("", "run", "task").exits(1, "has changed since you trusted it")
	if panes := u.show().Panes; len(panes) > 0 {
		t.Errorf("it runs %+v", panes)
	}
}

func TestBadTeamChangesNothing(t *testing.T) {
	u := withOwnPath(t)
	u.start("", "up").exits(1, "there is no team file baton.toml")
	for tables, want := range map[string]string{
		teamStep("a", "coder", "true", "b") + teamStep("b", "coder", "true", "a"): "baton.toml:16: these steps wait for each other",
		teamStep("a", "nobody", "true"):                                           `baton.toml:10: there is no agent "nobody"`,
		"[agents.x]\nprofile = 'Codex'":                                           "baton.toml:9: agent x: codex is not installed, or not in PATH: get it with `npm install",
		"[agents.x]\nprofile = 'clod'":                                            `baton.toml:9: agent x: there is no profile "clod"`,
		"[services.x]\ncommand = ['npm run dev']":                                 `baton.toml:9: service x: there is no program "npm run dev": give each word`,
	} {
		u.write("baton.toml", teamHead+devService+tables)
		u.start("", "up", "--trust", consent).exits(1, want)
	}
	u.nothingIsUp()

	u.ok("new", "api", t.TempDir(), consent)
	u.write("baton.toml", teamHead+devService)
	u.start("", "up", "--trust").exits(1, "baton.toml:1: the sandbox api already exists")
}

func TestRunPassesTheTaskAndTheAnswers(t *testing.T) {
	u := withOwnPath(t)
	u.installs("fake", `printf '%s' "$2" >prompted; echo "$1 plan"`)
	u.settings("[profiles.fake]\nheadless = ['fake', 'my', '{task}']")
	u.write("baton.toml", teamHead+"[agents.thinker]\nprofile = 'fake'\n[steps.plan]\nagent = 'thinker'\nprompt = 'Plan it.'\n"+
		teamStep("code", "coder", `printf '%s' "$BATON_TASK" >task; printf '%s' "$BATON_INPUT" >input; seq 300`, "plan"))
	u.ok("up", "--trust", consent)

	const task = `fix $(touch injected); "it's" {task}`
	for range 2 { // The second run's answers have nothing of the first.
		u.contains(u.start("", "run", task).exits(0, "✓ plan", "✓ code"), "== plan (thinker): ok\nmy plan\n== code (coder): ok\n1\n2\n", "\n300\n")
		u.holds("task", task)
		u.holds("prompted", task+"\n\nPlan it.")
		u.holds("input", task+"\n\nFrom plan:\nmy plan")
	}
	if _, err := os.Stat(filepath.Join(u.project, "injected")); err == nil {
		t.Error("the task went through a shell")
	}
}

func TestRunTakesTurnsAndReadsSideBySide(t *testing.T) {
	const write = "echo in >>order; while [ ! -e go ]; do sleep 0.02; done; echo out >>order; echo wrote"
	u := withTeam(t, teamStep("a", "coder", write), teamStep("b", "planner", write),
		teamStep("c", "reviewer", "echo reading; "+untilFile("go")), teamStep("d", "reviewer", "echo reading; "+untilFile("go")))
	run := u.start("", "run", "task", "--json")
	u.await("all four steps", func(sb control.Sandbox) bool { return len(sb.Panes) == 4 && sb.Turn != nil && len(sb.Queue) == 1 })
	u.paneShows("step-c", "reading")
	u.paneShows("step-d", "reading")
	u.start("", "run", "task").exits(1, "of another run is still going")
	u.write("go", "")
	if said := u.stepsAre(run.exits(0, "waits for the turn"), "a:ok b:ok c:ok d:ok"); said["a"] != "wrote" || said["b"] != "wrote" {
		t.Errorf("the answers are %q", said)
	}
	u.holds("order", "in\nout\nin\nout\n")
}

func TestAnswerKeepsLongLinesWhole(t *testing.T) {
	line := strings.TrimSpace(strings.Repeat("src/a.go ", 50))
	u := withTeam(t, teamStep("a", "coder", "echo "+line))
	if said := u.stepsAre(u.ok("run", "task", "--json"), "a:ok"); said["a"] != line {
		t.Errorf("the answer is %q", said["a"])
	}
}

func TestFailedStepStopsItsDependents(t *testing.T) {
	u := withTeam(t, teamStep("a", "coder", "printf broken; exit 3"), teamStep("b", "coder", "touch b", "a"), teamStep("c", "coder", "touch c", "b"),
		teamStep("d", "planner", "true"), teamStep("slow", "reviewer", "sleep 999")+"timeout = '100ms'\n")
	said := u.stepsAre(u.start("", "run", "task", "--json").exits(1, "the step a failed: exit 3"), "a:failed b:skipped c:skipped d:ok slow:failed")
	u.contains(said["a"], "broken")
	u.contains(said["slow"], "100ms")
	if left, _ := filepath.Glob(filepath.Join(u.project, "[bc]")); len(left) > 0 {
		t.Errorf("skipped steps made %q", left)
	}
}

func TestCtrlCEndsTheSteps(t *testing.T) {
	const stay = "echo begun; echo $$ >pid; exec sleep 999"
	u := withTeam(t, teamStep("a", "coder", stay), teamStep("b", "planner", stay), teamStep("c", "coder", "true", "a"))
	run := u.start("", "run", "task", "--json")
	pid := u.pidIn("pid")
	u.await("a step in line", func(sb control.Sandbox) bool { return len(sb.Queue) == 1 })
	u.must(run.Process.Signal(syscall.SIGINT))
	said := u.stepsAre(run.exits(130), "a:interrupted b:interrupted c:skipped")
	u.contains(said["a"]+said["b"], "begun")
	if sb := u.show(); alive(pid) || sb.Turn != nil || len(sb.Panes) > 0 {
		t.Errorf("something is left: %+v", sb)
	}
}

func TestRunOutlastsTheSupervisor(t *testing.T) {
	u := withTeam(t, teamStep("a", "coder", "echo $$ >pid; "+untilFile("go")), teamStep("b", "planner", "echo done >b", "a"))
	run := u.start("", "run", "task", "--json")
	u.pidIn("pid")
	u.crashSupervisor()
	u.write("go", "")
	u.stepsAre(run.exits(0), "a:ok b:ok")
	u.holds("b", "done\n")
}
