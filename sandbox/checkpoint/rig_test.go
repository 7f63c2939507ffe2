package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A tester is a test or a run of a property.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func equal[T any](t tester, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func failsWith(t tester, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got the error %v, want one with %q", err, words)
	}
}

// A rig is a workspace and its store.
type rig struct {
	*Store
	t     tester
	root  string
	opts  Options
	files sandbox.FS
}

func newRig(t tester, opts Options) *rig {
	t.Helper()
	base, err := os.MkdirTemp("", "checkpoint")
	must(t, err)
	r := &rig{t: t, root: filepath.Join(base, "work"), opts: opts}
	r.files = &hostfs.FS{Root: r.root}
	must(t, os.Mkdir(r.root, 0o755))
	r.Store, err = Open(filepath.Join(base, "store"), opts)
	must(t, err)
	t.Cleanup(func() {
		must(t, r.Close())
		must(t, filepath.WalkDir(base, func(at string, entry fs.DirEntry, _ error) error {
			if entry.IsDir() {
				return os.Chmod(at, 0o700)
			}
			return nil
		}))
		must(t, os.RemoveAll(base))
	})
	return r
}

// plain hides a file system's change times, and its fast walk.
type plain struct{ sandbox.FS }

func (r *rig) reopen() {
	r.t.Helper()
	must(r.t, r.Close())
	store, err := Open(r.dir, r.opts)
	must(r.t, err)
	r.Store = store
}

func (r *rig) at(name string) string { return filepath.Join(r.root, name) }

// write takes names and contents in turn.
func (r *rig) write(files ...string) {
	r.t.Helper()
	for i := 0; i < len(files); i += 2 {
		must(r.t, os.MkdirAll(filepath.Dir(r.at(files[i])), 0o755))
		must(r.t, os.WriteFile(r.at(files[i]), []byte(files[i+1]), 0o644))
	}
}

func (r *rig) remove(name string) { must(r.t, os.RemoveAll(r.at(name))) }

func (r *rig) chmod(name string, mode fs.FileMode) { must(r.t, os.Chmod(r.at(name), mode)) }

func (r *rig) read(name string) string {
	r.t.Helper()
	content, err := os.ReadFile(r.at(name))
	must(r.t, err)
	return string(content)
}

// take writes files first.
func (r *rig) take(files ...string) ID {
	r.t.Helper()
	r.write(files...)
	taken, err := r.Take(r.t.Context(), r.files)
	must(r.t, err)
	return taken.ID
}

// settle waits until the stat cache trusts what has been written.
func settle() { time.Sleep(60 * time.Millisecond) }

func (r *rig) changes(from, to ID) (lines []string) {
	r.t.Helper()
	changes, err := r.Changes(r.t.Context(), from, to)
	must(r.t, err)
	for _, c := range changes {
		lines = append(lines, fmt.Sprintf("%s %s %s +%d -%d", c.Kind, c.Path, c.Content, c.Added, c.Removed))
	}
	return lines
}

func (r *rig) diff(from, to ID, opts DiffOptions) string {
	r.t.Helper()
	var out bytes.Buffer
	must(r.t, r.Diff(r.t.Context(), &out, from, to, opts))
	return out.String()
}

func (r *rig) paths(id ID) []string {
	r.t.Helper()
	paths, err := r.Paths(r.t.Context(), id)
	must(r.t, err)
	return paths
}

// restore also checks that a dry run foretells it.
func (r *rig) restore(from, to ID) []string {
	r.t.Helper()
	foretold, err := r.Restore(r.t.Context(), r.files, from, to, RestoreOptions{DryRun: true})
	must(r.t, err)
	left, err := r.Restore(r.t.Context(), r.files, from, to, RestoreOptions{})
	must(r.t, err)
	equal(r.t, "what the dry run would leave", foretold, left)
	return left
}

func (r *rig) undo(before, after ID) (conflicts, left []string) {
	r.t.Helper()
	current := r.take()
	reversal, err := r.Revert(r.t.Context(), before, after, current)
	must(r.t, err)
	if len(reversal.Conflicts) > 0 {
		return reversal.Conflicts, nil
	}
	return nil, r.restore(current, reversal.ID)
}

type state struct {
	mode    fs.FileMode
	content string
}

// snapshot reads a folder without any of the code under test.
func snapshot(t tester, root string) map[string]state {
	t.Helper()
	found := map[string]state{}
	must(t, filepath.Walk(root, func(at string, info fs.FileInfo, err error) error {
		if err != nil || at == root {
			return err
		}
		s := state{mode: info.Mode()}
		if s.mode.IsRegular() {
			var content []byte
			content, err = os.ReadFile(at)
			s.content = string(content)
		} else if s.mode&fs.ModeSymlink != 0 {
			s.content, err = os.Readlink(at)
		}
		found[at[len(root)+1:]] = s
		return err
	}))
	return found
}

func needGit(t testing.TB) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this compares with git, which is not installed")
	}
}

func git(t tester, dir, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %s: %v\n%s\n%s", args, err, out, input)
	}
	return string(out)
}

// unprivileged makes permissions bind a test that runs as root.
func unprivileged(t *testing.T) {
	if os.Geteuid() != 0 {
		return
	}
	t.Setenv("TMPDIR", "/tmp")
	if err := syscall.Seteuid(65534); err != nil {
		t.Skipf("root can read anything, and cannot become another user here: %v", err)
	}
	t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
}
