package cli

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

func TestANearMissNamesWhatToTypeInstead(t *testing.T) {
	t.Setenv(config.HomeVariable, t.TempDir())
	for typed, want := range map[string]string{
		"attach api coder --mode draft": "use --draft",
		"undo api":                      "TURN is missing: baton undo NAME TURN. `baton turns` lists the turns",
		"restore api":                   "`baton turns` lists the turns",
	} {
		if got, exitCode := baton(t, strings.Fields(typed)...); exitCode != exitUsage || !strings.Contains(got, want) {
			t.Errorf("baton %s exited %d, and printed this where %q is wanted:\n%s", typed, exitCode, want, got)
		}
	}
}

func TestAMissingTurnNamesTheLatest(t *testing.T) {
	err := withLatestTurn(usagef("TURN is missing"), control.TurnRecord{Number: 14, Agent: "coder", Files: 2})
	if !errors.As(err, new(usageError)) || !strings.Contains(err.Error(), "The latest is 14 (coder, 2 files)") {
		t.Errorf("got %v", err)
	}
}

func TestATeamFilesPathStaysOneWordInAdvice(t *testing.T) {
	for path, want := range map[string]string{
		"baton.toml":        "baton up",
		"teams/review.toml": "baton up teams/review.toml",
		"r&d/$team.toml":    "baton up 'r&d/$team.toml'",
		"it's $5.toml":      `baton up 'it'\''s $5.toml'`,
	} {
		if got := upLine(path); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
