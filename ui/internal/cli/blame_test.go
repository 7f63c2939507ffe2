package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestBlameKeepsItsColumnsBesideAWideName(t *testing.T) {
	blame := control.Blame{
		Lines: []control.BlamedLine{{Turn: 1, Text: "one"}, {Turn: 2, Text: "two"}},
		Turns: map[int]control.TurnRecord{
			1: {Number: 1, Agent: "開発", Prompt: "write", EndedAt: time.Now()},
			2: {Number: 2, Agent: "qa", Command: "make", EndedAt: time.Now()},
		},
	}
	var got strings.Builder
	const want = "1 開発 1  one\n2 qa   2  two\n\n1 開発 write\n2 qa   make\n"
	if err := printBlame(&got, blame); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &got, want)
	}
}
