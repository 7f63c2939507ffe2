package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestWorkOnAnotherBranchDoesNotLandByItself(t *testing.T) {
	u := withDrafts(t, "local")
	u.start("", "turn", "api", "coder", "--", "sh", "-ec", "git checkout -qb side; echo x >x; git add x; git commit -qm side").
		exits(0, `is on branch "side"`)
	u.is("coder", control.DraftUnlanded, 1)
	u.inShell(`test ! -e x; test "$(git show side:x)" = x`)
	u.ok("land", "api", "coder")
	u.ok("discard", "api", "coder")
	if branch := strings.TrimSpace(u.in("coder", "git branch --show-current")); branch != "main" || u.read("x") != "x\n" {
		t.Errorf("the draft is on %q and x has %q, want main and the draft's x", branch, u.read("x"))
	}
}
