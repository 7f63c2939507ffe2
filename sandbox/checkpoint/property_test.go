package checkpoint

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks go further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func drawContent(t *rapid.T) string {
	pieces := []string{"a\n", "b\n", "c\n", "d\n", "\n", "e\r\n", "f", "\r", "-- a\n", "\\ x\n", "\xff\n", strings.Repeat("same\n", 8)}
	content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12).Draw(t, "content"), "")
	return content + pick(t, "", "", "", "", "\x00\x01")
}

// mutate makes a few edits. Its few names make files, links and folders replace each other.
func mutate(t *rapid.T, r *rig) {
	names := []string{"a", "a", "a", "b", "b", "a b", "a.c", "new\nline", "\x1b[1m\"q\"\\", "é ", "-x\t"}
	if runtime.GOOS == "linux" {
		names = append(names, "\xff\xfe")
	}
	for range rapid.IntRange(1, 6).Draw(t, "edits") {
		name := path.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "path")...)
		if existing := slices.Sorted(maps.Keys(snapshot(t, r.root))); len(existing) > 0 && rapid.Bool().Draw(t, "existing") {
			name = pick(t, existing...)
		}
		for i := range len(name) {
			if name[i] != '/' {
				continue
			}
			if info, err := os.Lstat(r.at(name[:i])); err != nil || !info.IsDir() {
				r.remove(name[:i])
				must(t, os.Mkdir(r.at(name[:i]), 0o755))
			}
		}
		info, err := os.Lstat(r.at(name))
		switch op := pick(t, "write", "write", "splice", "splice", "chmod", "link", "folder", "remove"); {
		case op == "splice" && err == nil && info.Mode().IsRegular():
			old := r.read(name)
			cut := rapid.IntRange(0, len(old)).Draw(t, "cut")
			r.write(name, old[:cut]+drawContent(t)+old[min(cut+3, len(old)):])
		case op == "chmod" && err == nil && info.Mode().IsRegular():
			r.chmod(name, pick[fs.FileMode](t, 0o755, 0o644, 0o600, 0o770))
		case op == "chmod" && err == nil && info.IsDir():
			r.chmod(name, pick[fs.FileMode](t, 0o700, 0o775))
		default:
			r.remove(name)
			switch op {
			case "link":
				must(t, os.Symlink(pick(t, "a", "b", "..", "no where"), r.at(name)))
			case "folder":
				must(t, os.Mkdir(r.at(name), 0o755))
			case "write", "splice", "chmod":
				r.write(name, drawContent(t))
			}
		}
	}
}

func TestRestoringACheckpointGivesThatTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, Options{})
		if rapid.Bool().Draw(t, "plain") {
			r.files = plain{r.files}
		}
		ids, trees := []ID{r.take()}, []map[string]state{{}}
		for range rapid.IntRange(1, 5).Draw(t, "turns") {
			mutate(t, r)
			ids, trees = append(ids, r.take()), append(trees, snapshot(t, r.root))
			switch pick(t, "", "", "", "reopen", "rest", "collect") {
			case "reopen":
				r.reopen()
			case "rest":
				r.unloadIfIdle()
			case "collect":
				ids, trees = ids[1:], trees[1:]
				must(t, r.Collect(t.Context(), ids))
			}
		}
		current := ids[len(ids)-1]
		for range 3 {
			i := rapid.IntRange(0, len(ids)-1).Draw(t, "target")
			equal(t, "left", r.restore(current, ids[i]), nil)
			equal(t, "tree", snapshot(t, r.root), trees[i])
			current = r.take()
			equal(t, "ID", current, ids[i])
		}
	})
}

// asGitSees drops folders, and all of a mode but its kind and whether it runs.
func asGitSees(found map[string]state) map[string]state {
	maps.DeleteFunc(found, func(_ string, s state) bool { return s.mode.IsDir() })
	for name, s := range found {
		found[name] = state{s.mode & (fs.ModeType | 0o100), s.content}
	}
	return found
}

func TestGitApplyOfADiffGivesTheTreeAfter(t *testing.T) {
	needGit(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, Options{})
		mutate(t, r)
		mutate(t, r)
		before, old := r.take(), asGitSees(snapshot(t, r.root))
		mutate(t, r)
		after, want := r.take(), asGitSees(snapshot(t, r.root))
		r.restore(after, before)
		// Git knows no empty folder, and cannot put a file where one is nested.
		for _, name := range slices.Backward(slices.Sorted(maps.Keys(snapshot(t, r.root)))) {
			if _, isFile := old[name]; !isFile {
				_ = os.Remove(r.at(name))
			}
		}
		if diff := r.diff(before, after, DiffOptions{}); strings.Contains(diff, "diff --git") {
			git(t, r.root, diff, "apply")
		}
		equal(t, "tree", asGitSees(snapshot(t, r.root)), want)
	})
}

func TestUndoingTurnsLastFirstGivesEachEarlierTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, Options{})
		ids, trees := []ID{r.take()}, []map[string]state{{}}
		for range 3 {
			mutate(t, r)
			ids, trees = append(ids, r.take()), append(trees, snapshot(t, r.root))
		}

		// Out of order, whatever the turn did not touch stays, unless it is in conflict.
		reversal, err := r.Revert(t.Context(), ids[1], ids[2], ids[3])
		must(t, err)
		equal(t, "left", r.restore(ids[3], reversal.ID), nil)
		got := snapshot(t, r.root)
		for _, tree := range trees[1:] {
			for name, s := range tree {
				before, after, current := trees[1][name], trees[2][name], trees[3][name]
				switch {
				case s.mode.IsDir(), slices.ContainsFunc(reversal.Conflicts, func(at string) bool { return strings.HasPrefix(name+"/", at+"/") }):
				case before == after && !current.mode.IsDir():
					equal(t, "untouched "+name, got[name], current)
				case after == current && !before.mode.IsDir() && !got[name].mode.IsDir():
					equal(t, "taken back "+name, got[name], before)
				}
			}
		}
		r.restore(reversal.ID, ids[3])

		for i := 3; i > 0; i-- {
			conflicts, left := r.undo(ids[i-1], ids[i])
			equal(t, "conflicts and left", append(conflicts, left...), nil)
			equal(t, "tree", snapshot(t, r.root), trees[i-1])
		}
	})
}

func TestRevertKeepsLaterEditsAndReportsTrueConflicts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const lines = 16
		ending := pick(t, "\n", "\r\n")
		draw := func(who string) map[int]string {
			edits := map[int]string{}
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, lines-1), 1, 3).Draw(t, who) {
				edits[i] = strings.Repeat(fmt.Sprint(who, i, ending), rapid.IntRange(1, 2).Draw(t, "length"))
			}
			return edits
		}
		render := func(layers ...map[int]string) (text string) {
			for i := range lines {
				line := fmt.Sprint("line", i, ending)
				for _, edits := range layers {
					if edited, ok := edits[i]; ok {
						line = edited
					}
				}
				text += line
			}
			return text
		}
		bad, later := draw("bad"), draw("later")
		r := newRig(t, Options{})
		before, after := r.take("f", render()), r.take("f", render(bad))
		r.write("f", render(bad, later))
		conflicts, _ := r.undo(before, after)
		for i := range bad {
			if _, both := later[i]; both {
				equal(t, "conflicts", conflicts, []string{"f"})
				return
			}
		}
		equal(t, "conflicts", conflicts, nil)
		equal(t, "file", r.read("f"), render(later))
	})
}
