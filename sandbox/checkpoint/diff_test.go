package checkpoint

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/tree"
)

func TestChangesAndTheirDiff(t *testing.T) {
	r := newRig(t, Options{MaxFileSize: 20})
	before := r.take("a.txt", "1\n2\n", "a/gone", "x", "run", "", "private", "", ".env", "KEY=old\n")
	r.remove("a")
	r.chmod("run", 0o755)
	r.chmod("private", 0o600)
	must(t, os.Mkdir(r.at("empty"), 0o755))
	after := r.take("a.txt", "1\n3", "bin", "\x00", ".env", "KEY=new\n", "x/.SSH/config", "KEY", "large", strings.Repeat("x", 21), "e\x1b\n", "")

	equal(t, "changes", r.changes(before, after), []string{
		"modified .env secret +0 -0", "modified a.txt text +1 -1", "deleted a/gone text +0 -1", "added bin binary +0 -0",
		"added e\x1b\n text +0 -0", "added empty/ text +0 -0", "added large too_large +0 -0", "modified private text +0 -0",
		"modified run text +0 -0", "added x/.SSH/config secret +0 -0",
	})
	equal(t, "diff", r.diff(before, after, DiffOptions{NoBinary: true}), `# .env: modified, secret, not shown
# empty/: empty folder added
# large: added, too large to have been stored
# private: mode changed from 0644 to 0600
# x/.SSH/config: added, secret, not shown
diff --git a/a.txt b/a.txt
--- a/a.txt
+++ b/a.txt
@@ -1,2 +1,2 @@
 1
-2
+3
\ No newline at end of file
diff --git a/a/gone b/a/gone
deleted file mode 100644
--- a/a/gone
+++ /dev/null
@@ -1 +0,0 @@
-x
\ No newline at end of file
diff --git a/bin b/bin
new file mode 100644
Binary files /dev/null and b/bin differ
diff --git "a/e\033\n" "b/e\033\n"
new file mode 100644
diff --git a/run b/run
old mode 100644
new mode 100755
`)
	equal(t, "some paths", r.diff(before, after, DiffOptions{Paths: []string{"./x/.SSH/", "empty", "ru"}}),
		"# empty/: empty folder added\n# x/.SSH/config: added, secret, not shown\n")
	equal(t, "left", r.restore(after, before), []string{"large"})
	equal(t, "the secret", r.read(".env"), "KEY=old\n")
}

func TestLongBinariesAndOverlongTextsApplyBothWays(t *testing.T) {
	needGit(t)
	r, noise := newRig(t, Options{}), make([]byte, 300_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	before, old := r.take("noise", string(noise[1:]), "lines", "\n"), snapshot(t, r.root)
	after, want := r.take("noise", string(noise), "lines", strings.Repeat("\n", linediff.MaxLines+1)), snapshot(t, r.root)
	equal(t, "changes", r.changes(before, after), []string{"modified lines binary +0 -0", "modified noise binary +0 -0"})
	diff := r.diff(before, after, DiffOptions{})
	git(t, r.root, diff, "apply", "-R")
	equal(t, "in reverse", snapshot(t, r.root), old)
	git(t, r.root, diff, "apply")
	equal(t, "forward", snapshot(t, r.root), want)
}

func TestACheckpointAsAFileSystem(t *testing.T) {
	r, ctx := newRig(t, Options{MaxFileSize: 20}), t.Context()
	for name, target := range map[string]string{"link": "d", "absolute": "/workspace/d/f", "loop": "loop", "out": "../x"} {
		must(t, os.Symlink(target, r.at(name)))
	}
	files := r.FS(r.take("d/f", "content", "large", strings.Repeat("x", 21), ".gitignore", "built", "built/f", ""))
	for _, name := range []string{"d/f", "/workspace/d//f", "link/../link/f", "absolute"} {
		content, err := sandbox.ReadFile(ctx, files, name)
		must(t, err)
		equal(t, name, string(content), "content")
	}
	for name, want := range map[string]error{
		"large": fs.ErrPermission, "d": sandbox.ErrNotFile, "d/f/g": sandbox.ErrNotDir, "built": fs.ErrNotExist,
		"out": sandbox.ErrOutside, "/etc": sandbox.ErrOutside, "": fs.ErrInvalid,
	} {
		_, err := files.Open(ctx, name)
		equal(t, name, errors.Is(err, want), true)
	}
	_, err := files.Open(ctx, "loop")
	failsWith(t, err, "too many levels")
	failsWith(t, files.Remove(ctx, "d/f"), "read-only")

	found, err := tree.Walk(ctx, files, ".", nil)
	must(t, err)
	fork := t.TempDir()
	must(t, found.Copy(ctx, files, &hostfs.FS{Root: fork}, tree.CopyOptions{}))
	equal(t, "skipped", found.Skipped, []tree.Skip{{Path: "large", Reason: tree.Unreadable}})
	r.remove("large")
	r.remove("built")
	equal(t, "copy", snapshot(t, fork), snapshot(t, r.root))
}
