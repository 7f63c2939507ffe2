package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// withCommittedPoem is withPoem in a repository, after three turns of which the last rewrites the first one's line.
func withCommittedPoem(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	u.need("git")
	u.write("poem", "one\ntwo\nthree\nfour\nfive\n")
	u.inProject("git init -q -b main; git config user.name t; git config user.email t@example.com; git add -A; git commit -qm first")
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.turn("coder", replacing("one", "1"))
	u.turn("coder", replacing("five", "5")+"; echo key >.env")
	u.turn("coder", replacing("1", "I"))
	return u
}

// gitProgram writes a script into the repository's own folder, such as a hook.
func (u *user) gitProgram(name, script string) string {
	path := filepath.Join(u.project, ".git", name)
	u.writeProgram(path, script)
	return path
}

func (u *user) hasCommitted(subject, poem string) {
	u.Helper()
	u.inProject(fmt.Sprintf(`set -x; test "$(git log -1 --format=%%s)" = '%s'; test "$(echo $(git show HEAD:poem))" = '%s'`, subject, poem))
}

func TestCommitFromAScript(t *testing.T) {
	u := withCommittedPoem(t)
	u.contains(u.ok("status", "api"), "main", "2 files, and turns 1..3")
	u.start("", "commit", "api", "3").exits(1, "poem cannot be committed without turn 1", "`baton commit api 1 3`")
	u.start("", "commit", "api", "2", "--dry-run").exits(0, "left out: .env (may be secret)", "Update poem")
	u.start("", "commit", "api", "9").exits(1, "has no turn 9")
	u.start("", "commit", "api", "2", "-m", " ").exits(2, "the message is empty")
	u.hasCommitted("first", "one two three four five")

	// With no hook, a commit does not wait for the holder.
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.start("", "commit", "api", "4").exits(1, "turn 4 is still going on")
	var made control.Commit
	u.must(json.Unmarshal([]byte(u.ok("commit", "api", "2", "-m", "Count to 5", "--json")), &made))
	u.hasCommitted("Count to 5", "one two three four 5")
	u.contains(u.ok("turns", "api", "--git"), made.ID[:7], "uncommitted")
	u.contains(u.ok("turns", "api", "--git", "--json"), `"git":{"state":"committed","commit":"`+made.ID)
	u.contains(u.ok("log", "api"), "committed turn 2 as "+made.ID[:7]+": Count to 5")
	u.start("", "commit", "api", "2", "--json").exits(1, `"code":"refused"`, "nothing to commit in turn 2")

	u.gitProgram("hooks/pre-commit", "echo linted; : >report")
	waiting := u.start("", "commit", "api", "1..3")
	u.awaitLine("coder", control.Operator)
	u.ok("release", "api")
	waiting.exits(0, "waiting for coder", "linted", "Committed turns 1, 3")
	u.hasCommitted("Update poem", "I two three four 5")
	u.awaitLine("")
	u.contains(u.ok("turns", "api", "--path", "report"), "operator", "ok", "git's hooks")
	u.contains(u.ok("status", "api", "--json"), `"branch":"main"`, `"uncommitted":2`, `"turns":[5]`)

	u.start("", "turn", "api", "coder", "--", u.command().Path, "commit", "api", "5").exits(1, "only the operator can commit")
	u.ok("stop", "api")
	u.start("", "commit", "api", "5").exits(0, "Add report")
	u.ok("start", "api")
	u.ok("fork", "api", "copy")
	u.start("", "commit", "copy", "1").exits(1, "baton flush copy")
}

func TestScreenCommitsTurns(t *testing.T) {
	u := withCommittedPoem(t)
	u.gitProgram("hooks/commit-msg", `grep -q JIRA $1 || { seq 30; printf '\033[31mname a ticket\033[0m\n'; exit 1; }`)
	s := u.terminal(80, 24).sees("main 2 uncommitted").press("h").sees("○ uncommitted").aligned()
	s.press("G").sees("Turns, 1 of 3", "without turn 1", "+ adds turn 1").aligned()
	s.press(enter, "+").sees("Turns, 2 of 3", "M poem", "to main, with hooks", "Update poem")
	s.press("\t", "\n", "\n", "mine", enter).sees("name a ticket", "nothing was committed", "mine").aligned()
	s.insist(pageUp, "name a ticket").press(escape).seesNo("Turns, 2 of 3").sees("operator").press("G").sees("Turns, 2 of 3", "mine")
	s.press("\t", " JIRA", enter).sees("committed turns 1, 3 as", "● committed in")
	u.hasCommitted("Update poem", "I two three four five")

	u.inProject("git add -A; git commit -qm JIRA; git switch -qc " + strings.Repeat("long-", 20))
	s.sees("long-long-", "not isolated").seesNo("uncommitted").aligned()
}

func TestScreenLendsItsTerminalToSigning(t *testing.T) {
	u := withCommittedPoem(t)
	signer := u.gitProgram("sign", `cat >/dev/null; echo >>"$0.tries"; printf 'Passphrase %d: ' $(wc -l <"$0.tries") >/dev/tty
		read word </dev/tty; test "$word" = sesame || exit 1
		printf '\n[GNUPG:] SIG_CREATED \n' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\n\nx\n-----END PGP SIGNATURE-----\n'`)
	u.inProject("git config commit.gpgSign true; git config gpg.program " + signer)
	s := u.terminal(120, 36).sees("2 uncommitted").press("G", "a").sees("Turns, 3 of 3", "signed")
	s.press(enter).sees("Passphrase 1:").press(ctrlC).sees("nothing was committed", "Turns, 3 of 3").aligned()
	s.insist(escape, "Turns, 3 of 3").press("G", "a", enter).sees("Passphrase 2:")
	s.press("sesame\r").sees("committed turns 1..3", "main 1 uncommitted").aligned()
	u.inProject("git cat-file commit HEAD | grep -q SIGNATURE")
}

func TestCommitProposesItsMessageFromThePrompts(t *testing.T) {
	u := withCommittedPoem(t)
	rest := strings.Repeat("Keep it short. ", 20) + "The end."
	script := `baton signal start "please add a title. $0"; echo Title >title; baton signal end
		baton signal start "Address 1 review comment."; echo TITLE >title; baton signal end`
	u.ok("attach", "api", "coder", "--", "sh", "-c", script, rest)
	u.eventually("both turns", func() bool { return strings.Contains(u.ok("turns", "api"), "review comment") })
	u.ok("commit", "api", "4", "5")
	u.inProject(`set -x; test "$(git log -1 --format=%s)" = 'Add a title'; test "$(echo $(git log -1 --format=%b))" = '` + rest + `'`)
}
