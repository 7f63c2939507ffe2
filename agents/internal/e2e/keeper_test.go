package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/internal/process/keeper"
)

// Every pane pays for what is initialised before its keeper. Package entry says what decides that.
func TestAKeeperStartsAheadOfHeavyPackages(t *testing.T) {
	const mostForOne, mostForAll = 32 << 10, 160 << 10
	cmd := newUser(t).command(keeper.Arg)
	cmd.Env = []string{"GODEBUG=inittrace=1"}
	trace, _ := cmd.CombinedOutput() // It refuses to run without arguments.
	total := 0
	for line := range strings.Lines(string(trace)) {
		var name, ignored string
		var bytes int
		if _, err := fmt.Sscanf(line, "init %s %s ms, %s ms clock, %d bytes", &name, &ignored, &ignored, &bytes); err != nil {
			continue
		}
		if total += bytes; bytes > mostForOne || name == "net" || name == "regexp" {
			t.Errorf("%s is initialised before the keeper, and allocates %d bytes", name, bytes)
		}
	}
	if total == 0 || total > mostForAll {
		t.Errorf("%d bytes are allocated before the keeper starts:\n%s", total, trace)
	}
}

func TestAProgramGetsNoneOfItsKeepersSettings(t *testing.T) {
	u := withSandbox(t, "coder")
	cmd := u.command("turn", "api", "coder", "--", "sh", "-c", `echo "$GOGC,$GOMAXPROCS,$GODEBUG,$MALLOC_ARENA_MAX"`)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool {
		return strings.HasPrefix(entry, "GO") || strings.HasPrefix(entry, "MALLOC_")
	}), "GOGC=77")
	if out, err := cmd.Output(); err != nil || string(out) != "77,,,\n" {
		t.Errorf("the program saw %q, %v", out, err)
	}
}
