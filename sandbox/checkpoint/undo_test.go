package checkpoint

import (
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

func (r *rig) planUndo(before, after ID, opts UndoOptions) UndoPlan {
	r.t.Helper()
	plan, err := r.PlanUndo(r.t.Context(), r.files, before, after, r.take(), opts)
	must(r.t, err)
	return plan
}

// undoWith carries out a plan that has no conflict.
func (r *rig) undoWith(before, after ID, opts UndoOptions) UndoPlan {
	r.t.Helper()
	plan := r.planUndo(before, after, opts)
	equal(r.t, "conflicts", plan.Conflicts, nil)
	for _, at := range r.restore(r.take(), plan.ID) {
		plan.Left[at] = Obstructed
	}
	return plan
}

// turn returns the checkpoints around a script.
func (d *desk) turn(script string) (before, after ID) {
	d.t.Helper()
	before = d.take()
	d.sh(script)
	return before, d.take()
}

func doubts(t tester, plan UndoPlan, words ...string) {
	t.Helper()
	all := strings.Join(plan.Doubts, "\n")
	equal(t, "whether there are doubts: "+all, all != "", len(words) > 0)
	for _, word := range words {
		equal(t, word+" is in: "+all, strings.Contains(all, word), true)
	}
}

func TestAnIgnoredFileThatHasChangedSinceIsLeftAndNamed(t *testing.T) {
	d := newDesk(t, "w", `repo w; rule .gitignore '*.out' .env; put notes .env watched.out gone.out tracked.out; git add -f tracked.out`)
	before, after := d.turn("for f in notes .env watched.out gone.out new.out tracked.out .notes.swp; do echo turn >>$f; done")
	d.sh("for f in watched.out new.out .notes.swp; do echo later >>$f; done; rm gone.out; echo other >tracked.out")
	equal(t, "conflicts", d.planUndo(before, after, UndoOptions{}).Conflicts, []string{"tracked.out"})

	plan := d.undoWith(before, after, UndoOptions{Except: []string{"tracked.out"}})
	equal(t, "left", plan.Left, map[string]LeftReason{"watched.out": ChangedSince, "new.out": ChangedSince, "gone.out": ChangedSince})
	equal(t, "content", d.sh("cat notes .env watched.out"), "notes\n.env\nwatched.out\nturn\nlater\n")
}

func TestAnUndoOfSomePaths(t *testing.T) {
	for name, c := range map[string]struct {
		opts UndoOptions
		stay []string
	}{
		"a file":        {UndoOptions{Paths: []string{"a"}}, []string{"d/b", "d/c", "gone/e", "gone/f", "new/g", "new/h", "swap", "swap/i"}},
		"a folder":      {UndoOptions{Paths: []string{"./d/", "swap"}}, []string{"a", "gone/e", "gone/f", "new/g", "new/h"}},
		"part of one":   {UndoOptions{Paths: []string{"gone/e", "new/g", "swap/i"}}, []string{"a", "d/b", "d/c", "gone/f", "new/h", "swap"}},
		"exceptions":    {UndoOptions{Except: []string{"d/c", "gone/f", "new/h"}}, []string{"d/c", "gone/f", "new/h"}},
		"both together": {UndoOptions{Paths: []string{".", "d/b"}, Except: []string{"d"}}, []string{"d/b", "d/c"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, Options{})
			before := r.take("a", "1", "d/b", "1", "d/c", "1", "gone/e", "1", "gone/f", "1", "swap", "1")
			r.remove("gone")
			r.remove("swap")
			after := r.take("a", "2", "d/b", "2", "d/c", "2", "new/g", "2", "new/h", "2", "swap/i", "2")
			equal(t, "left", len(r.undoWith(before, after, c.opts).Left), 0)
			var stay []string
			for _, line := range r.changes(before, r.take()) {
				if at := strings.Fields(line)[1]; at != "swap/" {
					stay = append(stay, at)
				}
			}
			equal(t, "the changes that stay", stay, c.stay)
		})
	}
}

func TestCommittedLinesArePointedOut(t *testing.T) {
	d := newDesk(t, "mono/web", `repo mono; put web/notes web/old web/uncommitted; git config core.autocrlf true
		printf '1\r\n}\r\n3\r\n' >web/README.md; commit`)
	before, after := d.turn(`printf '1\r\n}\r\n3\r\nmine\r\n}\r\n' >README.md; rm old; printf '\0' >picture; commit
		printf 'agent\r\n}\r\n1\r\n}\r\n3\r\nmine\r\n}\r\n' >README.md; echo agent >>notes`)
	d.sh("git pack-refs --all; echo later >>uncommitted; git commit -qm later uncommitted")
	plan := d.planUndo(before, after, UndoOptions{})
	doubts(t, plan)
	equal(t, "committed", fmt.Sprint(plan.Committed), "[README.md (lines 6-7) old picture]")
	equal(t, "committed in notes", d.planUndo(before, after, UndoOptions{Paths: []string{"notes"}}).Committed, nil)

	d.opts.Env = []string{"PATH=" + d.home, "HOME=" + d.home}
	d.reopen()
	doubts(t, d.planUndo(before, after, UndoOptions{}), "HEAD has moved from main", "git is not installed")
}

func TestAMoveOfHeadIsDoubted(t *testing.T) {
	const branches = `put f; commit; git checkout -qb other; echo other >f; commit; git checkout -q main; echo main >f; commit; `
	for name, c := range map[string]struct{ at, setup, turn, later, words string }{
		"checkout":    {"w", "", "git checkout -q other", "", "to other ("},
		"detached":    {"w", "", "git checkout -q --detach other", "", "to detached "},
		"rebase":      {"w", "", "git rebase other >/dev/null || :", "", "in the middle of a rebase"},
		"merge":       {"w", "", "git merge other >/dev/null || :", "", "in the middle of a merge"},
		"reset":       {"w", "", "git reset -q --hard HEAD~", "", "from main ("},
		"afterwards":  {"w", "", "put new", "git checkout -q other", "to other ("},
		"worktree":    {"linked", "git worktree add -q ../linked", "git checkout -q other", "", "from linked ("},
		"nested":      {".", "", "cd w; git checkout -q other", "", "in w, git's HEAD"},
		"elsewhere":   {".", "", "put new", "cd w; git checkout -q other", ""},
		"and back":    {"w", "", "git checkout -q other; put new", "git checkout -q main", ""},
		"new branch":  {"w", "", "git checkout -qb new; put new", "", ""},
		"ahead":       {"w", "git checkout -qb ahead; put g; commit; git checkout -q main", "git checkout -q ahead", "", "to ahead ("},
		"only commit": {"w", "", "put new", "git commit -q --allow-empty -m empty", ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, c.at, "repo w; "+branches+c.setup)
			before, after := d.turn(c.turn)
			d.sh(c.later)
			must(t, d.Collect(t.Context(), []ID{before, after}))
			d.reopen()
			words := []string{c.words}
			if c.words == "" {
				words = nil
			}
			doubts(t, d.planUndo(before, after, UndoOptions{}), words...)
		})
	}
}

func TestHeadIsFoundInAReftable(t *testing.T) {
	d := newDesk(t, ".", "")
	if !strings.Contains(d.sh("git init -h 2>&1 || :"), "ref-format") {
		t.Log("git is older than 2.45, so a stand-in answers for it")
		d.sh(`git init -q -b main; echo 'ref: refs/heads/.invalid' >.git/HEAD; rule .git/bin/git '#!/bin/sh' 'case $* in' \
			'*symbolic-ref*) cat "$GIT_DIR/branch";;' '*) printf %040d $(wc -c <"$GIT_DIR/branch");;' esac; chmod +x .git/bin/git`)
		d.opts.Env = append(d.opts.Env, "PATH="+d.at(".git/bin")+":/usr/bin:/bin")
		d.reopen()
	} else {
		d.sh("git init -q -b main --ref-format=reftable; commit")
	}
	d.sh("echo refs/heads/main >.git/branch")
	before, after := d.turn("echo refs/heads/other >.git/branch; put f; (git switch -qc other && commit) 2>/dev/null || :")
	doubts(t, d.planUndo(before, after, UndoOptions{}), "from main (", "to other (")
}

func TestAskingGitWhatWasCommittedRunsNothingOfTheRepositorys(t *testing.T) {
	d := newDesk(t, "w", "repo w; put f; commit")
	before, after := d.turn(`echo more >>f; commit; rule ~/trap '#!/bin/sh' "echo >$HOME/ran"; chmod +x ~/trap; mkdir bin; cp ~/trap bin/git
		blob=$(git rev-parse HEAD~:f); rm -f .git/objects/$(echo $blob | sed 's|..|&/|')
		git config core.repositoryFormatVersion 1; git config extensions.partialClone origin; git config remote.origin.promisor true
		git config remote.origin.url "ext::$HOME/trap"; git config protocol.ext.allow always; git config core.fsmonitor ~/trap`)
	d.opts.Env = append(d.opts.Env, "PATH="+d.at("bin")+":"+os.Getenv("PATH"))
	d.reopen()
	doubts(t, d.planUndo(before, after, UndoOptions{}), "cannot tell what was committed")
	_, err := os.Stat(d.home + "/ran")
	equal(t, "nothing ran", os.IsNotExist(err), true)
}

func TestWhatMayBeTheOnlyCopyIsDoubted(t *testing.T) {
	for script, doubted := range map[string]string{
		"mv data/db db":                         "data/db, and db may be",
		"cat data/db >backup; rm data/db":       "data/db, and backup may be",
		"cat data/notes >notes; rm data/notes":  "data/notes, and notes may be",
		"cat logs/run >kept; rm logs/run":       "logs/run, and kept may be",
		"mv data out":                           "out/db",
		"mv data/deep/db db":                    "db may be",
		"mv data/deep/db notes":                 "notes may be",
		"mv data/deep/db db; echo more >>db":    "db may be",
		"mv ~/download db":                      "db may be",
		"mv build/object db":                    "db may be",
		"mv node_modules/ms ms":                 "ms/f may be",
		"cp -r dist out; rm -r dist":            "dist, and out/a1.js, out/notes may be",
		"cp data/db db; put new":                "",
		"mv notes renamed":                      "",
		"mv notes renamed; echo more >>renamed": "",
		"rm -r node_modules/ms; put new":        "",
		"rm -r dist; put src/notes":             "",
		"rm -r node_modules; put new":           "",
		"rm build/object; put new":              "",
		"rm -r dist; put dist/b2.js new":        "",
		"rm dist/notes; echo more >>notes":      "",
		"rm -r .ruff_cache; put new":            "",
		"rm data/db; echo more >>notes":         "",
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, "w", `put download; repo w; rule .gitignore data/ node_modules/ build/ dist/ logs/ .ruff_cache/
				put notes data/db data/notes data/deep/db node_modules/ms/f dist/a1.js dist/notes .ruff_cache/f
				put build/object build/script logs/run logs/.keep; git add -f build/script logs/.keep`)
			if birthTime(d.at("notes")).IsZero() && strings.Contains(script, ">>db") {
				t.Skip("this file system does not tell when a file was made")
			}
			settle()
			began := time.Now()
			before, after := d.turn(script)
			must(t, d.Collect(t.Context(), []ID{before, after}))
			words := []string{doubted, "only copy"}
			if doubted == "" {
				words = nil
			}
			doubts(t, d.planUndo(before, after, UndoOptions{Began: began}), words...)
		})
	}
}

func TestAnUndoNamesWhatItDoesNotCover(t *testing.T) {
	d := newDesk(t, "w", `repo w; rule .gitignore node_modules/ build/ dist/; put node_modules/ms/f node_modules/kept/f build/a build/b
		git add -f build/a; mkfifo old-fifo; (repo nested)`)
	before, after := d.turn("rm -rf node_modules/ms old-fifo nested; put dist/f; mkfifo new-fifo")
	plan := d.undoWith(before, after, UndoOptions{})
	equal(t, "not covered", plan.NotCovered, []string{"build/", "dist/", "node_modules/"})
	equal(t, "left", plan.Left, map[string]LeftReason{
		"node_modules/ms": NotRecorded, "old-fifo": NotRecorded, "new-fifo": NotRecorded, "nested/.git": NotRecorded,
	})
}

// swapFile writes the start of a swap file as Vim does, at one time and for a file of another.
func (r *rig) swapFile(name string, written, fileTime time.Time) {
	header := binary.LittleEndian.AppendUint32([]byte("b0VIM 9.0\x00\x00\x00\x00\x10\x00\x00"), uint32(fileTime.Unix()))
	r.write(name, string(header))
	must(r.t, os.Chtimes(r.at(name), written, written))
}

func TestAFileThatVimSavedDuringTheChangesIsKept(t *testing.T) {
	r, old := newRig(t, Options{}), time.Now().Add(-time.Hour)
	for _, name := range []string{"just-saved", "saved", "closed", "only-open", "typed-in", "not-vim"} {
		r.write(name, "old")
		r.swapFile("."+name+".swp", old, old)
	}
	before, now := r.take(), time.Now()
	for _, name := range []string{"just-saved", "saved", "closed", "only-open", "typed-in", "not-vim"} {
		r.write(name, "new")
		must(t, os.Chtimes(r.at(name), now, now))
	}
	r.swapFile(".just-saved.swp", now, old)
	r.swapFile(".saved.swp", now.Add(4*time.Second), now)
	r.swapFile(".typed-in.swp", now.Add(4*time.Second), old)
	r.remove(".closed.swp")
	must(t, os.Chtimes(r.root, now, now))
	after := r.take(".not-vim.swp", strings.Repeat("x", 100))

	equal(t, "left unasked", len(r.planUndo(before, after, UndoOptions{}).Left), 0)
	plan := r.undoWith(before, after, UndoOptions{KeepEditorSaves: true, Paths: []string{".", "saved"}})
	equal(t, "left", plan.Left, map[string]LeftReason{"just-saved": SavedInEditor, "closed": SavedInEditor})
	equal(t, "changes", r.changes(before, r.take()), []string{"modified closed text +1 -1", "modified just-saved text +1 -1"})
}

func TestAFileThatVimOnlyLoadedOrHadClosedIsUndone(t *testing.T) {
	d := newDesk(t, "w", "mkdir w; cd w; put loaded sub/closed")
	if birthTime(d.at("loaded")).IsZero() {
		t.Skip("this file system does not tell when a file was made")
	}
	earlier := time.Now().Add(-time.Minute)
	d.swapFile("sub/.closed.swp", earlier, earlier)
	before := d.take()
	d.sh("rm sub/.closed.swp; echo agent | tee -a loaded >>sub/closed")
	must(t, os.Chtimes(d.at("sub"), earlier, earlier))
	must(t, os.Chtimes(d.at("loaded"), earlier, earlier))
	d.swapFile(".loaded.swp", time.Now(), earlier)

	equal(t, "left", d.undoWith(before, d.take(), UndoOptions{KeepEditorSaves: true}).Left, map[string]LeftReason{})
	equal(t, "content", d.sh("cat loaded sub/closed"), "loaded\nsub/closed\n")
}

func TestAnUndoNamesTheHardLinksThatItParts(t *testing.T) {
	d := newDesk(t, "w", `mkdir w; cd w; put edited deleted untouched later plain joined
		for f in edited deleted untouched; do ln $f $f-link; done`)
	before, after := d.turn("echo more | tee -a edited later >>plain; rm deleted; ln -f untouched joined; ln untouched added")
	d.sh("ln later ~/later-link")
	equal(t, "unlinked", d.undoWith(before, after, UndoOptions{}).Unlinked, []string{"deleted", "edited", "edited-link", "later"})
}

func TestRestoringAModeReachesNoOtherHardLink(t *testing.T) {
	r := newRig(t, Options{})
	r.write("a", "same", "b", "same")
	r.chmod("b", 0o600)
	before, want := r.take(), snapshot(t, r.root)
	r.remove("b")
	must(t, syscall.Link(r.at("a"), r.at("b")))
	r.restore(r.take(), before)
	equal(t, "tree", snapshot(t, r.root), want)
}
