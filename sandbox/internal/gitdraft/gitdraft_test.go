package gitdraft

import (
	"strings"
	"testing"
)

// What needs git and a draft's files is tested in package workspace.

func TestRulesFromAboveAreNarrowedToASubfolder(t *testing.T) {
	var got strings.Builder
	narrowRules(&got, []byte("\ufeff*.log\r\nnode_modules/\n/dist\n/apps/web/.env\napps/*/build/\n!apps/web/keep.log\n**/tmp/x\napps/**/gen\nlibs/a/b"), []string{"apps", "web"})
	if want := "*.log\nnode_modules/\n/.env\n/build/\n!/keep.log\n/**/tmp/x\n/**/gen\n"; got.String() != want {
		t.Errorf("got %q, want %q", &got, want)
	}
}

func TestARewrittenCommitKeepsAllButItsSignature(t *testing.T) {
	const kept = "parent second\nauthor A <a@b> 1 +0100\ncommitter C <c@d> 2 +0100\nencoding ISO-8859-1\n"
	const message = "\ncaf\xe9\n\nparent of nothing\ngpgsig too\n"
	got, signed := rewriteCommit([]byte("tree old\nparent first\n"+kept+"gpgsig -----BEGIN\n \n abc\n -----END\n"+message), "new", "other")
	if want := "tree new\nparent other\n" + kept + message; string(got) != want || !signed {
		t.Errorf("got %q and %v, want %q and true", got, signed, want)
	}
}

func TestAnyAgentsNameFitsInARef(t *testing.T) {
	for name, want := range map[string]string{"coder": "coder", "v1.2": "v1.2", "a b/c@{": "a-b-c-{", "..": "--", "x.lock": "x-lock", "評者": "評者"} {
		if got := refName(name); got != want {
			t.Errorf("%q becomes %q, want %q", name, got, want)
		}
	}
}

func TestANoteNamesEachPathAsItIs(t *testing.T) {
	got := quoteSome([]string{" ", "a\nb", "c", "d", "e", "f", "g"})
	if want := `" ", "a\nb", "c", "d", "e" and 2 more`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
