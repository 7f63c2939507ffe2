package git

import (
	"strings"
	"testing"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

func TestPropose(t *testing.T) {
	const review = "Address 2 review comments.\n\n1. cart.js:8\nRound it"
	changes := []checkpoint.Change{{Path: "src/cart.js", Kind: "modified"}}
	long := strings.Repeat("word ", 19) + "end"
	for want, prompts := range map[string][]string{
		"Add a discount":                          {"please add a discount.", review, "yes, go ahead"},
		"Add tax":                                 {"Add tax", new(workspace.ConflictError).Prompt(), new(workspace.CheckError).Prompt()},
		"Address review comments on cart.js":      {review},
		"Fix it, e.g. in a.js\n\nKeep the tests.": {"\uFEFFCan you fix it, e.g. in a.js? Keep the tests.\r\n"},
		"Add a cart\n\n- Test it\n- a.js is slow": {review, "# Add a cart", "now test it", "a.js is slow"},
		"Update cart.js":                          {"/init"},
		"No [31mescapes":                          {"no \x1b[31mescapes"},
		"W" + long[1:69] + "…\n\n" + long[:69] + "\n" + long[70:]: {long},
	} {
		if got := Propose(prompts, changes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Propose([]string{"Fix\n" + strings.Repeat("log\n", 500)}, changes); strings.Count(got, "\n") > maxBodyLines+2 {
		t.Errorf("a pasted log is all in the message: %q", got)
	}
}
