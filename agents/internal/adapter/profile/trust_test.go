package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestADraftElsewhereHasTheCheckoutsTrustAndNoMore(t *testing.T) {
	draft, top := realPath(t.TempDir()), realPath(t.TempDir())
	checkout := filepath.Join(top, "api")
	must(t, os.Mkdir(checkout, 0o755))
	t.Chdir(draft)

	for rules, want := range map[string]string{
		`{"TOP/api":"TRUST_FOLDER"}`:                      `"TRUST_FOLDER"`,
		`{"TOP/web":"TRUST_PARENT"}`:                      `"TRUST_FOLDER"`,
		`{"TOP":"TRUST_FOLDER","TOP/api":"DO_NOT_TRUST"}`: `"DO_NOT_TRUST"`,
		`{"TOP/ap":"TRUST_FOLDER"}`:                       "",
		`damaged`:                                         "",
	} {
		file := filepath.Join(t.TempDir(), "trusted.json")
		put(t, file, strings.ReplaceAll(rules, "TOP", top))
		t.Setenv(geminiTrustVariable, file)
		must(t, carryGeminiTrust(&start{Launch: Launch{Checkout: checkout}, scratch: t.TempDir()}))
		text, _ := os.ReadFile(os.Getenv(geminiTrustVariable))
		if given, _ := parseSettings(text); string(given[draft]) != want {
			t.Errorf("with %s Gemini CLI gets %s", rules, text)
		}
	}

	for _, c := range []struct{ folder, level, want string }{{checkout, "trusted", "'trusted'"}, {checkout, "untrusted", "'untrusted'"}, {top, "trusted", ""}} {
		t.Setenv("CODEX_HOME", t.TempDir())
		put(t, filepath.Join(os.Getenv("CODEX_HOME"), "config.toml"), fmt.Sprintf("projects.%q.trust_level = %q", c.folder, c.level))
		s := &start{Launch: Launch{Checkout: checkout}}
		must(t, carryCodexTrust(s))
		if given := strings.Join(s.args, " "); !strings.Contains(given, c.want) || strings.Contains(given, draft) != (c.want != "") {
			t.Errorf("with %s %s Codex gets %q", c.folder, c.level, given)
		}
	}
}
