package workspace_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox/workspace"
)

// usersWork stages line 1 of f, leaves its line 9 unstaged, and adds an untracked file.
const usersWork = `; edit f 1 staged; git add f; edit f 9 unstaged; echo mine > notes`

func TestGitInADraftActsOnTheDraftAlone(t *testing.T) {
	for name, cooperative := range map[string]bool{"cooperative": true, "mounted": false} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+`; git tag v1; git branch dev; git pack-refs --all; git branch loose
				git remote add origin https://example.com/x.git; mkdir -p .git/hooks .git/info; echo secret > .git/info/exclude; touch secret
				printf '#!/bin/sh\nprintf "\\nHooked: yes" >> "$1"\n' > .git/hooks/commit-msg; chmod +x .git/hooks/commit-msg`+usersWork)
			d.opts.Cooperative = cooperative
			if why := d.draft("a").Place().Cooperative; why != nil && !cooperative {
				t.Skip(why)
			}
			const look = gitStatus + gitLog + `git diff; git diff --cached; git for-each-ref; git remote -v`
			want, digest := d.user(look), d.user(gitDigest)
			d.same(d.prompt("a", look), want)
			d.same(d.in("a", `git stash -qu; git stash pop -q; git commit -qam mine; git log -1 --format=%B`), "mine Hooked: yes")
			d.in("a", `git branch -qD dev; git tag -d v1; git config user.name Other; git reset -q --hard HEAD~; git gc -q --prune=now; git fsck`)
			d.same(d.user(gitDigest), digest)

			d.prompt("a", `edit g 5 agent; git commit -qm five g`)
			d.land("a")
			d.same(d.user(gitLog+gitStatus), "a:five User:first MM_f ??_notes")
		})
	}
}

func TestANewDraftsIndexKnowsWhichFilesAreUnchanged(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; seq 9 > h; git add h`)
	d.draft("first")
	acquire(t, attach(t, d.w, "holder", workspace.ReadWrite))
	d.user(`edit f 1 x; git add f; edit h 1 x; sleep 0.1; git update-index --force-write-index`) // Git doubts what is as new as its index.
	// This goes by stat data alone. The draft's f is from before the turn, and just as long.
	d.same(d.prompt("a", `git diff-files --name-only`), "f h")
}

func TestCommitsLandInOrderAndLeaveTheUsersWork(t *testing.T) {
	d := newGitDesk(t, usualRepo+usersWork)
	const uncommitted = `git diff --cached -U0 f | tail -2; git diff -U0 f | tail -2;` + gitStatus
	before := d.user(uncommitted)
	d.prompt("a", `edit g 1 a; git commit -qm "a one" g; edit f 5 a; git add -A; git commit -qm "a two"`)
	d.prompt("b", `edit g 5 b; git commit -qam "b one"`)
	d.user(`edit g 9 user; git commit -qm theirs g`)

	if work := d.work("a"); work.Commits != 2 {
		t.Fatalf("the draft has %d commits, want 2", work.Commits)
	}
	d.says(d.land("b").Notes, `left out of b's commits, and stays uncommitted: "f"`)
	if landing := d.land("a"); landing.Commits != 2 {
		t.Fatalf("%d commits landed, want 2: %q", landing.Commits, landing.Notes)
	}
	d.same(d.user(gitLog), "a:a two a:a one b:b one User:theirs User:first")
	d.same(d.user(`git show HEAD:f HEAD:g; git ls-tree --name-only HEAD`), "1 2 3 4 a 6 7 8 9 a 2 3 4 b 6 7 8 user f g")
	d.same(d.user(uncommitted+"git fsck --no-dangling"), before)
	const look = `git rev-parse HEAD;` + gitStatus
	d.same(d.prompt("a", look), d.user(look))
	d.same(d.prompt("b", look), d.user(look))
	d.settled("a")
	d.settled("b")
}

func TestACommitThatNeedsNoChangeKeepsItsName(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	id := d.prompt("a", `git checkout -qb side; edit f 1 a; git commit -qam one; git checkout -q main; git merge -q --no-ff side; git branch -qd side; git rev-parse HEAD`)
	d.land("a")
	d.same(d.user(`git rev-parse HEAD;`+gitStatus), id)
}

func TestCommitsAloneLand(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; edit f 9 user`)
	d.prompt("a", `edit f 1 a; echo new > h`)
	d.land("a")
	d.prompt("a", `edit f 1 again`)
	d.land("a")
	// What the agent has landed before is its own to commit.
	d.prompt("a", `git add -A; git commit -qm mine`)
	if landing := d.land("a"); landing.Commits != 1 || landing.Empty() || len(landing.Changes) > 0 {
		t.Fatalf("got %+v, want one commit and no change", landing)
	}
	d.same(d.user(`git show HEAD:f HEAD:h;`+gitStatus), "again 2 3 4 5 6 7 8 9 new _M_f")
	// A commit of nothing but the user's work was asked for.
	d.prompt("a", `git commit -qam yours; git commit -qm empty --allow-empty`)
	d.land("a")
	d.same(d.user(gitLog+gitStatus), "a:empty a:yours a:mine User:first")
}

func TestCommitsThatCannotLandAreKept(t *testing.T) {
	for name, c := range map[string]struct{ before, agent, meanwhile, why string }{
		"on the user's line": {`edit f 5 user`, `edit f 5 a; git commit -qam mine`, ``, "builds on uncommitted work"},
		"staged meanwhile":   {``, `edit f 5 a; git commit -qam mine`, `edit f 5 user; git add f; edit f 5 5`, "staged in the checkout"},
		"amended":            {``, `edit f 5 a; git commit -qam mine --amend --reset-author`, ``, "rewrite commits"},
		"locked":             {``, `edit f 5 a; git commit -qam mine`, `touch .git/index.lock`, "another git holds"},
		"pushed": {
			`git clone -q --bare . ../origin; git remote add origin ../origin`, `edit f 5 a; git commit -qam mine; git push -q origin main`,
			`git commit -qm theirs --allow-empty`, "on a remote already",
		},
		"in a merge": {
			`git checkout -qb dev; edit g 1 dev; git commit -qam dev; git checkout -q main`, `edit f 5 a; git commit -qam mine`,
			`git merge -q --no-ff --no-commit dev`, "middle of a merge",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+"\n"+c.before)
			d.prompt("a", c.agent)
			const look = `git rev-parse HEAD; git ls-files -s`
			before := d.user(c.meanwhile + "\n" + look)
			landing := d.land("a")
			d.says(landing.Notes, c.why)
			d.says(landing.Notes, "refs/baton/a")
			d.same(d.user(look), before)
			d.same(d.user(`sed -n 5p f; git log -1 --format=%an:%s refs/baton/a`), "a a:mine")
			d.same(d.prompt("a", "git rev-parse HEAD"), d.user("git rev-parse HEAD"))
			d.settled("a")
		})
	}
}

func TestAConflictKeepsTheCommits(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	for _, round := range []string{"one", "two"} {
		d.prompt("a", `edit f 5 a`+round+`; git commit -qam `+round)
		d.user(`edit f 5 user` + round + `; git commit -qam theirs`)
		_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{})
		wantErr(t, err, workspace.ErrConflict)
		d.prompt("a", `seq 9 > f; edit f 5 both`+round)
		d.says(d.land("a").Notes, "refs/baton/a")
		d.same(d.user(`sed -n 5p f; git commit -qam settled`), "both"+round)
	}
	d.same(d.user(`git for-each-ref --format='%(subject)' refs/baton`), "two one")
}

func TestADraftFollowsTheUsersGit(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git branch gone`)
	d.prompt("a", `git config own.key kept; edit g 9 stashed; git stash -q; edit g 1 a; git commit -qam mine; echo new > h; git add h`)
	d.user(`git checkout -qb dev; edit f 1 user; git commit -qam theirs; edit f 9 staged; git add f; git branch -qD gone; git config user.name Renamed
		git clone -q --bare . ../origin; git remote add origin ../origin; git fetch -q origin; git remote set-head origin dev; git gc -q --prune=now`)
	d.restart()
	d.same(d.prompt("a", gitLog+gitStatus+`git for-each-ref --format='%(refname)'; git config own.key; git config user.name; git fetch -q origin`),
		"a:mine User:theirs User:first M__f A__h refs/heads/dev refs/heads/main refs/remotes/origin/HEAD refs/remotes/origin/dev refs/remotes/origin/main refs/stash kept Renamed")
	d.same(d.in("a", `git symbolic-ref --short HEAD; git log --format=%s main; git gc -q --prune=now; git stash pop -q >&2; tail -1 g`), "dev first stashed")
	d.user(`git commit -qm amended --amend; git reflog expire --expire=now --all; git gc -q --prune=now`)
	d.land("a")
	d.same(d.user(`tail -1 g; cat h`), "stashed new")
	d.same(d.prompt("a", `git rev-parse HEAD; git status -s >/dev/null`), d.user(`git rev-parse HEAD`))
}

func TestACatchUpWithNothingNewStartsNoGit(t *testing.T) {
	d := newGitDesk(t, usualRepo+usersWork+`; mkdir ../bin; printf '#!/bin/sh\necho >> %s/ran\nexec %s "$@"\n' "$HOME" "$(command -v git)" > ../bin/git; chmod +x ../bin/git`)
	d.opts.Env = []string{"HOME=" + d.home, "PATH=" + filepath.Join(d.home, "bin")}
	d.prompt("a", `git status; edit g 1 a`)
	d.user(`rm ../ran; touch f; git status; edit g 9 user`)
	d.catchUp("a")
	d.work("a")
	d.user(`test ! -e ../ran; edit g 9 9`) // A landing asks git about a file in which others have uncommitted work.
	d.catchUp("a")
	d.land("a")
	d.user(`test ! -e ../ran`)

	d.prompt("reader", `git status`)
	d.user(`rm ../ran`)
	d.catchUp("reader")
	d.user(`test ! -e ../ran`)
}

func TestGitTakesNoWorkFromTheCheckout(t *testing.T) {
	const whole = "staged 2 3 4 5 6 7 8 unstaged mine"
	for name, c := range map[string]struct{ agent, want string }{
		"reset":              {`git reset -q --hard`, whole},
		"reset and clean":    {`git reset -q --hard; git clean -qfd`, whole},
		"reset to a parent":  {`git reset -q --hard HEAD~`, whole},
		"reset, then edit":   {`git reset -q --hard; edit f 5 a`, "staged 2 3 4 a 6 7 8 unstaged mine"},
		"stash":              {`git stash -qu`, whole},
		"stash of one file":  {`git stash -q -- f`, whole},
		"stash, dropped":     {`git stash -q; git stash drop -q`, whole},
		"on a side branch":   {`git checkout -qb side; git add -A; git commit -qm all; git checkout -q main`, whole},
		"an edit":            {`edit f 1 1; edit f 9 9; git status; git diff`, "1 2 3 4 5 6 7 8 9 mine"},
		"an edit after pop":  {`git stash -q; git stash pop -q; edit f 1 a; edit f 9 b`, "a 2 3 4 5 6 7 8 b mine"},
		"an edit, unstaging": {`git reset -q; edit f 9 9`, "staged 2 3 4 5 6 7 8 9 mine"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+`; edit g 1 second; git commit -qam second`+usersWork)
			d.prompt("a", c.agent)
			if changes := d.work("a").Changes; c.want == whole && len(changes) > 0 {
				t.Fatalf("the draft's work is %v, want none", changes)
			}
			d.land("a")
			const look = `cat f notes; head -1 g;` + gitLog
			d.same(d.user(look), c.want+" second User:second User:first")
			d.same(d.prompt("a", look), d.user(look))

			d.in("a", `seq 9 > f`) // The same change, made without git, is work.
			d.land("a")
			d.same(d.user(`cat f`), "1 2 3 4 5 6 7 8 9")
		})
	}
}

func TestALandingSaysWhenItTakesAwayUncommittedWorkOfOthers(t *testing.T) {
	for name, c := range map[string]struct{ agent, wiped string }{
		"checkout":           {`git checkout -q -- .`, "f"},
		"restore, then edit": {`git restore .; edit f 5 a`, "f"},
		"restore the staged": {`git restore -SW new`, "new"},
		"clean":              {`git clean -qfd`, "notes"},
		"edits":              {`edit f 5 a; edit f 9 better; echo more >> notes; rm g`, ""},
		"its own work":       {`git restore g; rm own`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+usersWork+`; echo user > new; git add new`)
			d.prompt("a", `edit g 1 a; echo a > own`)
			d.land("a")
			d.prompt("a", c.agent)
			want := ""
			if c.wiped != "" {
				want = "a has taken away uncommitted work that was not its own, in " + c.wiped + ". Undoing turn 2 brings it back."
			}
			d.same(strings.Join(d.land("a").Notes, " "), want)
		})
	}
}

func TestGitsMarkersDoNotLandWhereNoOperationIsUnderWay(t *testing.T) {
	const pop = `edit f 5 b; git stash -q; edit f 5 a; git commit -qam a; git stash pop`
	for name, script := range map[string]string{"stash pop": pop, "squash": `git merge --squash dev`} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+`; git checkout -qb dev; edit f 5 dev; git commit -qam dev; git checkout -q main; edit f 5 main; git commit -qam main`)
			refused := func() {
				d.prompt("a", script+" || true")
				_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{AnyBranch: true})
				wantErr(t, err, workspace.ErrUnlanded)
				d.same(d.user(`sed -n 5p f`), "main")
			}
			refused()
			_, err := d.draft("a").Discard(t.Context())
			must(t, err)
			d.same(d.prompt("a", gitStatus), "")
			refused()
			d.says(d.catchUp("a").Notes, `merge of "f"`)
			d.in("a", `seq 9 > f; edit f 5 both`)
			d.land("a")
			d.same(d.user(`cat f`), "1 2 3 4 both 6 7 8 9")
		})
	}
}

func TestCommitsThatFollowTheUserToAnotherBranchSaySo(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git branch dev; edit g 9 main; git commit -qam second`)
	d.prompt("a", `edit f 1 a; git commit -qam mine`)
	d.user(`git checkout -q dev`)
	d.says(d.land("a").Notes, `from branch "main" to branch "dev"`)
	d.same(d.user(gitLog+gitStatus), "a:mine User:first")
}

func TestRewritingTheUsersLineAfterAResetIsAConflict(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; edit f 5 user`)
	d.prompt("a", `git reset -q --hard; edit f 5 a`)
	_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{})
	wantErr(t, err, workspace.ErrConflict)
	d.same(d.user(`sed -n 5p f`), "user")
}

func TestADraftOnAnotherBranchDoesNotLandByItself(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git branch dev`)
	d.prompt("a", `git checkout -q dev; edit g 1 dev; git commit -qam "on dev"; git checkout -qb feature; edit f 1 a; git commit -qam one`)
	d.user(`edit f 9 user; git commit -qam theirs; edit g 9 user`)
	away := func() {
		t.Helper()
		_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{})
		wantErr(t, err, workspace.ErrOtherBranch)
	}
	away()
	const tips = `git for-each-ref --format='%(refname:short):%(subject)' refs/heads;`
	d.same(d.user(tips+gitStatus), "baton/a/dev:on dev dev:first feature:one main:theirs _M_g")

	d.says(d.catchUp("a").Notes, `"feature"`)
	d.same(d.in("a", gitStatus+`git rebase -q main; git log --format=%s`), "one on dev theirs first")
	away()
	d.same(d.user(`git log --format=%s feature; git branch -qf feature main`), "one on dev theirs first")
	d.prompt("a", `git commit -qm two --allow-empty`)
	away()
	d.same(d.user(tips), "baton/a/dev:on dev baton/a/feature:two dev:first feature:theirs main:theirs")

	_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{AnyBranch: true})
	must(t, err)
	d.same(d.user(`cat f g; git log -1 --format=%s`), "a 2 3 4 5 6 7 8 user dev 2 3 4 5 6 7 8 user theirs")
	_, err = d.draft("a").Discard(t.Context())
	must(t, err)
	d.same(d.prompt("a", `git symbolic-ref --short HEAD;`+gitStatus), "main _M_f _M_g")
}

func TestAMergeThatHasStoppedInADraftLandsNoMarkers(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git checkout -qb dev; edit f 5 dev; git commit -qam dev; git checkout -q main; edit f 5 main; git commit -qam main`)
	d.prompt("a", `git merge -q dev || true`)
	d.user(`edit g 1 user; git commit -qam theirs`)
	_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{AnyBranch: true})
	wantErr(t, err, workspace.ErrUnlanded)
	d.prompt("a", `seq 9 > f; edit f 5 both; git commit -qam merged`)
	d.land("a")
	d.same(d.user(`git log --first-parent --format=%s; git log -1 --format=%s HEAD^2; sed -n 5p f;`+gitStatus), "merged theirs main first dev both")
}

func TestPartOfADraftLandsWithoutItsCommits(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	d.prompt("a", `edit f 1 a; edit g 1 a; git commit -qam both`)
	_, err := d.draft("a").Land(t.Context(), workspace.LandOptions{Paths: []string{"f"}})
	must(t, err)
	d.same(d.user(gitLog+gitStatus), "User:first _M_f")
	d.land("a")
	d.same(d.user(gitLog+gitStatus), "a:both User:first")

	d.prompt("a", `edit f 2 a; edit g 2 unwanted; git commit -qam both`)
	dropped, err := d.draft("a").Discard(t.Context(), "g")
	must(t, err)
	d.land("a")
	d.same(d.user(gitLog+gitStatus+`git show `+dropped.Commits+`:g | sed -n 2p`), "a:both User:first _M_f unwanted")
}

func TestRemovingADraftLosesNothingOfGits(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	d.prompt("a", `edit f 1 stashed; git stash -q; git commit -qm empty --allow-empty`)
	wantErr(t, d.draft("a").Remove(t.Context()), workspace.ErrUnlanded)
	d.land("a")
	must(t, d.draft("a").Remove(t.Context()))
	d.same(d.user(`git stash apply -q refs/baton/a@stash; head -1 f`), "stashed")
}

func TestAResetDraftForgetsItsGit(t *testing.T) {
	d := newGitDesk(t, usualRepo+usersWork)
	d.prompt("reader", `git stash -q; git checkout -qb other; git commit -qm x --allow-empty; git config own.key 1`)
	const look = gitStatus + gitLog + `git for-each-ref; git config own.key || true`
	d.same(d.prompt("reader", look), d.user(look))
	d.same(d.user(`git for-each-ref --format='%(refname)'`), "refs/heads/main")
}

func TestEveryKindOfRepositoryWorks(t *testing.T) {
	for name, c := range map[string]struct{ setUp, log string }{
		"unborn":       {`seq 9 > f; seq 9 > g; git add f`, ""},
		"detached":     {usualRepo + `; git checkout -q --detach`, " User:first"},
		"sha256":       {`rm -rf .git; git init -q --object-format=sha256; ` + usualRepo, " User:first"},
		"reftable":     {`rm -rf .git; git init -q --ref-format=reftable || git init -q; ` + usualRepo, " User:first"},
		"shallow":      {usualRepo + `; git commit -qm second --allow-empty; git clone -q --depth 1 "file://$PWD" ../clone; cd ../clone`, " User:second"},
		"shared":       {usualRepo + `; git clone -q --shared . ../clone; cd ../clone`, " User:first"},
		"split index":  {`git config core.splitIndex true; git config index.version 4; ` + usualRepo, " User:first"},
		"sparse index": {`mkdir out; touch out/x; ` + usualRepo + `; git sparse-checkout set --cone --sparse-index in`, " User:first"},
		"worktree":     {usualRepo + `; git worktree add -q '../odd: "name' -b linked; cd ../odd*`, " User:first"},
		"partial": {
			`mkdir out; echo x > out/x; ` + usualRepo + `; git config uploadpack.allowFilter true
			git clone -q --sparse --filter=blob:none "file://$PWD" ../clone; cd ../clone`, " User:first",
		},
		"subfolder":    {`echo beside > x; echo '*.log' > .gitignore; mkdir -p a/b; cd a/b; touch x.log; git add ../..; ` + usualRepo, " User:first"},
		"in submodule": {usualRepo + `; git init -q ../outer; cd ../outer; git submodule add -q ../repo sub; cd sub`, " User:first"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, c.setUp+`; edit f 9 user`)
			const status = `git status -s . | tr ' ' _`
			before := d.user(status)
			d.same(d.prompt("a", status), before)
			d.in("a", `echo a > h; git add -A; git commit -qm mine`)
			d.prompt("b", `echo b > i; git add i; git commit -qm other i`)
			d.land("b")
			d.land("a")
			d.same(d.user(gitLog+`git show HEAD:./h HEAD:./i; git fsck --no-dangling`), "a:mine b:other"+c.log+" a b")
			d.same(d.user(status), before)
			d.same(d.prompt("a", status), before)
			d.in("a", `git reset -q --hard; git fsck --no-dangling`)
			d.land("a")
			d.same(d.user(status), before)
		})
	}
}

func TestFilesThatGitConvertsAreComparedAsGitDoes(t *testing.T) {
	d := newGitDesk(t, `git config core.autocrlf true; printf '%s\r\n' 1 2 3 4 5 > f; git add f; git commit -qm first; printf '%s\r\n' 1 2 3 4 user > f`)
	d.prompt("a", `printf '%s\r\n' a 2 3 4 user > f; git commit -qam mine; git stash -q; git reset -q --hard`)
	d.land("a")
	d.same(d.user(`git show HEAD:f | tr '\r' R; tr '\r' R < f`), "a 2 3 4 5 aR 2R 3R 4R userR")
}

func TestSubmodulesAndNestedRepositoriesHaveTheirOwnGit(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git clone -q . ../lib; git submodule add -q ../lib sub; git commit -qm sub; git clone -q ../lib nested`)
	d.same(d.prompt("a", gitStatus+`git -C sub log --format=%s`), "??_nested/ first")
	d.in("a", `(cd sub; edit f 1 a; git commit -qam inner); git commit -qam bump; cd nested; edit f 1 a; git commit -qam nested`)
	d.user(`cd sub; edit g 1 user; git commit -qam theirs`)
	if landing := d.land("a"); landing.Commits != 3 {
		t.Fatalf("%d commits landed, want 3: %q", landing.Commits, landing.Notes)
	}
	d.same(d.user(gitStatus+`git log -1 --format=%s; git -C sub log --format=%s; git -C nested log --format=%s`), "??_nested/ bump inner theirs first nested first")

	d.user(`rm -rf nested`)
	d.same(d.prompt("a", `test ! -e nested/.git;`+gitStatus), "")
}

func TestAFolderWithoutGitGetsItLater(t *testing.T) {
	d := newGitDesk(t, `rm -rf .git; echo x > f`)
	d.prompt("a", `test ! -e .git; echo a > g`)
	d.land("a")
	d.user(`git init -q; git add .; git commit -qm first`)
	d.same(d.prompt("a", gitLog+gitStatus), "User:first")
	d.in("a", `rm -rf .git; git init -q; git add .; git commit -qm anew`)
	d.land("a")
	d.same(d.prompt("a", gitLog), "User:first")
}

func TestWithoutGitInstalledFilesLandAndTheDraftSaysWhy(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	d.opts.Env = []string{"PATH=/nowhere", "HOME=" + d.home}
	d.says(d.catchUp("a").Notes, "git is not installed")
	d.in("a", `git status 2>&1 | grep -q 'not installed'; edit f 1 a`)
	d.land("a")
	d.same(d.user(gitStatus), "_M_f")

	without := d.opts.Env
	for _, env := range [][]string{d.env, without, d.env} {
		d.restart()
		d.opts.Env = env
		d.prompt("a", `git commit -qm kept --allow-empty`)
	}
	d.land("a")
	d.same(d.user(gitLog), "a:kept a:kept a:kept User:first")
}

func TestADraftsGitCannotMakeBatonRunAProgramOrWriteOutside(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; mkdir ../outside; printf '#!/bin/sh\ntouch %s/outside/ran\n' "$HOME" > ../program; chmod +x ../program`)
	d.prompt("a", `edit f 1 a; echo '* filter=x diff=x merge=x' > .gitattributes; git add .; git commit -qm mine; edit g 1 a; git add g
		for key in core.fsmonitor filter.x.clean filter.x.smudge diff.x.textconv merge.x.driver; do git config $key ~/program; done
		for hook in reference-transaction post-index-change post-commit; do cp ~/program .git/hooks/$hook; done
		git config core.worktree ~/outside; ln -sf ~/outside/packed .git/packed-refs; ln -sf ~/outside/log .git/logs/HEAD; mkfifo .git/objects/pack/pack-1.pack`)
	d.user(`edit g 9 user; git commit -qam theirs; git tag v1`)
	d.land("a")
	d.same(d.user(gitLog+`ls ../outside`), "a:mine User:theirs User:first")

	// A .git that is a link to the checkout's is replaced, and not written through.
	d.in("a", `rm -rf .git; ln -s ~/repo/.git .git`)
	digest := d.user(gitDigest)
	d.same(d.prompt("a", `test ! -h .git;`+gitLog), "a:mine User:theirs User:first")
	d.same(d.user(gitDigest), digest)
	if _, err := os.Stat(filepath.Join(d.home, "outside", "ran")); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("the draft's program ran: %v", err)
	}
}

func TestACommitOfALineAfterTheUsersLeavesTheUsersUncommitted(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; echo user >> f; echo user > notes`)
	d.prompt("a", `echo a >> f; git commit -qam mine`)
	d.land("a")
	d.same(d.user(`git show HEAD:f | tail -2; tail -2 f`), "9 a user a")

	// A prompt that does nothing but commit takes the user's work along.
	d.prompt("a", `echo a >> notes`)
	d.land("a")
	d.prompt("a", `git add -A; git commit -qm all`)
	d.land("a")
	d.same(d.user(gitLog+gitStatus), "a:all a:mine User:first")
}

func TestADraftThatComesBackBringsNoCommitsOfTheUsers(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git branch dev`)
	d.prompt("a", `git checkout -qb side`)
	d.user(`git commit -qm "on main" --allow-empty; git checkout -q dev`)
	d.prompt("a", `git checkout -q main; edit f 1 a; git commit -qam mine`)
	d.land("a")
	d.same(d.user(gitLog), "a:mine User:first")
}

func TestADraftsGitWaitsForTheFilesOfATurnThatIsHeld(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	d.catchUp("a")
	turn := acquire(t, attach(t, d.w, "holder", workspace.ReadWrite))
	d.user(`edit f 1 holder; git commit -qam held`)
	d.same(d.prompt("a", gitLog+gitStatus), "User:first")
	turn.Release()
	d.same(d.prompt("a", gitLog+gitStatus), "User:held User:first")
}

func TestADraftHasSettingsAndHooksThatDependOnTheCheckoutsPlace(t *testing.T) {
	d := newGitDesk(t, usualRepo+`; git config --global "includeIf.gitdir:$PWD/.path" ~/work; git config -f ~/work user.email 'work@example.com'
		git config include.path ../shared; git config -f shared own.key 'a "b" \c'; git config alias.odd '!echo "x;#"'
		printf '#!/bin/sh\ntouch hooked\n' > hook; chmod +x hook; mkdir .git/hooks; ln -s ../../hook .git/hooks/post-commit`)
	d.same(d.prompt("a", `git config user.email; git config own.key; git odd; git commit -qm x --allow-empty; ls hooked`), `work@example.com a "b" \c x;# hooked`)
	d.user(`rm .git/hooks/post-commit`)
	d.prompt("a", `rm hooked; git commit -qm y --allow-empty; test ! -e hooked`)
}

func TestWhatLFSHasStoredLandsWithTheCommit(t *testing.T) {
	d := newGitDesk(t, usualRepo)
	const stored = `.git/lfs/objects/87/42/87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7`
	d.prompt("a", `mkdir -p $(dirname `+stored+`); echo a > `+stored+`; echo forged > .git/lfs/objects/87/42/8742; git commit -qm x --allow-empty`)
	d.land("a")
	d.same(d.user(`find .git/lfs -type f`), stored)
}

func TestAResetTakesNoWorkFromAFileInLFS(t *testing.T) {
	d := newGitDesk(t, `echo '*.big filter=lfs' > .gitattributes; git config filter.lfs.smudge 'cat >/dev/null; echo a'
		git config filter.lfs.clean 'sed "s/^a$/oid sha256:87428fc522803d31065e7bce3cf03fe475096631e5e07bbd7a0fde60c4cf25c7/"'
		echo a > old.big; git add .; git commit -qm first; echo user > old.big; echo user > new.big`)
	d.same(d.prompt("a", `git stash -qu; cat *.big`), "a")
	d.land("a")
	d.same(d.user(`cat *.big`), "user user")
}

func TestDamageToGitHoldsNoFilesBack(t *testing.T) {
	for name, c := range map[string]struct{ agent, user string }{
		"the draft's index":    {`rm .git/index; mkdir .git/index`, ``},
		"the draft's commit":   {`git commit -qam mine; f=.git/objects/$(git rev-parse HEAD | sed 's|..|&/|'); rm -f $f; echo torn > $f`, ``},
		"the checkout's index": {`git commit -qam mine`, `cp .git/index ../index; echo torn > .git/index`},
	} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo)
			d.prompt("a", "edit f 1 a; "+c.agent)
			d.user("git commit -qm theirs --allow-empty; " + c.user)
			d.land("a")
			d.same(d.user(`head -1 f; test ! -e ../index || mv ../index .git/index; git fsck --no-dangling`), "a")
			d.same(d.prompt("a", gitLog+gitStatus), "User:theirs User:first _M_f")
			d.settled("a")
		})
	}
}

// The user's git is a script here, which copies all files at the moment that the branch moves. The copy is what a crash would leave.
func TestACrashWhileCommitsLandLeavesThemWhole(t *testing.T) {
	const copyAll = `case "$*" in *update-ref*) test -e $H/crash || { mkdir $H/crash; cp -pRP $H/repo $H/drafts $H/crash; };; esac`
	for name, script := range map[string]string{"before": copyAll + `; exec $G "$@"`, "after": `$G "$@"; status=$?; ` + copyAll + `; exit $status`} {
		t.Run(name, func(t *testing.T) {
			d := newGitDesk(t, usualRepo+usersWork+`; mkdir ../bin
				printf '#!/bin/sh\nH=%s G=%s PATH=%s\n%s\n' "$HOME" "$(command -v git)" "/usr/bin:/bin" '`+script+`' > ../bin/git; chmod +x ../bin/git`)
			d.opts.Env = []string{"HOME=" + d.home, "PATH=" + filepath.Join(d.home, "bin")}
			d.prompt("a", `edit g 1 a; git commit -qm mine g`)
			d.land("a")
			d.restart()
			d.user(`cd; rm -rf repo drafts; mv crash/* .; test -e repo/.git/index.lock`)
			d.settled("a")
			d.same(d.user(gitLog+gitStatus+`test ! -e .git/index.lock`), "a:mine User:first MM_f ??_notes")
		})
	}
}
