package hostfs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// private is the name and the content of the files that no call may reach.
const private = "private"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// offLimits describes everything in dir that is not the sandbox's own.
func offLimits(t *testing.T, dir string, files *hostfs.FS) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, top := range []string{dir, files.Hidden, filepath.Join(files.Root, hostfs.PrivateDir)} {
		must(t, filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if path == files.Root || path == files.Temp {
				return fs.SkipDir
			}
			info, err := entry.Info()
			if err == nil {
				content, _ := os.ReadFile(path) // A folder has none.
				found[path] = fmt.Sprintf("%v %s", info.Mode(), content)
			}
			return err
		}))
	}
	return found
}

// Whatever calls are made, on whatever paths and through whatever links they have
// made, nothing outside the sandbox's folders is read or changed.
func TestNoPathLeadsOut(t *testing.T) {
	const seeds, calls = 20, 375
	succeeded, refused := map[string]int{}, map[string]int{}
	for seed := range uint64(seeds) {
		dir, random := t.TempDir(), rand.New(rand.NewPCG(seed, 0))
		// Deep enough that even a path which did get out would stay in dir.
		base := filepath.Join(dir, strings.Repeat("up/", 8))
		files := &hostfs.FS{Root: filepath.Join(base, "root"), Temp: filepath.Join(base, "temp"), Hidden: filepath.Join(base, "root/state")}
		for _, folder := range []string{".", "root-twin", "root/state", "root/" + hostfs.PrivateDir} {
			must(t, os.MkdirAll(filepath.Join(base, folder), 0o755))
			must(t, os.WriteFile(filepath.Join(base, folder, private), []byte(private), 0o644))
		}
		before := offLimits(t, dir, files)

		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		below := func(start string) string {
			names := make([]string, 1+random.IntN(3))
			for i := range names {
				names[i] = pick("a", "a", "b", "b", "c", "..", "..", ".", "root", "root-twin", "state", hostfs.PrivateDir, private)
			}
			return start + strings.Join(names, "/")
		}
		hostPath := func() string { return below(pick("", "", "", files.Root+"/", files.Root+"-twin/", base+"/")) }
		path := func() string { return pick(hostPath(), hostPath(), below("/workspace/"), below("/tmp/")) }

		for i := range calls {
			name, at := pick("read", "read", "write", "list", "stat", "mkdir", "chmod", "link", "link", "move", "remove", "remove all"), path()
			cursor, done := files.Cursor()
			near, release := files.Near(filepath.Dir(at))
			view := []sandbox.FS{files, cursor, near}[i%3]
			content, err := call(t.Context(), view, name, at, hostPath(), path())
			done()
			release()
			if bytes.Contains(content, []byte(private)) {
				t.Fatalf("seed %d: %s %q got a private file", seed, name, at)
			}
			if err == nil {
				succeeded[name]++
			} else if errors.Is(err, sandbox.ErrOutside) {
				refused[name]++
			}
		}
		if after := offLimits(t, dir, files); !maps.Equal(before, after) {
			t.Fatalf("seed %d: what is off limits went from\n%q to\n%q", seed, before, after)
		}
	}
	if len(succeeded) != 10 || len(refused) != 10 {
		t.Errorf("each of the ten calls must both succeed and be refused: %v, %v", succeeded, refused)
	}
}

func TestANearViewKeepsItsFolderOnlyUntilItIsReleased(t *testing.T) {
	uses := 0
	files := &hostfs.FS{Root: t.TempDir(), Use: func() error {
		uses++
		return nil
	}}
	at := func(name string) string { return filepath.Join(files.Root, name) }
	must(t, os.Mkdir(at("old"), 0o755))
	near, release := files.Near("old")
	defer release()
	write := func(name string) {
		must(t, near.WriteFile(t.Context(), name, strings.NewReader(name), sandbox.WriteOptions{NoSync: true}))
	}

	write("old/first")
	must(t, os.Rename(at("old"), at("moved")))
	write("old/second")
	release()
	write("old/third")
	write("elsewhere")

	for _, name := range []string{"moved/first", "moved/second", "old/third", "elsewhere"} {
		_, err := os.Stat(at(name))
		must(t, err)
	}
	if uses != 4 {
		t.Errorf("four calls ran Use %d times", uses)
	}
}

func call(ctx context.Context, files sandbox.FS, name, path, target, to string) (content []byte, err error) {
	switch name {
	case "read":
		return sandbox.ReadFile(ctx, files, path)
	case "write":
		return nil, files.WriteFile(ctx, path, strings.NewReader("own"), sandbox.WriteOptions{Perm: 0o600, NoSync: true})
	case "list":
		infos, err := files.ReadDir(ctx, path)
		return bySize(infos...), err
	case "stat":
		info, err := files.Lstat(ctx, path)
		return bySize(info), err
	case "mkdir":
		return nil, files.MkdirAll(ctx, path)
	case "chmod":
		return nil, files.Chmod(ctx, path, 0o700)
	case "link":
		return nil, files.Symlink(ctx, target, path)
	case "move":
		return nil, files.Rename(ctx, path, to)
	case "remove":
		return nil, files.Remove(ctx, path)
	}
	return nil, files.RemoveAll(ctx, path)
}

// bySize recognises a private file, since the sandbox's own are shorter.
func bySize(infos ...sandbox.FileInfo) []byte {
	for _, info := range infos {
		if info.Mode.IsRegular() && info.Size == int64(len(private)) {
			return []byte(private)
		}
	}
	return nil
}
