package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// watched is the fast walk, with a say in each listing and each read.
type watched struct {
	sandbox.FS
	listed func(*tree.Listed)
	reads  atomic.Int32
}

type watchedFolder struct {
	tree.Folder
	*watched
}

func (w *watched) OpenFolder(ctx context.Context, at string) (tree.Folder, error) {
	dir, err := w.FS.(tree.Opener).OpenFolder(ctx, at)
	return watchedFolder{dir, w}, err
}

func (w watchedFolder) Enter(ctx context.Context, name string) (tree.Folder, error) {
	dir, err := w.Folder.Enter(ctx, name)
	return watchedFolder{dir, w.watched}, err
}

func (w watchedFolder) List(ctx context.Context) ([]tree.Listed, error) {
	listing, err := w.Folder.List(ctx)
	for i := 0; w.listed != nil && i < len(listing); i++ {
		w.listed(&listing[i])
	}
	return listing, err
}

func (w watchedFolder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	w.reads.Add(1)
	return w.Folder.Open(ctx, name)
}

func TestASameSizeRewriteWithItsTimePutBackIsNoticed(t *testing.T) {
	for _, opts := range []Options{{}, {MaxFileSize: 1}} {
		for _, stamps := range []bool{true, false} {
			r, then := newRig(t, opts), time.Unix(1e9, 0)
			if !stamps {
				r.files = plain{r.files}
			}
			var ids []ID
			for _, content := range []string{"one", "two"} {
				r.write("f", content)
				must(t, os.Chtimes(r.at("f"), then, then))
				settle()
				ids = append(ids, r.take())
			}
			equal(t, "changes", len(r.changes(ids[0], ids[1])), 1)
		}
	}
}

func TestARewriteWithinOneTickOfTheClockIsNoticed(t *testing.T) {
	r := newRig(t, Options{})
	// Whole seconds, as on an old file system. The next one, so that a slow run is still within it.
	tick := time.Now().Truncate(time.Second).Add(time.Second)
	r.files = &watched{FS: r.files, listed: func(l *tree.Listed) { l.ModTime, l.Stamp.Changed = tick, tick.UnixNano() }}
	equal(t, "changes", r.changes(r.take("f", "one\n"), r.take("f", "two\n")), []string{"modified f text +1 -1"})
}

func TestOnlyChangedFilesAreReadEvenAfterARestOrReopening(t *testing.T) {
	r := newRig(t, Options{})
	files := &watched{FS: r.files}
	r.files = files
	r.write("a", "1", "d/b", "2", "d/e/c", "3")
	settle()
	first := r.take()
	r.unloadIfIdle()
	equal(t, "memory is given up", r.latest == nil && r.objects.index == nil && r.objects.active == nil, true)
	equal(t, "ID", r.take(), first)
	r.reopen()
	equal(t, "ID", r.take(), first)
	must(t, r.Collect(t.Context(), nil))
	r.take("d/b", "4")
	equal(t, "reads", files.reads.Load(), 4)
}

func TestWhatIsLeftOut(t *testing.T) {
	r := newRig(t, Options{Skip: []string{"./skip/", "deep/skip.txt"}})
	r.files = &hostfs.FS{Root: r.root, Hidden: r.at("state")}
	must(t, syscall.Mkfifo(r.at("fifo"), 0o600))
	id := r.take(
		".git/HEAD", "", ".git/info/exclude", "private\n", "private/f", "", ".baton/f", "", "deep/.baton/f", "", "state/f", "",
		".gitignore", "*.log\nbuild/\n", "kept.log", "", "build/f", "", "skip/f", "", "deep/skip.txt", "",
		"nested/.git/info/exclude", "out\n", "nested/out/f", "", "nested/build/kept", "",
		"module/.git", "gitdir: ../.git/modules/m\n", ".git/modules/m/info/exclude", "out\n", "module/out/f", "", "module/kept", "",
		"worktree/.git", "gitdir: /elsewhere\n", "worktree/kept", "",
	)
	equal(t, "paths", r.paths(id), []string{".gitignore", "kept.log", "module/kept", "nested/build/kept", "worktree/kept"})
}

func TestIgnoredFoldersAreThoseThatGitIgnores(t *testing.T) {
	needGit(t)
	r := newRig(t, Options{})
	git(t, r.root, "", "init", "-q")
	r.write(
		".git/info/exclude", "excluded\nback\n",
		".gitignore", "\ufeffany\r\n#comment\n\\#hash\n/top\nmid/dle/\n*.tmp\n!keep.tmp\n!back\n**/x/y\nall/**/\nspace  \nesc\\ \n{a,b}*\nn[[:digit:]]\n[!a-y]z\n\\!bang\np/**/q\n[\n",
		"sub/.gitignore", "!any\n/here\n",
	)
	var folders []string
	for _, parent := range []string{"", "sub/", "sub/deeper/"} {
		for name := range strings.SplitSeq("any|#comment|#hash|top|mid/dle|o.tmp|keep.tmp|excluded|back|x/y|all|all/in|space|esc |{a,b}c|ac|n1|nx|zz|bz|!bang|p/q|p/r/s/q|here|[", "|") {
			folders = append(folders, parent+name)
			r.write(parent+name+"/f", "")
		}
	}
	want := strings.Split(strings.TrimSuffix(git(t, r.root, "", "ls-files", "-zo", "--exclude-standard"), "\x00"), "\x00")
	equal(t, "some are ignored", len(want) < len(folders), true)
	equal(t, "paths", r.paths(r.take()), want)
}

func TestWhatIsUnreadableIsRecordedAsItLastWas(t *testing.T) {
	unprivileged(t)
	r := newRig(t, Options{})
	before := r.take("f", "old", "d/g", "old")
	r.write("f", "new", "fresh", "new")
	for _, name := range []string{"f", "d", "fresh"} {
		r.chmod(name, 0)
	}
	r.reopen()
	taken, err := r.Take(t.Context(), r.files)
	must(t, err)
	equal(t, "unreadable", taken.Unreadable, []string{"d", "f", "fresh"})
	equal(t, "changes", r.changes(before, taken.ID), nil)

	empty, err := r.objects.put(nil)
	must(t, err)
	equal(t, "left", r.restore(taken.ID, empty.id()), []string{"d", "f"})
	r.chmod("f", 0o644)
	equal(t, "content", r.read("f"), "new")
}

func TestFilesThatVanishOrChangeKindMidScan(t *testing.T) {
	r := newRig(t, Options{})
	r.write("kept", "", "gone", "", "gone-folder/f", "", "now-folder", "", "now-link", "", "now-fifo", "", "now-file/f", "")
	r.files = &watched{FS: r.files, listed: func(l *tree.Listed) {
		if l.Name != "kept" {
			r.remove(l.Name)
		}
		switch l.Name {
		case "now-folder":
			r.write("now-folder/f", "")
		case "now-file":
			r.write("now-file", "")
		case "now-link":
			must(t, os.Symlink("kept", r.at(l.Name)))
		case "now-fifo":
			must(t, syscall.Mkfifo(r.at(l.Name), 0o600))
		}
	}}
	equal(t, "paths", r.paths(r.take()), []string{"kept"})
}

type failing struct{ sandbox.FS }

func (failing) Open(context.Context, string) (io.ReadCloser, error) {
	return nil, sandbox.ErrUnavailable
}

func TestAFailureIsNotTakenForADeletion(t *testing.T) {
	r := newRig(t, Options{})
	id := r.take("d/f", "content")
	_, err := r.Take(t.Context(), failing{r.files})
	equal(t, "a failed backend", errors.Is(err, sandbox.ErrUnavailable), true)
	_, err = r.Take(t.Context(), &hostfs.FS{Root: filepath.Join(r.root, "missing")})
	equal(t, "a missing root", errors.Is(err, sandbox.ErrUnavailable), true)

	ctx, cancel := context.WithCancel(t.Context())
	_, err = r.Take(ctx, &watched{FS: r.files, listed: func(*tree.Listed) { cancel() }})
	equal(t, "a cancelled call", errors.Is(err, context.Canceled), true)
	equal(t, "ID", r.take(), id)
}

func TestFilesAroundEverySizeLimit(t *testing.T) {
	const limit = 2 * tree.BufferSize
	r := newRig(t, Options{MaxFileSize: limit})
	empty := r.take()
	for _, size := range []int{0, tree.BufferSize - 513, tree.BufferSize - 512, tree.BufferSize, limit} {
		r.write(fmt.Sprint(size), strings.Repeat("x", size))
	}
	full, want := r.take(), snapshot(t, r.root)
	r.restore(full, empty)
	r.restore(empty, full)
	equal(t, "tree", snapshot(t, r.root), want)

	size := r.Size()
	r.write("large", strings.Repeat("y", limit+1), "huge", "")
	must(t, os.Truncate(r.at("huge"), 1<<40))
	large := r.take()
	equal(t, "changes", r.changes(full, large), []string{"added huge too_large +0 -0", "added large too_large +0 -0"})
	equal(t, "they are not stored", r.Size()-size < 1000, true)
	equal(t, "ID", r.take(), large)
	must(t, os.Chtimes(r.at("large"), time.Now(), time.Now()))
	must(t, os.Truncate(r.at("huge"), 0))
	must(t, os.Truncate(r.at("huge"), 1<<40))
	equal(t, "changes", r.changes(large, r.take()), []string{"modified huge too_large +0 -0"})
}
