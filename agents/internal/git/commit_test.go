package git

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	poem    = "seq 9 >poem; save\n"
	status  = "git status --porcelain -uall"
	changed = "git show --format= --name-status --no-renames"
	staged  = "git diff --cached -U0 | grep '^[-+][^-+]' || true"
	edited  = "git diff -U0 | grep '^[-+][^-+]' || true"
	shown   = "git show -U0 --format= | grep '^[-+][^-+]'"
)

func TestCommitTakesOnlyItsTurnsAndKeepsWhatIsStaged(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string]string{
		"at the top":        poem,
		"in a subfolder":    "mkdir -p 'a b/[c]'; cd 'a b/[c]'; " + poem,
		"a linked worktree": poem + "git worktree add -q ../linked; cd ../linked",
		"detached":          poem + "git switch -q --detach",
		"SHA-256":           "rm -rf .git; git init --object-format=sha256; " + poem,
		"a split index":     "git config core.splitIndex true; " + poem,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, setup)
			d.turn("edit poem 1 mine; echo x >other; git add poem other", "edit poem 4 four", "edit poem 5 five", "edit poem 9 nine")
			files := d.sh("cksum poem other; ls -il")
			p := d.commit(3)
			d.is("changes", p.Changes, "[{poem modified 1 1 text}]")
			d.prints(shown, "-5|+five")
			d.prints(staged, "+x|-1|+mine")
			d.prints(edited, "-4|+four|-9|+nine")
			d.prints("git log -1 --format=%an,%s", "Ada,work")
			d.is("the working files", d.sh("cksum poem other; ls -il"), files)
			d.is("pending", d.pending(), "[1 2 4]")
			d.is("a second commit", d.plan([]int{3}).Changes, "[]")
			d.commit(4, 2, 1)
			d.prints(status, "")
			d.is("pending", d.pending(), "[]")
		})
	}
}

func TestCommitGivesWhatGitAddWould(t *testing.T) {
	t.Parallel()
	const crlf = `printf '%s\r\n' 1 2 3 4 5 >poem; `
	// This filter stores a pointer, as LFS does, and is found from the top of the working tree.
	const lfs = `echo 'cksum' >clean.sh; git config filter.big.clean 'sh ./clean.sh'; echo '*.bin filter=big' >.gitattributes; `
	for name, c := range map[string][2]string{
		"kinds of file":       {poem + "echo a >gone; echo b >old; echo c >tool; ln -s poem link; echo d >was; save", `rm gone link was; mv old new; chmod +x tool; ln -s new link; ln -s nowhere was; printf '\0\1' >bin; : >empty; mkdir hollow; edit poem 2 two`},
		"odd names":           {poem, `for f in ' a b ' -n '*' ':(top)x' 'q"\' "$(printf 'x\ny')" 日本; do echo "$f" >"./$f"; done; echo >"$(printf 'caf\351')" || true`},
		"file and folder":     {"echo a >a; mkdir b c; echo x >b/x; echo y >c/y; save", "rm -r a b c; mkdir a; echo x >a/x; echo b >b; ln -s a c"},
		"an unborn branch":    {":", "echo a >a; mkdir d; echo b >d/b"},
		"autocrlf":            {"git config core.autocrlf true; " + crlf + "save", "edit poem 2 two; cp poem new"},
		"autocrlf on input":   {"git config core.autocrlf input; " + crlf + "save", "edit poem 2 two"},
		"committed with CRLF": {crlf + "save; git config core.autocrlf true", "edit poem 2 two; cp poem new"},
		"CRLF left alone":     {crlf + "save", "edit poem 2 two; cp poem new"},
		"text=auto":           {"echo '* text=auto' >.gitattributes; " + crlf + "save", "edit poem 2 two"},
		"a filter":            {lfs + "echo 1 >a.bin; save", "echo 22 >a.bin; echo 3 >b.bin"},
		"ident":               {`echo '* ident' >.gitattributes; save`, `echo '$Id: 1234 $' >a`},
		"no file modes":       {"git config core.fileMode false; " + poem, "edit poem 2 two; echo >new; chmod +x poem new"},
		"intent to add":       {poem, "echo a >new; git add -N new"},
		"git mv and an edit":  {poem, "git mv poem song; edit song 2 two"},
		"a sparse checkout":   {"mkdir in out; echo >in/a; echo >out/b; save; git sparse-checkout set --sparse-index in", "echo 2 >in/a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, c[0])
			d.turn(c[1])
			want := d.sh(`export GIT_INDEX_FILE=$HOME/index; cp .git/index ~ || true; git add -A; git write-tree`)
			d.is("pending", d.pending(), "[1]")
			d.commit(1)
			got, err := d.open().Status(t.Context())
			d.is("uncommitted", fmt.Sprint(got.Uncommitted, err), "0 <nil>")
			d.prints("git rev-parse HEAD^{tree}; git fsck --no-dangling; "+status, want)
		})
	}
}

func TestCommitMergesFilesWhoseLineEndsGitConverts(t *testing.T) {
	t.Parallel()
	d := newDesk(t, `git config core.autocrlf true; printf '%s\r\n' 1 2 3 >poem; save`)
	d.turn("edit poem 1 one", "edit poem 3 three")
	d.commit(2)
	d.prints("git show HEAD:poem", "1|2|three")
}

func TestPlanNamesTheTurnsThatAreNeeded(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		turns []string
		want  string
	}{
		"the same line":        {[]string{"edit poem 2 two", "edit poem 8 eight", "edit poem two II"}, "[1] [poem] []"},
		"a new file":           {[]string{"seq 3 >new", "edit new 3 three"}, "[1] [new] []"},
		"what that needs":      {[]string{"echo a >new", "echo b >new; edit poem 2 two", "edit poem two II"}, "[1 2] [new poem] []"},
		"lines never in HEAD":  {[]string{"echo debug >>poem", "seq 9 >poem; edit poem 1 one"}, "[1] [poem] []"},
		"a file made anew":     {[]string{"rm poem", "echo a >poem", "echo b >>poem"}, "[1 2] [poem] []"},
		"a binary file":        {[]string{`printf '\0a' >poem`, `printf '\0b' >poem`}, "[1] [poem] []"},
		"a file in the way":    {[]string{"rm poem", "mkdir poem; echo >poem/a"}, "[1] [poem] []"},
		"a folder in the way":  {[]string{"rm -r dir", "echo >dir"}, "[1] [dir/a] []"},
		"an edit from before":  {[]string{"edit dirty mine theirs"}, "[] [dirty] [dirty]"},
		"beside such an edit":  {[]string{"edit dirty 3 three"}, "[] [] []"},
		"committed with git":   {[]string{"edit poem 2 two; git commit -qm x poem", "edit poem two II"}, "[] [] []"},
		"a mode and a content": {[]string{"edit poem 2 two", "chmod +x poem"}, "[] [] []"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, "mkdir dir; echo >dir/a; seq 3 >dirty; "+poem+"edit dirty 1 mine")
			p := d.plan([]int{d.turn(c.turns...).Number})
			d.is("needs, conflicts and hopeless", fmt.Sprint(p.Needs, p.Conflicts, p.Hopeless), c.want)
			if len(p.Hopeless) == 0 {
				d.commit(append(p.Needs, len(c.turns))...)
			}
		})
	}
}

func TestWhatTheUserTookBackIsNotCommitted(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("edit poem 1 one; edit poem 9 nine; echo >junk")
	d.undo(1, "edit poem nine 9")
	d.turn("rm junk").ByUser = true
	d.is("needs", d.plan([]int{1}).Needs, "[2]")
	d.is("left", d.commit(1, 2).Left, "map[junk:taken_back]")
	d.prints(shown+"; "+status, "-1|+one")
}

func TestNeighboursAreCommittedInEitherOrder(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "echo a >log; save")
	d.turn("echo b >>log", "echo c >>log", "echo d >>log")
	for _, next := range []struct {
		turn int
		want string
	}{{3, "a|d"}, {1, "a|b|d"}, {2, "a|b|c|d"}} {
		d.commit(next.turn)
		d.prints("git show HEAD:log", next.want)
	}
}

func TestTheFirstOfTwoRenamesKeepsItsFile(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("mv poem b", "mv b c")
	d.commit(1)
	d.prints(changed, "A\tb|D\tpoem")
	d.commit(2)
	d.prints("git ls-files; "+status, "c")
}

func TestCommitLeavesOutAndNames(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "echo '*.log' >.gitignore; echo >kept.log; git add -f kept.log; git init -q sub; (cd sub; echo >a; save); "+poem)
	d.turn("echo k >.env; echo l >a.log; echo m >kept.log; seq 50000 >big; echo n >sub/a; git init -q nest; echo o >nest/b")
	d.is("left", d.commit(1).Left, "map[.env:secret a.log:ignored big:too_large nest/b:in_submodule sub/a:in_submodule]")
	d.prints(changed, "M\tkept.log")
	d.is("pending", d.pending(), "[]")
	d.is("a secret by name", d.plan([]int{1}, ".env").Changes, "[{.env added 1 0 text}]")
	d.is("a secret in a named folder", d.plan([]int{1}, ".").Changes, "[]")
}

func TestCommitNamesWhatGitIsToldToOverlook(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "echo >a; echo >b; "+poem+"git update-index --skip-worktree a; git update-index --assume-unchanged b")
	d.turn("echo x >a; echo x >b; edit poem 1 one")
	d.is("left", d.commit(1).Left, "map[a:ignored b:ignored]")
	d.prints("git ls-files -v", "S a|h b|H poem")
}

func TestCommitOfSomePaths(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("mkdir src; echo >src/a; echo >srcs")
	_, err := d.open().Plan(t.Context(), d.history(), []int{1}, []string{"sr"})
	d.fails(err, "changed nothing at sr")
	_, err = d.carryOut(d.plan([]int{1}, "src"))
	d.must(err)
	d.prints(changed, "A\tsrc/a")
	d.is("pending", d.pending(), "[1]")
	d.commit(1)
	d.prints(changed, "A\tsrcs")
}

func TestStagedWorkOnTheSameLines(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("edit poem 2 two", "edit poem two II; git add poem")
	d.commit(1)
	d.prints(staged, "-two|+II")
	d.turn("edit poem II deux")
	d.commit(2, 3)
	d.prints(status, "")

	d.turn("edit poem 5 only-staged; git add poem; edit poem only-staged five")
	d.is("staged", d.plan([]int{4}).Staged, "[poem]")
}

func TestPendingFollowsWhatGitDoes(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem)
	d.turn("edit poem 1 one", "edit poem 5 five", "edit poem 9 nine")
	d.commit(2)
	d.sh("git commit -q --amend -m reworded")
	d.is("after an amend", d.pending(), "[1 3]")
	d.sh("git reset -q HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
	d.is("after a reset", d.pending(), "[1 2 3]")
	d.sh("save")
	d.is("after a commit with git", d.pending(), "[]")
}

func TestHooks(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem+`git config core.hooksPath ~/hooks; hook pre-commit 'git diff --cached --name-only; exit 1'; echo >mine; git add mine`)
	d.turn("echo a >new")
	d.is("hooks", d.plan([]int{1}).Hooks, "[pre-commit]")
	before := d.sh("git rev-parse HEAD; cksum .git/index")
	_, err := d.carryOut(d.plan([]int{1}))
	d.fails(err, "nothing was committed")
	d.is("the hook's output", &d.output, "new\n")
	d.is("HEAD and the index", d.sh("git rev-parse HEAD; cksum .git/index"), before)

	d.sh(`hook pre-commit 'echo A >new; git add new'; hook commit-msg 'echo Checked >>$1'`)
	rewritten, err := d.carryOut(d.plan([]int{1}))
	d.is("rewritten", fmt.Sprint(rewritten, err), "[new] <nil>")
	d.prints("git log -1 --format=%B; git show HEAD:new; "+status, "work|Checked||A|A  mine")
	d.is("pending", d.pending(), "[]")
}

func TestAHookThatFormatsAndRefusesIsNamed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem+`hook pre-commit 'echo A >new; test "$(git show :new)" = A'`)
	d.turn("echo a >new; edit poem 1 one")
	_, err := d.carryOut(d.plan([]int{1}))
	d.fails(err, "a hook changed new, which is now a turn")
	d.commit(1, d.turn(":").Number)
	d.prints(status, "")
}

func TestAHookThatStashesSeesJustTheCommit(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem+`hook pre-commit 'git diff >~/rest; git checkout -q .; grep [a-z] poem; git apply ~/rest'`)
	d.turn("edit poem 1 one", "edit poem 9 nine")
	d.commit(2)
	d.is("what the hook saw", &d.output, "nine\n")
	d.prints(edited, "-1|+one")
}

func TestCommitIsSigned(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("ssh-keygen is not installed")
	}
	d := newDesk(t, poem+`ssh-keygen -q -t ed25519 -N '' -f ~/key; git config gpg.format ssh; git config user.signingKey ~/key; git config commit.gpgSign yes`)
	d.turn("echo >new")
	d.is("signs", d.commit(1).Signs(), "true")
	d.prints("git cat-file commit HEAD | grep -c 'BEGIN SSH SIGNATURE'", "1")
}

func TestCommitRefusesWhileGitIsBusy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"a held lock":          {": >.git/index.lock", "another git holds"},
		"a new commit":         {"git commit -qm other --allow-empty", "changed meanwhile"},
		"another branch":       {"git switch -qc other", "changed meanwhile"},
		"more is staged":       {"edit poem 9 nine; git add poem", "changed meanwhile"},
		"a move during a hook": {`hook pre-commit 'git update-ref HEAD $(git commit-tree -p HEAD -m other HEAD^{tree})'`, "changed meanwhile"},
		"no identity":          {"git config user.name ''", "nothing was committed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, poem)
			d.turn("edit poem 1 one")
			p := d.plan([]int{1})
			d.sh(c[0])
			index := d.sh("cksum .git/index")
			_, err := d.carryOut(p)
			d.fails(err, c[1])
			d.prints("git show HEAD:poem | head -1; cksum .git/index", "1|"+index)
		})
	}
}

func TestAnInterruptWaitsForTheHookAndKeepsAMadeCommit(t *testing.T) {
	t.Parallel()
	for hook, want := range map[string]string{"pre-commit": "saved|?? new", "post-commit": "work"} {
		d := newDesk(t, poem+"hook "+hook+` 'exec >&- 2>&-; trap "sleep 0.2; echo >~/tidied; exit 1" INT; echo >~/began; while :; do sleep 0.05; done'`)
		d.turn("echo >new")
		ctx, interrupt := context.WithCancel(t.Context())
		p, err := d.open().Plan(ctx, d.history(), []int{1}, nil)
		d.must(err)
		go func() {
			defer interrupt()
			for !exists(d.home+"/began") && ctx.Err() == nil {
				time.Sleep(5 * time.Millisecond)
			}
		}()
		_, err = d.carryOut(p)
		d.is("whether it failed", err != nil, fmt.Sprint(hook == "pre-commit"))
		d.prints("test -e ~/tidied; git log -1 --format=%s; "+status, want)
	}
}

// Turns make random edits or restores, and are committed in a random order along with what they need. Each commit must have
// exactly its turns' lines, and in the end nothing may be left.
func TestTurnsCommittedInAnyOrderAddUp(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 1))
			d := newDesk(t, "seq 12 >a; seq 21 32 >b; save")
			added := map[int][]string{}
			for number := 1; number <= 7; number++ {
				d.sh(fmt.Sprintf("mkdir ~/%d; cp [abc] ~/%[1]d || true", number-1))
				if to := random.IntN(4 * number); to < number-1 {
					d.restore(to, fmt.Sprintf("rm -f [abc]; cp ~/%d/* . || true", to))
					continue
				}
				for edit := range 1 + random.IntN(2) {
					name, line := d.dir+"/"+string(rune('a'+random.IntN(3))), fmt.Sprintf("turn%d.%d\n", number, edit)
					old, _ := os.ReadFile(name)
					lines := slices.Collect(strings.Lines(string(old)))
					at := random.IntN(len(lines) + 1)
					lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), []string{line}[:min(random.IntN(4), 1)]...)
					if d.must(os.WriteFile(name, []byte(strings.Join(lines, "")), 0o644)); random.IntN(12) == 0 {
						d.must(os.Remove(name))
					}
				}
				d.turn([]string{":", ":", ":", "git add -A"}[random.IntN(4)])
				added[number] = strings.Fields(d.sh(fmt.Sprintf("grep -hs turn%d a b c || true", number)))
			}
			final := strings.Fields(d.sh("cat [abc] || true"))
			var committed []string
			for pending := d.pending(); len(pending) > 0; pending = d.pending() {
				chosen := []int{pending[random.IntN(len(pending))]}
				chosen = append(chosen, d.plan(chosen).Needs...)
				if len(d.plan(chosen).Changes) == 0 { // They cancel each other out.
					chosen = slices.Concat(pending, d.plan(pending).Needs)
				}
				if len(d.plan(chosen).Staged) > 0 {
					d.sh("git reset -q")
				}
				d.commit(chosen...)
				for _, number := range chosen {
					committed = append(committed, added[number]...)
				}
				inHead := strings.Fields(d.sh("git grep -h turn HEAD || true"))
				for _, line := range inHead {
					d.is(line+" is of a committed turn", slices.Contains(committed, line), "true")
				}
				for _, line := range committed {
					d.is(line+" is in HEAD, unless it was removed", slices.Contains(inHead, line) || !slices.Contains(final, line), "true")
				}
			}
			d.prints("git add -A; "+status, "")
		})
	}
}
