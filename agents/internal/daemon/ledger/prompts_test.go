package ledger

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
)

func TestOldPromptsAreShortenedAndThenDeleted(t *testing.T) {
	check := func(_ int, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	l, err := Open(filepath.Join(t.TempDir(), "ledger.db"))
	check(0, err)
	defer l.Close()
	check(0, l.SaveSandbox(Sandbox{Name: "api"}))
	table, long := l.Prompts("api"), strings.Repeat("é", 2*promptStart)
	add := func(state control.PromptState, text string, count int) {
		check(table.Add(Prompt{Prompt: control.Prompt{State: state, Text: text}}, slices.Repeat([]string{"coder"}, count)...))
	}
	add(control.PromptQueued, long, 1)
	add(control.PromptOver, long, 2)
	check(0, table.Update(Prompt{Prompt: control.Prompt{ID: 2, State: control.PromptOver, Turn: 1, Answer: long}}))
	add(control.PromptOver, "short", keptEvents)
	add(control.PromptOver, long, 1)
	check(0, table.Prune())

	const queued, ofATurn, turnless, latest = 1, 2, 3, keptEvents + 4
	for id, want := range map[int]int{queued: 2 * promptStart, ofATurn: 2 * promptStart, turnless: 0, latest: 2 * promptStart} {
		p, err := table.ByID(id)
		if got := utf8.RuneCountInString(p.Text + p.Answer); err != nil || got != want || (id == ofATurn && !strings.HasSuffix(p.Text, "…")) {
			t.Errorf("prompt %d has %d characters (%v), want %d", id, got, err, want)
		}
	}
}
