package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

// mustered returns the sight of a launch, and a function that tells its roster of an event as a hook would.
func mustered(t *testing.T, def *definition) (Sight, func(event string, p payload)) {
	sight := Sight{Title: "Ready", PID: os.Getpid(), Dir: t.TempDir()}
	t.Setenv(meterVariable, filepath.Join(sight.scratch(), "meter.json"))
	return sight, func(event string, p payload) { hook{def, event, def.events[event]}.muster(p) }
}

func TestCodexIsBusyWhileAnyThreadIs(t *testing.T) {
	const started, done = `{"payload":{"type":"task_started"}}` + "\n", `{"payload":{"type":"task_complete"}}` + "\n"
	sight, tell := mustered(t, &codex)
	parent := payload{Session: "s", Transcript: filepath.Join(sight.Dir, "parent")}
	child := payload{Session: "s", Subagent: "../child", Transcript: filepath.Join(sight.Dir, "child")}
	want := func(activity Activity, when string) {
		t.Helper()
		if got := Observe("codex", sight); got != activity {
			t.Errorf("it is %v %s, want %v", got, when, activity)
		}
	}
	put(t, parent.Transcript, done+started)
	put(t, child.Transcript, started+`{"text":"\"payload\":{\"type\":\"task_complete\""}`)
	tell("UserPromptSubmit", parent)
	want(Busy, "with another thread on view")
	tell("SubagentStart", child)
	tell("Stop", parent)
	want(Busy, "with only a subagent left")
	tell("SubagentStop", child)
	want(Idle, "once that has stopped")
	tell("PreToolUse", child)
	want(Busy, "once a hook has sent it back to work")
	put(t, child.Transcript, started+done)
	want(Idle, "once it has failed, with no hook")
	must(t, os.Remove(child.Transcript))
	want(Idle, "with no transcript to tell by")
}

func TestOnlyASubagentOutlivesClaudesPrompt(t *testing.T) {
	sight, tell := mustered(t, &claude)
	for _, c := range []struct {
		tasks string
		want  bool
	}{
		{`[{"id":"a","type":"subagent","status":"running"}]`, true},
		{`[{"id":"b","type":"shell","status":"running"}]`, false},
	} {
		p, err := decode[payload]([]byte(`{"background_tasks":` + c.tasks + `}`))
		must(t, err)
		if tell("Stop", p); HasThreads("claude", sight) != c.want {
			t.Errorf("having threads should be %v after %s", c.want, c.tasks)
		}
	}
}

func TestAKimiSubagentKeepsTheTurnUntilItsParentCanGoOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const began = `{"type":"turn.prompt"}` + "\n"
		ended := func(ago time.Duration) string {
			return fmt.Sprintf(`{"type":"turn.ended","time":%d}`+"\n{}\n", time.Now().Add(-ago).UnixMilli())
		}
		for end, want := range map[string]bool{
			"{}": false, began: false, began + ended(0): false, began + ended(time.Minute): true, ended(time.Minute) + began: false,
		} {
			if kimiThreadEnded([]byte(end)) != want {
				t.Errorf("having ended should be %v after:\n%s", want, end)
			}
		}
	})
}
