package checkpoint

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestUndoingTheTurnThatStoppedIgnoringAFolderKeepsIt(t *testing.T) {
	r := newRig(t, Options{})
	before, want := r.take(".gitignore", "data\n", "data/precious", "x"), snapshot(t, r.root)
	after := r.take(".gitignore", "")
	equal(t, "changes", r.changes(before, after), []string{"modified .gitignore text +0 -1"})
	equal(t, "left", r.restore(after, before), nil)
	equal(t, "tree after a restore", snapshot(t, r.root), want)

	r.write(".gitignore", "", "later", "")
	conflicts, left := r.undo(before, after)
	equal(t, "conflicts and left", append(conflicts, left...), nil)
	r.remove("later")
	equal(t, "tree after an undo", snapshot(t, r.root), want)
}

func TestUndoingTheTurnThatIgnoredAFolderLosesNothing(t *testing.T) {
	r := newRig(t, Options{})
	before := r.take("src/same", "1", "src/edited", "old", "src/deep/deleted", "3")
	r.remove("src/deep")
	after := r.take(".gitignore", "src\n", "src/edited", "new", "src/added", "4")
	equal(t, "changes", r.changes(before, after), []string{"added .gitignore text +1 -0"})
	conflicts, left := r.undo(before, after)
	equal(t, "conflicts", conflicts, nil)
	equal(t, "left", left, []string{"src/edited"})
	equal(t, "paths", r.paths(r.take()), []string{"src/added", "src/deep/deleted", "src/edited", "src/same"})
	equal(t, "what was never recorded", r.read("src/edited"), "new")
}

func TestAChangeInAFolderThatIsNowIgnoredIsAConflict(t *testing.T) {
	r := newRig(t, Options{})
	before, after := r.take("d/f", "1"), r.take("d/f", "2")
	r.write(".gitignore", "d\n")
	conflicts, _ := r.undo(before, after)
	equal(t, "conflicts", conflicts, []string{"d"})
}

func TestRestoreLeavesAllThatIsUnrecorded(t *testing.T) {
	r := newRig(t, Options{MaxFileSize: 20, Skip: []string{"new/skipped"}})
	large := strings.Repeat("x", 21)
	before := r.take(".gitignore", "built/\n", "built", "", "repo", "", "fifo", "", "grew", "", "shrank", large, "edited", "1")
	for _, name := range []string{"built", "repo", "fifo"} {
		r.remove(name)
	}
	must(t, syscall.Mkfifo(r.at("fifo"), 0o600))
	after := r.take("built/f", "", "repo/.git/HEAD", "", "repo/f", "", "grew", large, "shrank", "", "edited", "2",
		"new/built/f", "", "new/large", large, "new/skipped", "", "new/f", "")
	r.write("edited", "3", "new/since", "")

	want := snapshot(t, r.root)
	delete(want, "repo/f")
	delete(want, "new/f")
	equal(t, "left", r.restore(after, before), []string{"built", "edited", "fifo", "grew", "new/large", "repo", "shrank"})
	equal(t, "tree", snapshot(t, r.root), want)
}

func TestRestoreWritesThroughNoLink(t *testing.T) {
	r := newRig(t, Options{})
	before := r.take("d/f", "old", "g", "old", "other/f", "new")
	after := r.take("d/f", "new", "g", "new")
	r.remove("d")
	r.remove("g")
	must(t, os.Symlink("other", r.at("d")))
	must(t, os.Symlink("other/f", r.at("g")))
	equal(t, "left", r.restore(after, before), []string{"d", "g"})
	equal(t, "left once the links are recorded", r.restore(r.take(), before), nil)
	equal(t, "ID", r.take(), before)
}

func TestRestoreInReadOnlyFolders(t *testing.T) {
	unprivileged(t)
	r := newRig(t, Options{})
	r.write("d/e/f", "old", "gone/f", "")
	r.chmod("d/e/f", 0o444)
	r.chmod("d/e", 0o555)
	r.chmod("gone", 0o500)
	before, old := r.take(), snapshot(t, r.root)
	r.chmod("d/e", 0o755)
	r.chmod("gone", 0o755)
	r.remove("d/e/f")
	r.remove("gone")
	r.write("d/e/f/g", "new")
	for _, name := range []string{"d/e/f", "d/e", "d", "."} {
		r.chmod(name, 0o555)
	}
	after, want := r.take(), snapshot(t, r.root)
	equal(t, "left", r.restore(after, before), nil)
	equal(t, "tree", snapshot(t, r.root), old)
	equal(t, "left by a second run", r.restore(after, before), nil)
	equal(t, "left", r.restore(before, after), nil)
	equal(t, "tree", snapshot(t, r.root), want)
	root, err := os.Stat(r.root)
	must(t, err)
	equal(t, "the workspace's mode", root.Mode().Perm(), 0o555)
}

func TestRevertOfModesFoldersAndBinaries(t *testing.T) {
	r := newRig(t, Options{})
	before := r.take("script", "1", "bin", "\x001", "deleted", "1")
	r.chmod("script", 0o755)
	r.remove("deleted")
	after := r.take("new/bad", "", "bin", "\x002")
	current := r.take("script", "2", "new/good", "", "bin", "\x003", "deleted", "2")
	reversal, err := r.Revert(t.Context(), before, after, current)
	must(t, err)
	equal(t, "conflicts", reversal.Conflicts, []string{"bin", "deleted"})
	equal(t, "what remains", r.changes(before, reversal.ID), []string{"added new/good text +0 -0", "modified script text +1 -1"})
	equal(t, "mode", strings.Contains(r.diff(before, reversal.ID, DiffOptions{}), "new mode"), false)
}
