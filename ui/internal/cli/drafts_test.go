package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

func TestEachKeepTakesThePathsAfterIt(t *testing.T) {
	for typed, want := range map[string]string{
		"api coder": "[api coder] [] []",
		"api coder --keep draft a --keep checkout b --keep draft c": "[api coder] [a c] [b]",
		"--keep checkout a api --keep=draft b coder":                "[api coder] [b] [a]",
		"api coder --keep draft a.png b.png --keep checkout draft":  "[api coder] [a.png b.png] [draft]",
		"api coder --keep draft -- -a":                              "[api coder] [-a] []",
	} {
		var opts control.LandOptions
		var keeps keepFlag
		cmd := landCommand(&app{})
		cmd.ResetFlags()
		keeps.addTo(cmd)
		if err := cmd.ParseFlags(strings.Fields(typed)); err != nil {
			t.Fatal(err)
		}
		rest, err := keeps.take(cmd.Flags().Args(), &opts)
		if got := fmt.Sprint(rest, opts.KeepDraft, opts.KeepCheckout); got != want || err != nil {
			t.Errorf("%s is read as %s, %v", typed, got, err)
		}
	}
}

func TestMistypedDraftCommandsNameTheFix(t *testing.T) {
	t.Setenv(config.HomeVariable, t.TempDir())
	for typed, want := range map[string]string{
		"land api coder --keep draft":                   "--keep draft PATH",
		"land api coder --keep draft --keep checkout a": "--keep draft PATH",
		"land api coder --keep a":                       "name the side first",
		"land api --keep draft a":                       "AGENT is missing",
		"land api coder src":                            "put --path before it",
		"discard api coder src":                         "put --path before it",
		"discard api coder --path=":                     "name a file or a folder",
		"attach api coder --draft false":                "--draft=false",
		"attach api coder --land later":                 "use auto or review",
		"attach api coder --check-timeout 0":            "would fail every check",
		"exec api --in= -- true":                        "name an agent",
		"diff api 3 --draft coder":                      "neither TURN nor --agent",
		"comment api 3 a:1 --draft coder why":           "write now in place of 3",
	} {
		if got, exitCode := baton(t, strings.Fields(typed)...); exitCode != exitUsage || !strings.Contains(got, want) {
			t.Errorf("baton %s exited %d, and lacks %q:\n%s", typed, exitCode, want, got)
		}
	}
}

func TestAFailedChecksOutputKeepsItsLinesAndNoEscapes(t *testing.T) {
	got := harmless(fmt.Errorf("%w\n\x1b[31mFAIL\x1b[0m\ta\r\nb\a", control.ErrCheckFailed))
	if _, output, _ := strings.Cut(got, "\n"); output != "FAIL    a\nb\\a" {
		t.Errorf("got %q", got)
	}
}
