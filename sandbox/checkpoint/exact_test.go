package checkpoint

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/baton/baton/sandbox"
)

const awkwardLimit = 300

// opened runs work while every folder and file is open to its owner, and gives it the modes that they really have.
// It puts back those that work leaves in the map.
func (r *rig) opened(work func(modes map[string]fs.FileMode)) {
	modes := map[string]fs.FileMode{}
	must(r.t, filepath.WalkDir(r.root, func(at string, entry fs.DirEntry, err error) error {
		info, _ := os.Lstat(at)
		if err != nil || at == r.root || entry.Type()&fs.ModeSymlink != 0 || info.Mode()&0o600 == 0o600 {
			return err
		}
		modes[at[len(r.root)+1:]] = info.Mode()
		if !entry.IsDir() {
			return nil // A mode reaches every hard link, so files are opened only once all are noted.
		}
		return os.Chmod(at, 0o700)
	}))
	for name := range modes {
		r.chmod(name, 0o700)
	}
	work(modes)
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
		if info, err := os.Lstat(r.at(name)); err == nil && info.Mode().Type() == modes[name].Type() && !r.behindLink(name) {
			r.chmod(name, modes[name].Perm())
		}
	}
}

func (r *rig) behindLink(name string) bool {
	root, _ := filepath.EvalSymlinks(r.root)
	resolved, _ := filepath.EvalSymlinks(r.at(name))
	return resolved != filepath.Join(root, name)
}

// everything is a snapshot that includes what is unreadable.
func (r *rig) everything() (found map[string]state) {
	r.opened(func(modes map[string]fs.FileMode) {
		found = snapshot(r.t, r.root)
		for name, mode := range modes {
			found[name] = state{mode, found[name].content}
		}
	})
	return found
}

// mutateAwkwardly adds to mutate all that a checkpoint cannot simply store.
func mutateAwkwardly(t *rapid.T, r *rig) {
	r.opened(func(modes map[string]fs.FileMode) {
		mutate(t, r)
		for range rapid.IntRange(1, 5).Draw(t, "awkward edits") {
			found := snapshot(t, r.root)
			folders, files := []string{"."}, []string{}
			for _, name := range slices.Sorted(maps.Keys(found)) {
				if found[name].mode.IsDir() {
					folders = append(folders, name)
				} else if found[name].mode.IsRegular() {
					files = append(files, name)
				}
			}
			dir := pick(t, folders...)
			name := path.Join(dir, pick(t, "a", "b", "c"))
			switch op := pick(t, "large", "fifo", "hard link", "ignore", "read-only", "read-only", "closed", "file mode"); {
			case op == "ignore":
				r.remove(path.Join(dir, ".gitignore"))
				r.write(path.Join(dir, ".gitignore"), pick(t, "a\n", "b/\n", "c\n", ""))
			case op == "read-only" && dir != ".":
				modes[dir] = fs.ModeDir | pick[fs.FileMode](t, 0o555, 0o500)
			case op == "closed" && dir != ".":
				modes[dir] = fs.ModeDir
			case op == "file mode" && len(files) > 0:
				modes[pick(t, files...)] = pick[fs.FileMode](t, 0, 0o200, 0o444)
			case op == "hard link" && len(files) > 0:
				if source := pick(t, files...); !strings.HasPrefix(source+"/", name+"/") {
					r.remove(name)
					must(t, os.Link(r.at(source), r.at(name)))
				}
			case op == "fifo":
				r.remove(name)
				must(t, syscall.Mkfifo(r.at(name), 0o644))
			case op == "large":
				r.remove(name)
				r.write(name, strings.Repeat(pick(t, "x", "y"), awkwardLimit+1))
			}
		}
	})
}

// names reports a path that is named, or is inside a folder that is. A folder that had to stay for
// the sake of something named in it counts too.
func (plan UndoPlan) names(at string, isFolder bool) bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(plan.NotCovered), maps.Keys(plan.Left)), func(named string) bool {
		named = strings.TrimSuffix(named, "/") + "/"
		return strings.HasPrefix(at+"/", named) || (isFolder && strings.HasPrefix(named, at+"/"))
	})
}

func TestUndoAndRestoreGiveBackExactlyWhatWasThereOrNameIt(t *testing.T) {
	unprivileged(t)
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t, Options{MaxFileSize: awkwardLimit})
		var ids []ID
		var trees []map[string]state
		for range rapid.IntRange(2, 4).Draw(t, "turns") {
			mutateAwkwardly(t, r)
			ids, trees = append(ids, r.take()), append(trees, r.everything())
		}
		last := len(ids) - 1
		first := rapid.IntRange(0, last-1).Draw(t, "before")
		// An undo of one turn, or else a restore.
		second := pick(t, first+1, last)
		before, after, current := trees[first], trees[second], trees[last]
		if plan := r.planUndo(ids[first], ids[second], UndoOptions{}); len(plan.Conflicts) > 0 {
			equal(t, "a conflict needs a later turn", second < last, true)
			equal(t, "the tree after a plan", r.everything(), current)
			return
		}

		plan := r.undoWith(ids[first], ids[second], UndoOptions{})
		got := r.everything()
		for _, tree := range []map[string]state{before, after, current, got} {
			for name := range tree {
				isFolder := got[name].mode.IsDir() || before[name].mode.IsDir()
				switch {
				case plan.names(name, isFolder):
				case second == last:
					equal(t, "restored "+name, got[name], before[name])
				case isFolder || current[name].mode.IsDir(): // Later turns decide whether a folder stays.
				case before[name] == after[name]:
					equal(t, "untouched "+name, got[name], current[name])
				case after[name] == current[name]:
					equal(t, "taken back "+name, got[name], before[name])
				}
			}
		}
		// Whatever it destroyed is in the last checkpoint, named or not.
		for name, s := range current {
			if s.mode.IsRegular() && s.content != "" && got[name].content != s.content {
				kept, err := sandbox.ReadFile(t.Context(), r.FS(ids[last]), name)
				must(t, err)
				equal(t, "the stored "+name, string(kept), s.content)
			}
		}
	})
}
