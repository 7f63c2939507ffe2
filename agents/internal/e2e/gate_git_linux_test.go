package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

const (
	commit    = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m empty"
	cloneMain = "git init -q main && (cd main && " + commit + ") && "
	worktree  = cloneMain + "git -C main worktree add -q ../project"
)

func onlyTheHolderCommits(u *user) {
	u.Helper()
	u.needGate()
	u.shell("coder")
	u.shell("reviewer", "--mode", "read_only")
	before := u.git("rev-parse", "HEAD")
	writes := []string{commit, "git branch other", "git config user.name other"}
	u.cannot("coder", writes...)
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.cannot("reviewer", writes...)
	u.can("reviewer", "git status -s && git log --oneline | cat")
	u.can("coder", commit)
	u.ok("release", "api")
	u.cannot("coder", commit)
	u.ok("turn", "api", "coder", "--", "sh", "-c", commit)
	if got := u.git("rev-parse", "HEAD~2"); got != before {
		u.Errorf("the two commits follow %s, want %s", got, before)
	}
	u.reviewerIs(control.Kernel)
}

func (u *user) reviewerIs(want control.Enforcement, reason ...string) {
	u.Helper()
	u.await(fmt.Sprint("reviewer to be ", want), func(sb control.Sandbox) bool {
		return slices.ContainsFunc(sb.Agents, func(a control.Agent) bool { return a.Name == "reviewer" && a.Enforcement == want })
	})
	u.contains(u.ok("show", "api"), reason...)
}

func TestOnlyTheHolderCommitsWhereverGitKeepsTheRepository(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]struct{ script, folder string }{
		"worktree":  {worktree, "project"},
		"subfolder": {cloneMain + "mkdir main/web", "main/web"},
		"separate":  {"git init -q --separate-git-dir store project && cd project && " + commit, "project"},
		"link":      {cloneMain + "ln -s ../main/.git project/.git", "project"},
		"bare":      {cloneMain + "git clone -q --bare main all.git && git -C all.git worktree add -q topic", "all.git/topic"},
		"submodule": {cloneMain + "git init -q top && git -C top -c protocol.file.allow=always submodule -q add ../main sub", "top/sub"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.need("git")
			u.inHome(layout.script)
			u.project = filepath.Join(filepath.Dir(u.project), layout.folder)
			u.ok("new", "api", consent)
			onlyTheHolderCommits(u)
		})
	}
}

func TestBwrapGatesGit(t *testing.T) {
	t.Parallel()
	for uid, letIn := range map[int]string{0: "~/main/.git", 1000: "~/main"} {
		t.Run(fmt.Sprint("uid", uid), func(t *testing.T) {
			u := withBwrap(t)
			u.need("git")
			if uid != 0 {
				u.inUserNamespace(uid, "true")
				u.must(os.Remove(filepath.Join(u.project, "namespace")))
			}
			u.inHome(worktree)
			u.settings(fmt.Sprintf("providers.bwrap.write = [%q]", letIn))
			u.begin()
			onlyTheHolderCommits(u.user)

			u.settings(fmt.Sprintf("providers.bwrap.read = [%q]", letIn))
			u.start("", "turn", "api", "coder", "--", "sh", "-c", commit).exits(128, "Read-only file system")
		})
	}
}

func TestSandboxesOnTwoWorktreesTakeTheirOwnTurns(t *testing.T) {
	u := newUser(t)
	u.need("git")
	u.inHome(worktree + " && git -C main worktree add -q ../second")
	u.ok("new", "api", consent)
	u.needGate()
	u.shell("coder")
	for _, name := range []string{"main", "second"} {
		u.ok("new", name, "../"+name, consent)
		u.ok("attach", name, "other", "--", "sh")
		u.ok("give", name, "other")
	}
	u.cannot("coder", commit)
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.can("coder", commit)
	for _, name := range []string{"main", "second"} {
		u.ok("release", name)
		u.ok("turn", name, "other", "--", "sh", "-c", commit)
	}
	u.can("coder", commit)
	u.contains(u.git("rev-list", "--count", "HEAD"), "3\n")
}

func TestTheGateFollowsAFolderThatBecomesAWorktree(t *testing.T) {
	u := withSandbox(t)
	u.need("git")
	u.needGate()
	u.shell("reviewer", "--mode", "read_only")
	u.inHome(worktree)
	u.eventually("the gate to cover the repository", func() bool { return !u.types("reviewer", "test -w ../main/.git") })
	u.cannot("reviewer", commit)
}

// belowTwoFolders makes the sandbox on top/middle/project, with a reader.
func belowTwoFolders(t *testing.T) (u *user, top string) {
	u = newUser(t)
	top = filepath.Join(filepath.Dir(u.project), "top")
	u.project = filepath.Join(top, "middle", "project")
	u.must(os.MkdirAll(u.project, 0o755))
	u.ok("new", "api", consent)
	u.needGate()
	u.shell("reviewer", "--mode", "read_only")
	return u, top
}

func TestTheGateFollowsARepositoryThatIsMadeAbove(t *testing.T) {
	u, _ := belowTwoFolders(t)
	u.need("git")
	u.inHome("git init -q ..")
	u.eventually("the gate to cover the repository", func() bool { return !u.types("reviewer", "test -w ../../.git") })
	u.cannot("reviewer", commit)
}

func TestTheGateFollowsAFolderAboveThatIsReplaced(t *testing.T) {
	u, top := belowTwoFolders(t)
	for i, replaced := range []string{top, filepath.Dir(u.project), top} {
		u.must(os.Rename(replaced, fmt.Sprint(replaced, i)))
		u.must(os.MkdirAll(u.project, 0o755))
		u.eventually("the gate to be back", func() bool { return !u.types("reviewer", "test -w "+u.project) })
		u.cannot("reviewer", "echo x >"+u.project+"/f", "echo x >f")
	}
	u.reviewerIs(control.Kernel)
}

func TestAnAgentThatGotIntoANewFolderFirstIsNotShownAsGated(t *testing.T) {
	u, top := belowTwoFolders(t)
	next := strings.Replace(u.project, top, top+".new", 1)
	u.must(os.MkdirAll(next, 0o755))
	u.can("reviewer", "cd "+next)
	u.must(os.Rename(top, top+".old"))
	u.must(os.Rename(top+".new", top))
	u.reviewerIs(control.Cooperative, "before its gate was mounted there: restart sh")
	u.ok("pane", "restart", "api", "reviewer")
	u.reviewerIs(control.Kernel)
	u.cannot("reviewer", "echo x >f")
}
