package workspace_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// A gitDesk is a checkout, with a user and agents who all use real git.
type gitDesk struct {
	*testing.T
	// home has the user's settings, and root is the workspace.
	home, root string
	env        []string
	opts       workspace.DraftOptions
	w          *workspace.Workspace
	drafts     map[string]*workspace.Draft
}

// usualRepo makes two files of nine lines, and commits them.
const usualRepo = `seq 9 > f; seq 9 > g; git add .; git commit -qm first`

// newGitDesk runs setUp in a new repository. The workspace is the folder in which that ends.
func newGitDesk(t *testing.T, setUp string) *gitDesk {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	t.Parallel()
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := &gitDesk{T: t, home: home, root: home, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true"}}
	const settings = "[user]\nname = User\nemail = user@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n[protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n"
	must(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(settings), 0o600))
	d.root = d.user("{ git init -q repo; cd repo\n" + setUp + "\n} >&2; pwd")
	d.opts = workspace.DraftOptions{Dir: filepath.Join(home, "drafts"), Cooperative: true, Env: d.env}
	return d
}

// edit lets a script change one line, as in `edit f 3 new`, with a sed that any system has.
const editFunction = `edit() { sed "$2s/.*/$3/" "$1" > "$1.new"; mv "$1.new" "$1"; }` + "\nset -e\n"

func (d *gitDesk) user(script string) string {
	d.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(d.Context(), "/bin/sh", "-c", editFunction+script)
	cmd.Dir, cmd.Env, cmd.Stderr = d.root, d.env, &complaint
	out, err := cmd.Output()
	if err != nil {
		d.Fatalf("the user's %q: %v\n%s%s", script, err, out, &complaint)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

func (d *gitDesk) draft(name string) *workspace.Draft {
	d.Helper()
	if d.w == nil {
		p, err := local.New(local.Options{
			RootDir: d.root, StateDir: filepath.Join(d.home, "state"), Shell: "/bin/sh", UnsafeAllowHostCommands: true, NoInheritEnv: true, Env: d.env,
		})
		must(d, err)
		d.w, d.drafts = started(d, workspace.Options{Provider: p, Drafts: d.opts}), map[string]*workspace.Draft{}
	}
	if d.drafts[name] == nil {
		mode := workspace.ReadWrite
		if name == "reader" {
			mode = workspace.ReadOnly
		}
		draft, err := d.w.Draft(d.Context(), attach(d, d.w, name, mode), workspace.DraftPolicy{})
		must(d, err)
		d.drafts[name] = draft
	}
	return d.drafts[name]
}

func (d *gitDesk) restart() {
	must(d, d.w.Stop(context.Background(), workspace.StopOptions{NoFlush: true}))
	d.w = nil
}

// in runs a script in a draft as it is.
func (d *gitDesk) in(name, script string) string {
	d.Helper()
	result, err := sandbox.Run(d.Context(), d.draft(name).Sandbox(), sandbox.Command{
		Script: editFunction + script, Env: []string{"GIT_AUTHOR_NAME=" + name},
	})
	if err != nil || result.ExitCode != 0 {
		d.Fatalf("%s's %q: exit %d, %v\n%s%s", name, script, result.ExitCode, err, result.Stdout, result.Stderr)
	}
	return strings.Join(strings.Fields(string(result.Stdout)), " ")
}

func (d *gitDesk) catchUp(name string) workspace.News {
	d.Helper()
	news, err := d.draft(name).CatchUp(d.Context(), workspace.CatchUpOptions{Reset: name == "reader"})
	must(d, err)
	return news
}

// prompt catches up, and runs a script in the draft.
func (d *gitDesk) prompt(name, script string) string {
	d.Helper()
	d.catchUp(name)
	return d.in(name, script)
}

func (d *gitDesk) land(name string) workspace.Landing {
	d.Helper()
	landing, err := d.draft(name).Land(d.Context(), workspace.LandOptions{})
	must(d, err)
	return landing
}

func (d *gitDesk) work(name string) workspace.Work {
	d.Helper()
	work, err := d.draft(name).Work(d.Context())
	must(d, err)
	return work
}

// same compares outputs, whose white space has become single spaces.
func (d *gitDesk) same(got, want string) {
	d.Helper()
	if got != want {
		d.Fatalf("got %q, want %q", got, want)
	}
}

func (d *gitDesk) says(notes []string, want string) {
	d.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), want) {
		d.Fatalf("the notes %q lack %q", notes, want)
	}
}

func (d *gitDesk) settled(name string) {
	d.Helper()
	if work := d.work(name); work.Unlanded() {
		d.Fatalf("%s has unlanded work: %+v", name, work)
	}
}

// These scripts print the history, what is not committed, and a digest of all that a repository holds.
const (
	gitLog    = `git log --format=%an:%s;`
	gitStatus = `git status --porcelain | tr ' ' _;`
	gitDigest = `find "$(git rev-parse --git-common-dir)" -type f | sort | xargs cksum | cksum;`
)
