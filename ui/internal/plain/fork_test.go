package plain_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func TestForkLacks(t *testing.T) {
	var skipped []workspace.Skip
	for i := range 9 {
		skipped = append(skipped, workspace.Skip{Path: fmt.Sprint(".a", i, "/__pycache__"), Reason: workspace.SkipExcluded})
	}
	for _, name := range []string{".env", ".git", "node_modules"} {
		skipped = append(skipped, workspace.Skip{Path: name, Reason: workspace.SkipExcluded})
	}
	skipped = append(skipped, workspace.Skip{Path: "target", Reason: "ignored"})
	said := strings.Join(plain.ForkLacks(control.Sandbox{Name: "api", Provider: "local"}, skipped), " ")
	for _, want := range []string{"lacks .env, .git, node_modules,", "target (ignored)", "baton attach api AGENT --draft"} {
		if !strings.Contains(said, want) {
			t.Errorf("%q lacks %q", said, want)
		}
	}
	if said := fmt.Sprint(plain.ForkLacks(control.Sandbox{Provider: "docker"}, skipped)); strings.Contains(said, "draft") {
		t.Errorf("a container is offered a draft: %s", said)
	}
	if said := plain.ForkLacks(control.Sandbox{Provider: "local"}, nil); said != nil {
		t.Errorf("with nothing left out: %q", said)
	}
}
