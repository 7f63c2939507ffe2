package profile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

func TestConfigNamesTheBuiltInProfiles(t *testing.T) {
	if got, want := config.ProfileNames(), Names(nil); !slices.Equal(got, want) {
		t.Errorf("config.ProfileNames is %q, and the definitions are %q", got, want)
	}
}

// addMadeUp adds an agent CLI as a new file would, until the test ends.
func addMadeUp(t *testing.T) {
	before := builtIn
	t.Cleanup(func() { builtIn = before })
	builtIn = append(slices.Clip(builtIn), &definition{
		name: "madeup", title: "Made Up", program: "madeup-cli", install: "get madeup",
		prepare: func(s *start) error {
			s.add("--on-prompt", s.hookLine("begin", nil))
			return nil
		},
		events:   map[string]event{"begin": {kind: control.SignalStart}, "finish": {kind: control.SignalEnd}},
		noAnswer: "(nothing)", reading: []string{"look_*"}, shell: []string{"run"},
		traces:  environ.Traces{Session: []string{"MADEUP_RUN"}},
		observe: func(Sight) Activity { return Asking },
	})
}

func TestANewProfileIsListedAndDescribed(t *testing.T) {
	addMadeUp(t)
	if _, err := Find("unknown", nil); err == nil || !strings.Contains(err.Error(), "madeup") {
		t.Errorf("the advice on an unknown profile is %v", err)
	}
	bin := t.TempDir()
	env := []string{"PATH=" + bin}
	want := control.Profile{
		Name: "madeup", Base: "madeup", Title: "Made Up", Problem: "madeup-cli is not installed, or not in PATH: get it with `get madeup`",
	}
	if got, err := Describe(config.Settings{}, "MadeUp", env); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	want = control.Profile{Name: "mine", Base: "madeup", Path: filepath.Join(bin, "madeup-cli")}
	put(t, want.Path, "#!/bin/sh")
	settings := config.Settings{Profiles: map[string]config.Profile{"mine": {Base: "madeup"}}}
	if got, err := Describe(settings, "mine", env); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := PaneEnv([]string{"MADEUP_RUN=1", "MADEUP_KEY=k"}); !slices.Equal(got, []string{"MADEUP_KEY=k"}) {
		t.Errorf("a pane that it opens gets %q", got)
	}
	if !Base("madeup").IsCLI() || Observe("madeup", Sight{}) != Asking {
		t.Error("the supervisor would not watch it as an agent CLI")
	}
}

func TestANewProfileIsLaunchedWithItsHooks(t *testing.T) {
	addMadeUp(t)
	dir := t.TempDir()
	put(t, dir+"/madeup-cli", `#!/bin/sh
{ echo "$@"; cat; } >"$0.saw"`)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	p, err := Find("madeup", nil)
	must(t, err)
	put(t, dir+"/launch", string(encode(Launch{Profile: p, Task: "the task", Dir: dir})))
	must(t, Main([]string{dir + "/launch"}))
	holds(t, dir+"/madeup-cli.saw", "--on-prompt exec '", "'__hook' 'madeup' 'begin'\nthe task")

	def := definitionOf("madeup")
	end := hook{def: def, event: def.events["finish"]}
	if got := end.signal(payload{Response: "(nothing)"}); got.Kind != control.SignalEnd || got.Outcome != control.OutcomeFailed {
		t.Errorf("a turn with no answer ends with %+v", got)
	}
	reader := control.Standing{Agent: control.Agent{Mode: workspace.ReadOnly}}
	if !def.allows(reader, "look_around") || def.allows(reader, "run") {
		t.Error("a read-only agent does not have exactly the reading tools")
	}
}

func TestAPlainProfileStaysPlainWhenItsNameBecomesABuiltInOnes(t *testing.T) {
	for _, c := range []struct {
		name string
		own  config.Profile
		want Base
	}{
		{"qwen", config.Profile{Command: []string{"qwen"}, Headless: []string{"qwen", "-p", TaskWord}}, ""},
		{"Pi", config.Profile{Headless: []string{"pi", "-p", TaskWord}}, ""},
		{"kimi", config.Profile{Base: "claude"}, "claude"},
		{"kimi", config.Profile{Base: "kimi", Command: []string{"/opt/kimi"}}, "kimi"},
		{"copilot", config.Profile{Args: []string{"--yolo"}}, "copilot"},
		{"claude", config.Profile{Command: []string{"/opt/claude"}}, "claude"},
	} {
		if p, err := Find(c.name, map[string]config.Profile{c.name: c.own}); err != nil || p.Base != c.want {
			t.Errorf("%s with %+v has the base %q, want %q: %v", c.name, c.own, p.Base, c.want, err)
		}
	}
}

func TestMakingWayForOpencodeStaysInsideAndReplacesNothing(t *testing.T) {
	bare, own, linked, outside := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	put(t, own+"/.opencode/.gitignore", "their own")
	must(t, os.Symlink(outside, linked+"/.opencode"))
	for _, dir := range []string{bare, own, linked} {
		MakeWay(Profile{Base: "opencode"}, dir)
	}
	holds(t, own+"/.opencode/.gitignore", "their own")
	if exists(bare+"/.opencode") || exists(outside+"/.gitignore") {
		t.Error("it wrote where opencode would not")
	}
}
