package profile

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
)

// A metered CLI writes a transcript, and runs its hooks in this process.
type metered struct {
	*testing.T
	*start
	payload
}

func newMetered(t *testing.T, base Base) *metered {
	m := &metered{t, startOf(t, base, string(base)), payload{Session: "one", Transcript: filepath.Join(t.TempDir(), "one.jsonl")}}
	t.Setenv(meterVariable, m.meterFile())
	t.Setenv("BATON_HOME", t.TempDir())
	t.Setenv(keeperVariable, "")
	return m
}

func (m *metered) add(path string, lines ...string) {
	must(m.T, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(m.T, err)
	defer file.Close()
	_, err = file.WriteString(strings.Join(lines, ""))
	must(m.T, err)
}

func (m *metered) hook(name string) control.Signal {
	h := hook{m.def, name, m.def.events[name]}
	signal := h.signal(m.payload)
	h.measure(m.payload, &signal)
	return signal
}

func (m *metered) reads(name, want string) {
	m.Helper()
	if got := string(encode(m.hook(name).Usage)); got != want {
		m.Errorf("%s reads %s, want %s", name, got, want)
	}
}

func stamp(ago time.Duration) string { return time.Now().Add(-ago).Format(time.RFC3339Nano) }

func claudeLine(id, stop string, output int, ago time.Duration) string {
	const line = `{"message":{"id":%q,"stop_reason":%q,"usage":{"input_tokens":1,"cache_read_input_tokens":90,` +
		`"cache_creation_input_tokens":9,"output_tokens":%d}},"type":"assistant","timestamp":%q}` + "\n"
	return fmt.Sprintf(line, id, stop, output, stamp(ago))
}

func TestEachCallOfThisLaunchIsCountedOnce(t *testing.T) {
	m := newMetered(t, "claude")
	subagent := func(name string) string { return filepath.Join(claudeTranscript.subagents(m.payload), name+".jsonl") }
	m.add(m.Transcript, claudeLine("resumed", "end_turn", 5, -time.Hour))
	m.add(subagent("old"), claudeLine("resumed too", "end_turn", 5, -time.Hour))
	m.reads("UserPromptSubmit", "null")

	whole := claudeLine("a", "tool_use", 7, 0)
	m.add(m.Transcript, claudeLine("a", "", 1, 0), claudeLine("forked", "end_turn", 5, time.Hour), `{"type":"assistant" damaged`+"\n", whole[:40])
	m.reads("PreToolUse", `{"input_tokens":100,"output_tokens":1}`)
	m.add(m.Transcript, whole[40:])
	m.add(subagent("workflow/new"), whole, claudeLine("b", "end_turn", 2, 0))
	m.reads("PostToolUse", `{"input_tokens":200,"output_tokens":9}`)

	// Another agent takes up the conversation that this one has cleared.
	left := m.Transcript
	m.Session, m.Transcript = "two", filepath.Join(t.TempDir(), "two.jsonl")
	m.hook("SessionStart")
	m.add(left, claudeLine("theirs", "end_turn", 5, 0))
	m.add(m.Transcript, claudeLine("c", "tool_use", 1, 0))
	m.reads("PreToolUse", `{"input_tokens":300,"output_tokens":10}`)
}

func TestClaudesEndWaitsForItsTranscriptAndItsCost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMetered(t, "claude")
		status := func(cost float64) {
			withMeter(m.meterFile(), m.def.transcript, func(meter *meter) { meter.noteStatus("one", cost) })
		}
		m.Source = "resume"
		m.add(m.Transcript, "{}\n")
		m.hook("SessionStart")
		status(5)
		m.hook("UserPromptSubmit")
		late := make(chan struct{})
		time.AfterFunc(3*lagPoll, func() {
			defer close(late)
			m.add(m.Transcript, claudeLine("a", "end_turn", 7, 0))
			time.Sleep(3 * lagPoll)
			status(5.25)
		})
		m.Last = "done"
		m.reads("Stop", `{"input_tokens":100,"output_tokens":7,"cost_usd":0.25}`)
		<-late
	})
}

func TestGeminisAnswerIsItsLastMessage(t *testing.T) {
	m := newMetered(t, "gemini")
	m.hook("BeforeAgent")
	m.add(m.Transcript, `{"id":"a","type":"gemini","timestamp":"`+stamp(0)+`","content":"It works."}`+"\n")
	m.Response = "Let me look.\nIt works."
	if end := m.hook("AfterAgent"); end.Answer != "It works." || end.Usage != nil {
		t.Errorf("got %+v", end)
	}
}

// Parsing this transcript would count its call, since that is not dated in the past.
func TestWhatATranscriptHadAlreadyIsNotRead(t *testing.T) {
	m := newMetered(t, "claude")
	m.add(m.Transcript, claudeLine("old", "end_turn", 5, -time.Hour))
	must(t, os.Truncate(m.Transcript, 100<<30))
	m.reads("UserPromptSubmit", "null")
	m.add(m.Transcript, claudeLine("a", "tool_use", 7, 0))
	m.reads("PreToolUse", `{"input_tokens":100,"output_tokens":7}`)
}

func TestTheUsersOwnStatusLineStillRuns(t *testing.T) {
	m, home, project := newMetered(t, "claude"), t.TempDir(), t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", home)
	t.Chdir(project)
	must(t, prepareClaude(m.start))
	const input = `{"cost":{"total_cost_usd":1.5}}`
	shows := func(want string, wantCode int) {
		t.Helper()
		var out bytes.Buffer
		code := hook{def: m.def}.runStatusLine(strings.NewReader(input), &out, []string{"WHOSE=mine", "PATH=" + os.Getenv("PATH")})
		if out.String() != want || code != wantCode {
			t.Errorf("it shows %q and exits %d, want %q", out.String(), code, want)
		}
	}
	shows("$1.50 in this conversation\n", 0)
	var free bytes.Buffer
	if (hook{def: m.def}).runStatusLine(strings.NewReader(`{"cost":{"total_cost_usd":0}}`), &free, nil); free.Len() > 0 {
		t.Errorf("before any cost it shows %q", free.String())
	}
	put(t, home+"/settings.json", "\uFEFF"+`{"statusLine":{"type":"command","command":"printf '%s: ' $WHOSE; cat"}}`)
	shows("mine: "+input, 0)
	put(t, project+"/.claude/settings.json", `{"statusLine":{"command":"printf project; exit 3"}}`)
	shows("project", 1)

	m.start = startOf(t, "claude", "claude", "--setting-sources", "user")
	t.Setenv(meterVariable, m.meterFile())
	must(t, prepareClaude(m.start))
	shows("mine: "+input, 0)

	t.Setenv(statusSwitch, "off")
	off := startOf(t, "claude", "claude")
	must(t, prepareClaude(off))
	if text, _ := os.ReadFile(filepath.Join(off.scratch, "settings.json")); bytes.Contains(bytes.ToLower(text), []byte("statusline\"")) {
		t.Errorf("it was switched off, and the settings are %s", text)
	}
}
