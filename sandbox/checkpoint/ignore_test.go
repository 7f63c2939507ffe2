package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

// A desk is a rig inside a user's home folder, reached through a provider, so that git's files outside the workspace count.
type desk struct {
	*rig
	home string
	env  []string
}

// newDesk runs a script in the home folder. Its workspace is the folder at within that.
func newDesk(t *testing.T, at, script string, env ...string) *desk {
	t.Helper()
	needGit(t)
	home, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	d := &desk{home: home, env: []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_SYSTEM=" + home + "/system-config",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}}
	for _, entry := range env {
		d.env = append(d.env, strings.ReplaceAll(entry, "~", home))
	}
	d.rig = newRig(t, Options{Env: d.env})
	d.root = home
	d.sh(script)
	d.root = filepath.Join(home, at)
	provider, err := local.New(local.Options{StateDir: t.TempDir(), RootDir: d.root})
	must(t, err)
	d.files, err = provider.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	t.Cleanup(func() { must(t, provider.Kill(context.Background(), d.files.(sandbox.Sandbox).ID())) })
	return d
}

const shellHelpers = `set -e
put() { for f; do mkdir -p "$(dirname "$f")"; echo "$f" >"$f"; done; }
rule() { mkdir -p "$(dirname "$1")"; f=$1; shift; printf '%s\n' "$@" >>"$f"; }
repo() { mkdir -p "$1"; cd "$1"; shift; git init -q -b main "$@"; }
commit() { git add -A; git commit -q --allow-empty -m "${1:-more}"; }
`

// sh runs a script in the workspace.
func (d *desk) sh(script string) string {
	d.t.Helper()
	cmd := exec.Command("sh", "-c", shellHelpers+script)
	var complaints strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = d.root, d.env, &complaints
	out, err := cmd.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, &complaints)
	}
	return string(out)
}

// gitSees lists the files that git tracks or would add, in nested repositories too.
func (d *desk) gitSees(dir string) (paths []string) {
	for name := range strings.SplitSeq(d.sh("cd "+dir+"; git ls-files -zco --exclude-standard"), "\x00") {
		at := path.Join(dir, name)
		switch info, err := os.Lstat(d.at(at)); {
		case name == "" || err != nil:
		case info.IsDir():
			paths = append(paths, d.gitSees(at)...)
		default:
			paths = append(paths, at)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Each case has files in folders named in and out. Git must see the former and ignore the latter, or the case tests nothing.
func TestEverySourceOfRulesCountsAsItDoesForGit(t *testing.T) {
	const (
		plain   = "repo w; put in/f out/f; "
		tracked = "rule .gitignore build/; put build/in/f build/in/g build/out/f; git add -f build/in; "
		many    = "for i in $(seq 200); do echo >build/in/long-name-$i; done; git add -f build/in; "
	)
	for name, c := range map[string]struct {
		at, script string
		env        []string
	}{
		"parents": {"mono/apps/web", `repo mono; rule .gitignore out/ in/ /apps/web/a/ /b/; rule apps/.gitignore '!in/' 'web/c'
			mkdir apps/web; cd apps/web; put in/f out/f a/out/f b/in/f c/out/f`, nil},
		"the parent's exclude and index": {"mono/web", `repo mono; rule .git/info/exclude web/gen; put web/gen/in/f web/gen/out/f
			git add -f web/gen/in`, nil},
		"the order of sources": {"w", plain + `put a/in/f b/out/f; rule ~/.config/git/ignore a '!out'; rule .git/info/exclude '!a' out in
			rule .gitignore '!in'`, nil},
		"the XDG default": {"w", plain + "rule ~/.config/git/ignore out", nil},
		"XDG_CONFIG_HOME": {"w", plain + "rule ~/xdg/git/ignore out; rule ~/.config/git/ignore in", []string{"XDG_CONFIG_HOME=~/xdg"}},
		"excludesFile": {"w", plain + `rule ~/.config/git/ignore in; rule ~/mine out
			git config --global core.excludesFile '~/mine'`, nil},
		"an empty excludesFile":   {"w", plain + `rule ~/.config/git/ignore in; rule .gitignore out; git config core.excludesFile ''`, nil},
		"a relative excludesFile": {"w/sub", `repo w; put sub/in/f sub/out/f; rule rules out; git config core.excludesFile rules`, nil},
		"the system's settings":   {"w", plain + `rule ~/mine out; git config --system core.excludesFile ~/mine`, nil},
		"GIT_CONFIG_NOSYSTEM": {"w", plain + `rule .gitignore out; rule ~/mine in; git config -f ~/system-config core.excludesFile ~/mine`,
			[]string{"GIT_CONFIG_NOSYSTEM=1"}},
		"GIT_CONFIG_GLOBAL": {"w", plain + `rule ~/mine out; git config --global core.excludesFile ~/mine
			git config -f ~/.gitconfig core.excludesFile /dev/null`, []string{"GIT_CONFIG_GLOBAL=~/other"}},
		"the syntax of settings": {"w", plain + `rule ~/'my #rules' out
			printf '\357\273\277; note\r\n[alias]\r\nx = "a\\"b" \\\r\n[core]\r\n' >~/.gitconfig
			printf '[CORE] ExcludesFILE = "~/my #ru"\\\r\nles  # note\r\n' >>~/.gitconfig
			printf '[core "other"]\nexcludesfile = no\n' >>~/.gitconfig`, nil},
		"includes": {"w", plain + `rule ~/mine out; rule ~/.config/git/config '[include]' 'path = more/one' 'path = missing'
			rule ~/.config/git/more/one '[include]' 'path = ~/two'; rule ~/two '[core]' 'excludesfile = ~/mine'`, nil},
		"includeIf gitdir":             {"w", plain + includeIf("gitdir:~/w/", "gitdir:~/W/"), nil},
		"includeIf, a relative gitdir": {"w", plain + includeIf("gitdir/i:W/.git", "gitdir:./x/"), nil},
		"includeIf onbranch":           {"w", plain + includeIf("onbranch:ma*", "onbranch:main/"), nil},
		"includeIf hasconfig": {"w", plain + "git remote add origin https://example.com/a/b; " +
			includeIf("hasconfig:remote.*.url:https://example.com/**", "hasconfig:remote.*.url:https://example.com/*"), nil},
		"ignoreCase": {"w", plain + `git config core.ignoreCase true; rule .gitignore OUT BUILD
			put build/in/f; git add -f build`, nil},
		"case counts otherwise": {"w", plain + `git config core.ignoreCase false; rule .gitignore out IN`, nil},
		"a linked worktree": {"linked", `repo w; commit; rule .git/info/exclude out; git worktree add -q ../linked; cd ../linked
			put in/f out/f; ` + tracked, nil},
		"a worktree's own settings": {"linked/sub", `repo w; commit; git worktree add -q ../linked; cd ../linked; put sub/in/f sub/out/f
			rule ~/mine out; git config extensions.worktreeConfig true; git config --worktree core.excludesFile ~/mine`, nil},
		"a submodule in an ignored folder": {"w", `(repo lib; put in/f; commit); repo w; rule .gitignore vendor in
			git -c protocol.file.allow=always submodule add -q -f ../lib vendor/lib; put vendor/out/f vendor/lib/out/f vendor/lib/more/in/f
			rule .git/modules/vendor/lib/info/exclude out`, nil},
		"a nested repository": {"w", `repo w; rule .gitignore in hidden; rule ~/.config/git/ignore out; (repo hidden; put out/f)
			repo nested; put in/f out/f; ` + tracked, nil},
		"a linked .gitignore": {"w/sub", `repo w; rule rules in; ln -s rules .gitignore; rule sub/.gitignore out
			put sub/in/f sub/out/f`, nil},
		"index version 2": {"w", "repo w; " + tracked + many + "git update-index --index-version 2", nil},
		"index version 3": {"w", "repo w; " + tracked + many + "put build/in/a; git add -fN build/in/a", nil},
		"index version 4": {"w", "repo w; " + tracked + many + `put build/in/$(printf %0200d 0); git add -f build/in
			git update-index --index-version 4`, nil},
		"SHA-256": {"w", "repo w --object-format=sha256; " + tracked + many + "commit", nil},
		"a split index": {"w", "repo w; " + tracked + many + `for i in $(seq 150); do echo >build/out/$i; done; git add -f build/out
			git config splitIndex.maxPercentChange 100; git update-index --split-index
			git rm -qr --cached build/out; echo new >build/in/f; put build/in/new; git add -f build/in`, nil},
		"a sparse index": {"w", "repo w; " + tracked + `put far/in/f; commit; git sparse-checkout set --sparse-index build
			git ls-files --sparse | grep -qx far/`, nil},
		"a conflict": {"w", "repo w; " + tracked + `commit; git checkout -qb other; echo 1 >build/in/f; commit
			git checkout -q main; echo 2 >build/in/f; commit; ! git merge -q other`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, c.at, c.script, c.env...)
			want := d.gitSees(".")
			for name, s := range snapshot(t, d.root) {
				if in, out := strings.Contains("/"+name, "/in/"), strings.Contains("/"+name, "/out/"); s.mode.IsRegular() && (in || out) {
					equal(t, "git sees "+name, slices.Contains(want, name), in)
				}
			}
			equal(t, "paths", d.paths(d.take()), want)
		})
	}
}

// includeIf ignores out under a condition that holds, and then in under one that does not.
func includeIf(holds, fails string) string {
	return fmt.Sprintf(`for x in in out; do rule ~/$x.rules $x; rule ~/$x.config '[core]' "excludesfile = ~/$x.rules"; done
		rule ~/.gitconfig '[includeIf "%s"]' 'path = out.config' '[includeIf "%s"]' 'path = in.config'`, holds, fails)
}

func TestATrackedFileIsNeverIgnored(t *testing.T) {
	d := newDesk(t, "w", `repo w; rule .gitignore build/; put build/release.sh build/junk .x.swp a.log b.log
		git add -f build/*.sh .x.swp a.log`)
	d.opts.Ignore = func() string { return "*.log\n" }
	d.reopen()
	settle()
	before := d.take()
	after := d.take("build/release.sh", "new\n", "build/junk", "new", "b.log", "new")
	equal(t, "paths", d.paths(after), []string{".gitignore", ".x.swp", "a.log", "build/release.sh"})
	d.undo(before, after)
	equal(t, "content", []string{d.read("build/release.sh"), d.read("build/junk")}, []string{"build/release.sh\n", "new"})

	d.sh("git add -f build/junk; git rm -q --cached build/release.sh")
	retracked := d.take()
	equal(t, "paths", d.paths(retracked), []string{".gitignore", ".x.swp", "a.log", "build/junk"})
	equal(t, "changes", d.changes(before, retracked), nil)
}

func TestAllInAFolderOutsideASparseCheckoutMayBeTracked(t *testing.T) {
	d := newDesk(t, "w", `repo w; rule .gitignore build/; put near/f far/build/f; git add -f far; commit
		git sparse-checkout set --sparse-index near; put far/build/f`)
	equal(t, "paths", d.paths(d.take()), []string{".gitignore", "far/build/f", "near/f"})
}

func TestARepositoryThatIgnoresTheWholeWorkspaceHasNoSayInIt(t *testing.T) {
	d := newDesk(t, "project", "repo .; rule .gitignore '*'; put project/src/f project/out/f; rule project/.gitignore out")
	first := d.take()
	equal(t, "paths", d.paths(first), []string{".gitignore", "src/f"})
	d.sh("commit")
	equal(t, "ID after its HEAD has moved", d.take(), first)
}

func TestACopyIgnoresAndTracksAsItsSourceDoes(t *testing.T) {
	d := newDesk(t, "copy", `(repo mono; rule .gitignore build/; put web/build/in/f; git add -f web); put copy/build/in/f copy/build/out/f`)
	d.opts.CopyOf = d.home + "/mono/web"
	d.reopen()
	first := d.take()
	equal(t, "paths", d.paths(first), []string{"build/in/f"})
	d.sh("cd ../mono; commit")
	equal(t, "ID after the source's HEAD has moved", d.take(), first)
}

func TestRecordingNeedsNoGitAndLeavesTheRepositoryAlone(t *testing.T) {
	d := newDesk(t, "w", `repo w; rule .gitignore build/; put build/f; git add -f build; commit
		rule ~/bin/git '#!/bin/sh' "echo >$HOME/ran"; chmod +x ~/bin/git; git config core.fsmonitor ~/bin/git; echo held >.git/index.lock
		mkfifo ~/fifo; git config core.excludesFile ~/fifo; rule .git/config '[include]' 'path = config' 'path = config' 'path = /dev/zero'`)
	t.Setenv("PATH", d.home+"/bin")
	d.opts.Env = []string{"HOME=" + d.home, "PATH=" + d.home + "/bin"}
	d.reopen()
	want := snapshot(t, d.home)
	equal(t, "paths", d.paths(d.take()), []string{".gitignore", "build/f"})
	equal(t, "the home folder", snapshot(t, d.home), want)
}

func TestADamagedIndexIsNamedAndStopsNoCheckpoint(t *testing.T) {
	d := newDesk(t, "w", "repo w; rule .gitignore build/; put build/f; git add -f build; git update-index --index-version 4")
	whole := d.read(".git/index")
	for _, length := range []int{0, 11, 40, 77} {
		d.write(".git/index", whole[:length])
		taken, err := d.Take(t.Context(), d.files)
		must(t, err)
		equal(t, "damaged", taken.DamagedIndexes, []string{d.at(".git/index")})
	}
}

// shortOf fails to open one file as a process does that has run out of descriptors.
type shortOf struct {
	sandbox.FS
	name string
}

func (s shortOf) Open(ctx context.Context, at string) (io.ReadCloser, error) {
	if strings.HasSuffix(at, s.name) {
		return nil, syscall.EMFILE
	}
	return s.FS.Open(ctx, at)
}

func TestAShortageIsNotTakenForMissingRules(t *testing.T) {
	d := newDesk(t, "w", "repo w; rule .gitignore build/; put build/f; git add -f build; commit")
	for _, name := range []string{".gitignore", "/.git", "/HEAD", "/main", "/config", "/exclude", "/index", "build/f"} {
		d.reopen()
		_, err := d.Take(t.Context(), shortOf{d.files, name})
		equal(t, "the failure to open "+name, errors.Is(err, syscall.EMFILE), true)
	}
	equal(t, "paths", d.paths(d.take()), []string{".gitignore", "build/f"})
}

func TestEditorsFilesAreNeverRecorded(t *testing.T) {
	r := newRig(t, Options{Ignore: func() string { return "tmp/\n*.log\n!keep.log" }})
	for name := range strings.FieldsSeq(`.a.swp d/.a.txt.swo .swp #a# .~lock.a.odt# ~$a.docx a___jb_tmp___ .a.kate-swp tmp/f d/x.log
		a~ movie.swf .swift-version keep.log d/tmp`) {
		r.write(name, "")
	}
	must(t, os.Symlink("me@host.1", r.at(".#a")))
	equal(t, "paths", r.paths(r.take()), []string{".swift-version", "a~", "d/tmp", "keep.log", "movie.swf"})
}

func TestMeasureCountsWhatWouldBeStored(t *testing.T) {
	r := newRig(t, Options{MaxFileSize: 10})
	r.write(".gitignore", "out\n", "d/a", "12345", "out/f", "123", "large", "12345678901")
	stored := r.Size()
	size, err := r.Measure(t.Context(), r.files)
	must(t, err)
	equal(t, "size, and the store's", []int64{size, r.Size()}, []int64{9, stored})
}
