package config_test

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/baton/baton/config"
)

const team = `[sandbox]
dir = "."
[agents.reviewer]
mode = "read_only"
profile = "codex"
[agents.coder]
gate = false
[services.dev]
command = ["HOME/bin/dev"]
[steps.test]
agent = "coder"
command = ["make"]
timeout = "90s"
[steps.review]
agent = "reviewer"
after = ["test"]
prompt = """
Review it.
Be brief."""
[agents.tester]
draft = true
land = "review"
check = "make test"
check_timeout = "2m"
`

func loadTeam(t *testing.T, dir, content string) (config.Team, error) {
	t.Helper()
	path := filepath.Join(dir, "baton.toml")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return config.LoadTeam(path)
}

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func TestTeamReadsTheSameHoweverItIsTyped(t *testing.T) {
	home, _ := filepath.EvalSymlinks(t.TempDir())
	t.Setenv("HOME", home)
	dir, plain := filepath.Join(home, "my app"), strings.ReplaceAll(team, "HOME", home)
	want := config.Team{
		Path:    filepath.Join(dir, "baton.toml"),
		Sandbox: config.TeamSandbox{Name: "my-app", Dir: dir, Line: 1},
		Agents: []config.TeamAgent{
			{Name: "reviewer", Profile: "codex", ReadOnly: true, Gate: true, Line: 3}, {Name: "coder", Line: 6},
			{Name: "tester", Gate: true, Draft: true, Review: true, Check: "make test", CheckTimeout: 2 * time.Minute, Line: 20},
		},
		Services: []config.TeamService{{Name: "dev", Command: []string{home + "/bin/dev"}, Line: 8}},
		Steps: []config.TeamStep{
			{Name: "test", Agent: "coder", Pane: "step-test", Command: []string{"make"}, Timeout: 90 * time.Second, Line: 10},
			{Name: "review", Agent: "reviewer", Pane: "step-review", Prompt: "Review it.\nBe brief.", After: []string{"test"}, Line: 14},
		},
	}
	digests := map[string]bool{}
	for name, content := range map[string]string{
		"plain": plain, "BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "UTF-16": asUTF16(plain),
		"tilde": strings.NewReplacer("HOME", "~", `"."`, `"~/my app/"`).Replace(team),
		"loose": strings.NewReplacer("read_only", "Read-Only ", "mode", "Mode", "90s", "1m 30s",
			`land = "review"`, `Land = " Review"`, "check_timeout", "Check-Timeout", "make test", "make test\\n").Replace(plain),
	} {
		got, err := loadTeam(t, dir, content)
		digests[got.Digest], got.Digest = true, ""
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if len(digests) != 5 {
		t.Errorf("five contents have the digests %v", digests)
	}
}

func TestTeamErrorsNameTheLine(t *testing.T) {
	for _, c := range []struct{ old, typed, want string }{
		{"[sandbox]", "version = 2\n[future]", ":1: version is 2"},
		{`"."`, `"missing"`, ":2: there is no folder"},
		{`dir = "."`, `name = "a b"`, `:2: "a b" cannot be a name`},
		{`"read_only"`, `"reader"`, `:4: mode is "reader"`},
		{`mode = "`, "mode =\u00a0\"", ":4: U+00A0"},
		{`"read_only"`, "“read_only”", ":4: U+201C"},
		{`"read_only"`, `""`, `:4: mode is ""`},
		{"gate =", "gates =", `:7: unknown setting "agents.coder.gates": did you mean "gate"? If not, [agents.coder] has mode`},
		{"gate = false", "read-only = true", `:7: unknown setting "agents.coder.read-only": did you mean "mode"?`},
		{"gate = false", "Allow-Shell = true\nallow_shell = false", ":8: key allow_shell is already defined"},
		{team, "[agent.coder]", `:1: unknown setting "agent": did you mean "agents"?`},
		{"gate = false", "command = ['--fast']", ":7: the command of coder begins with a flag"},
		{"gate = false", "gate = false\nmode = 'read_only'\nallow_shell = true", ":9: a read-only agent gets a shell only"},
		{"agents.coder", "agents.operator", `:6: "operator" stands for you`},
		{"services.dev", "services.coder", ":8: the service coder has an agent's name"},
		{"services.dev", "services.step-test", ":10: the step test runs in the pane step-test"},
		{`["HOME/bin/dev"]`, "[]", ":8: the service dev has nothing to run"},
		{`agent = "coder"`, `agent = "codr"`, `:11: there is no agent "codr": did you mean "coder"? If not, use one of coder, reviewer`},
		{`agent = "coder"`, "", ":10: the step test has no agent"},
		{`["make"]`, `"make test"`, `:12: steps.test.command is the wrong kind of value: write a list`},
		{`["make"]`, `["sh", "-c", "echo {task}"]`, ":12: the task is never put into a command"},
		{`command = ["make"]`, `prompt = "go"`, ":10: the step test has no command, and coder has no profile"},
		{`timeout = "90s"`, `prompt = "go"`, ":10: the step test has both"},
		{`"90s"`, `"soon"`, `:13: timeout is "soon"`},
		{`["test"]`, `["tests"]`, `:16: review comes after "tests", and there is no such step`},
		{`timeout = "90s"`, `after = ["review"]`, ":16: these steps wait for each other in a cycle: test → review → test"},
		{"[steps.review]", "[steps.test]", ":14: "},
		{team, "[agents]\n\nx = { mode = 'no' }", `:3: mode is "no"`},
		{"draft =", "drafts =", `:21: unknown setting "agents.tester.drafts": did you mean "draft"?`},
		{"draft =", "worktree =", `:21: unknown setting "agents.tester.worktree": did you mean "draft"?`},
		{"draft = true", "draft = 'yes'", ":21: agents.tester.draft is the wrong kind of value: write true or false"},
		{"draft = true", "draft = false", ":22: land is for a draft, and tester has none"},
		{"draft = true", "draft = true\nmode = 'read_only'", ":23: tester is read-only, so its draft never lands"},
		{"draft = true", "draft = true\ngate = false", ":21: a draft is shown through the agent's gate"},
		{`land = "review"`, `land = "reviw"`, `:22: land is "reviw": did you mean "review"? If not, use auto or review`},
		{`"make test"`, `["make", "test"]`, ":23: agents.tester.check is the wrong kind of value: write text in quotes"},
		{`"make test"`, `"make\u0000"`, ":23: check holds a zero byte"},
		{`"make test"`, `" "`, ":24: tester has no check to limit"},
		{`"2m"`, `"0s"`, `:24: check_timeout is "0s"`},
		{team, "[sandbox]", ":1: the team has no agents"},
	} {
		if _, err := loadTeam(t, t.TempDir(), strings.Replace(team, c.old, c.typed, 1)); err == nil || !strings.Contains(err.Error(), "baton.toml"+c.want) {
			t.Errorf("%q gave %v, want %s", c.typed, err, c.want)
		}
	}
	if _, err := loadTeam(t, t.TempDir(), "theme = 'dark'"); !errors.Is(err, config.ErrNoTeam) {
		t.Errorf("a settings file gave %v", err)
	}
}
