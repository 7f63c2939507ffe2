package plain

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestABriefTaskCutsPromptsAndKeepsCommands(t *testing.T) {
	long := strings.Repeat("x", 200)
	for _, c := range []struct{ prompt, command, want string }{
		{"Round the total", "", "Round the total"},
		{"Mend these. poem:2 ```diff -two +2 ``` Spell it.", "", "Mend these. poem:2 …"},
		{"```js\nlet a\n```", "", "```js let a ```"},
		{long, "", long[:71] + "…"},
		{"", long, long},
	} {
		if got := BriefTask(control.TurnRecord{Number: 1, Prompt: c.prompt, Command: c.command}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
