package workspace_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
	"github.com/baton/baton/sandbox/workspace"
)

// asUser makes permissions bind a test that runs as root, and returns a folder that it may lock up.
func asUser(t *testing.T) (dir string) {
	if os.Geteuid() == 0 {
		t.Setenv("TMPDIR", "/tmp")
		if err := syscall.Seteuid(65534); err != nil {
			t.Skipf("permissions do not bind root, which cannot become another user here: %v", err)
		}
		t.Cleanup(func() { must(t, syscall.Seteuid(0)) })
	}
	dir = t.TempDir()
	t.Cleanup(func() { unlockAll(dir) })
	return dir
}

func unlockAll(top string) {
	_ = filepath.WalkDir(top, func(at string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(at, 0o755)
		}
		return nil
	})
}

// A state describes each path of a tree in full: its kind, mode and content.
type state map[string]string

func stateOf(t *testing.T, root string) state {
	found := state{}
	must(t, filepath.WalkDir(root, func(at string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(at, root+"/")
		if err != nil {
			found[name] += " unreadable"
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err != nil || at == root {
			return err
		}
		found[name] = info.Mode().String()
		if target, err := os.Readlink(at); err == nil {
			found[name] = "link to " + target
		} else if info.Mode().IsRegular() {
			content, err := os.ReadFile(at)
			found[name] += map[bool]string{true: fmt.Sprintf(" %.6x", sha256.Sum256(content)), false: " unreadable"}[err == nil]
		}
		return nil
	}))
	return found
}

func (s state) isFolder(at string) bool { return strings.HasPrefix(s[at], "d") }

// uncopiable is what a seed or a flush must name, and nothing else.
func (s state) uncopiable() (skips []workspace.Skip) {
	for _, at := range slices.Sorted(maps.Keys(s)) {
		switch {
		case under(at, skipPaths(skips)):
		case path.Base(at) == ".env":
			skips = append(skips, workspace.Skip{Path: at, Reason: workspace.SkipExcluded})
		case strings.HasPrefix(s[at], "p"):
			skips = append(skips, workspace.Skip{Path: at, Reason: workspace.SkipSpecial})
		case strings.HasSuffix(s[at], " unreadable"):
			skips = append(skips, workspace.Skip{Path: at, Reason: workspace.SkipUnreadable})
		}
	}
	return skips
}

func skipPaths(skips []workspace.Skip) (paths []string) {
	for _, skip := range skips {
		paths = append(paths, skip.Path)
	}
	return paths
}

func under(at string, tops []string) bool {
	return slices.ContainsFunc(tops, func(top string) bool { return tree.Within(at, top) })
}

func above(at string, paths []string) bool {
	return slices.ContainsFunc(paths, func(inner string) bool { return tree.Within(inner, at) })
}

const largeSize = 200 << 10

var awkwardNames = []string{"a", "a", "a", "b", "b", "a.b", "-x y\n", "caf\xe9", "é*\\", strings.Repeat("n", 255), ".env"}

// scramble makes some awkward changes, and leaves the modes of the folders above each as they were.
func scramble(t *testing.T, random *rand.Rand, root string, changes int) {
	for range changes {
		at, modes := root, map[string]fs.FileMode{}
		for range 1 + random.IntN(3) {
			info, err := os.Lstat(at)
			if err == nil && info.IsDir() {
				modes[at] = info.Mode().Perm()
				must(t, os.Chmod(at, 0o755))
			} else {
				must(t, errors.Join(os.RemoveAll(at), os.Mkdir(at, 0o755)))
				modes[at] = pick(random, []fs.FileMode{0o755, 0o700, 0o555})
			}
			at = filepath.Join(at, pick(random, awkwardNames))
		}
		changeOne(t, random, root, at)
		for _, dir := range slices.Backward(slices.Sorted(maps.Keys(modes))) {
			must(t, os.Chmod(dir, modes[dir]))
		}
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func changeOne(t *testing.T, random *rand.Rand, root, at string) {
	folderMode := pick(random, []fs.FileMode{0o755, 0o750, 0o555, 0o555, 0o500, 0o300, 0})
	fileMode := pick(random, []fs.FileMode{0o644, 0o755, 0o600, 0o444, 0o666, 0o400, 0o200, 0})
	info, err := os.Lstat(at)
	if err == nil && info.IsDir() && random.IntN(2) == 0 {
		must(t, os.Chmod(at, folderMode))
		return
	}
	if err == nil && info.Mode().IsRegular() && random.IntN(3) == 0 {
		must(t, os.Chmod(at, fileMode))
		return
	}
	unlockAll(at)
	must(t, os.RemoveAll(at))
	switch kind := random.IntN(10); kind {
	case 0, 1:
	case 2:
		must(t, errors.Join(os.Mkdir(at, 0o700), os.Chmod(at, folderMode)))
	case 3:
		must(t, os.Symlink(pick(random, []string{"a", ".", "../b", "/etc", "nowhere\xff"}), at))
	case 4:
		must(t, syscall.Mkfifo(at, 0o644))
	case 5:
		_ = os.Link(filepath.Join(root, "b"), at) // That may be missing, or a folder.
	default:
		content := map[int]string{6: "", 7: strings.Repeat("x", largeSize)}[kind]
		if kind != 6 {
			content += fmt.Sprint(random.Uint32())
		}
		must(t, errors.Join(os.WriteFile(at, []byte(content), 0o600), os.Chmod(at, fileMode)))
	}
}

// recorded returns a checkpoint of a folder, for which largeSize is too large.
func recorded(t *testing.T, root string) workspace.Options {
	store, err := checkpoint.Open(t.TempDir(), checkpoint.Options{MaxFileSize: largeSize / 2})
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	taken, err := store.Take(t.Context(), &hostfs.FS{Root: root})
	must(t, err)
	return workspace.Options{Seed: root, SeedFrom: store.FS(taken.ID)}
}

func wantSkips(t *testing.T, got, want []workspace.Skip) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("skipped %q, want %q", got, want)
	}
}

func TestSeedAndFlushAreExactOrNameWhatIsNot(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, host := rand.New(rand.NewPCG(seed, 1)), asUser(t)
			scramble(t, random, host, 14)
			opts := workspace.Options{Seed: host}
			if seed%2 == 1 { // As a fork does.
				opts = recorded(t, host)
			}
			p, original := seeded(t, opts, nil), stateOf(t, host)
			wantSkips(t, p.Skipped(), original.uncopiable())
			hostsOwn := skipPaths(p.Skipped())
			maps.DeleteFunc(original, func(at, _ string) bool { return under(at, hostsOwn) })
			if copied := stateOf(t, p.copy); !maps.Equal(copied, original) {
				t.Fatalf("the copy is\n%q, want\n%q", copied, original)
			}
			ownMode := map[string]bool{}
			for range 3 {
				scramble(t, random, p.copy, 5)
				checkExactFlush(t, p, hostsOwn, ownMode)
			}
		})
	}
}

// checkExactFlush wants the host to become the copy, but for what the flush names and what the seed left out.
// ownMode gathers the folders of which a flush has said that they keep the host's mode.
func checkExactFlush(t *testing.T, p pair, hostsOwn []string, ownMode map[string]bool) {
	before, wanted := stateOf(t, p.host), stateOf(t, p.copy)
	preview, err := p.Flush(t.Context(), workspace.FlushOptions{DryRun: true})
	must(t, err)
	result, err := p.Flush(t.Context(), workspace.FlushOptions{})
	if fmt.Sprint(err) != fmt.Sprint(result.Err()) || fmt.Sprint(preview) != fmt.Sprint(result) {
		t.Fatalf("%v\npreview %q\nresult  %q", err, preview, result)
	}
	skips := slices.DeleteFunc(slices.Clone(result.Skipped), func(skip workspace.Skip) bool {
		onlyTheMode := strings.HasPrefix(string(skip.Reason), "only its mode") && above(skip.Path, hostsOwn)
		ownMode[skip.Path] = ownMode[skip.Path] || onlyTheMode
		return onlyTheMode
	})
	wantSkips(t, skips, wanted.uncopiable())
	named := skipPaths(skips)
	for _, conflict := range result.Conflicts {
		named = append(named, conflict.Path)
		if !above(conflict.Path, hostsOwn) {
			t.Errorf("%q is in conflict, though the copy had all of it", conflict.Path)
		}
	}

	after := stateOf(t, p.host)
	all := maps.Clone(before)
	maps.Copy(all, after)
	maps.Copy(all, wanted)
	for at := range all {
		want := wanted[at]
		keepsItsMode := ownMode[at] && wanted.isFolder(at) && before.isFolder(at) && after[at] != want
		neverCopied := want == "" && (under(at, hostsOwn) || above(at, hostsOwn))
		if under(at, named) || keepsItsMode || neverCopied {
			want = before[at]
		}
		if after[at] != want {
			t.Fatalf("%q is %q on the host, want %q\nresult %q\nbefore %q\ncopy %q", at, after[at], want, result, before, wanted)
		}
	}
	again, err := p.Flush(t.Context(), workspace.FlushOptions{})
	if fmt.Sprint(err) != fmt.Sprint(again.Err()) || len(again.Changes) > 0 || !maps.Equal(stateOf(t, p.copy), wanted) {
		t.Fatalf("a second flush gave %v and wrote %q, or the copy has changed", err, again.Changes)
	}
}

func TestFlushWritesInReadOnlyFolders(t *testing.T) {
	host := asUser(t)
	put(t, host, files{"ro/edit": "old", "ro/gone": "old", "ro/both": "old", "z": "old"})
	must(t, errors.Join(os.Chmod(filepath.Join(host, "ro"), 0o555|fs.ModeSetgid), os.Chmod(host, 0o555)))
	p := seeded(t, workspace.Options{Seed: host}, nil)
	must(t, os.Chmod(filepath.Join(p.copy, "ro"), 0o755))
	put(t, p.copy, files{"ro/edit": "new", "ro/gone": "", "ro/both": "ours", "ro/new": "new", "z": "new"})
	must(t, os.Chmod(filepath.Join(p.copy, "ro"), 0o555))
	must(t, os.WriteFile(filepath.Join(host, "ro/both"), []byte("theirs"), 0o644))
	mode := stateOf(t, host)["ro"]

	_, err := p.Flush(t.Context(), workspace.FlushOptions{KeepHost: []string{"ro/both"}})
	must(t, err)
	want := files{"ro": "/", "ro/edit": "new", "ro/both": "theirs", "ro/new": "new", "z": "new"}
	wantFiles(t, host, want)
	wantFiles(t, p.copy, want)
	if after := stateOf(t, host)["ro"]; after != mode || perm(t, host) != 0o555 || perm(t, p.copy, "ro") != 0o555 {
		t.Errorf("a folder has lost its mode: ro is %s", after)
	}
}

func TestAPathThatCannotBeWrittenHoldsUpNoOther(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make a folder that is another user's")
	}
	host := asUser(t)
	p := seeded(t, workspace.Options{Seed: host}, files{"theirs/a": "old", "z": "old"})
	chown := func(uid int) {
		must(t, errors.Join(syscall.Seteuid(0), os.Chown(filepath.Join(host, "theirs"), uid, -1), syscall.Seteuid(65534)))
	}
	chown(0)
	put(t, p.copy, files{"theirs": "", "z": "new"})
	_, err := p.Flush(t.Context(), workspace.FlushOptions{})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), `"theirs/a"`) {
		t.Errorf("got %v", err)
	}
	wantFiles(t, host, files{"theirs": "/", "theirs/a": "old", "z": "new"})

	chown(65534)
	_, err = p.Flush(t.Context(), workspace.FlushOptions{})
	must(t, err)
	wantFiles(t, host, files{"z": "new"})
}

func TestAFolderThatTheHostDeletedComesBackWithItsMode(t *testing.T) {
	host := t.TempDir()
	must(t, os.Mkdir(filepath.Join(host, "private"), 0o700))
	p := seeded(t, workspace.Options{Seed: host}, nil)
	put(t, p.copy, files{"private/new": "x"})
	put(t, host, files{"private": ""})
	result, err := p.Flush(t.Context(), workspace.FlushOptions{})
	if err != nil || perm(t, host, "private") != 0o700 || fmt.Sprint(result.Changes) != "[{private added} {private/new added}]" {
		t.Errorf("%v, %v, with mode %v", result.Changes, err, perm(t, host, "private"))
	}
}

func TestASeedFromACheckpointNeverHasAnotherVersionOfAFile(t *testing.T) {
	host, large := asUser(t), strings.Repeat("x", largeSize)
	put(t, host, files{"same": large, "edited": large, "grown": large, "deleted": large, "small": "old", "locked": "old"})
	opts := recorded(t, host)
	put(t, host, files{"edited": strings.ToUpper(large), "grown": large + "x", "deleted": "", "small": "new"})
	must(t, os.Chmod(filepath.Join(host, "locked"), 0))

	p := seeded(t, opts, nil)
	const outdated = "too large for a checkpoint, and changed since"
	wantSkips(t, p.Skipped(), []workspace.Skip{
		{Path: "deleted", Reason: outdated}, {Path: "edited", Reason: outdated}, {Path: "grown", Reason: outdated},
		{Path: "locked", Reason: workspace.SkipUnreadable},
	})
	wantFiles(t, p.copy, files{"same": large, "small": "old"})
	if result, err := p.Flush(t.Context(), workspace.FlushOptions{}); err != nil || len(result.Changes) > 0 {
		t.Errorf("a flush wrote %v, %v", result.Changes, err)
	}
}

func TestAFlushDeletesOnlyAbandonedStagingFiles(t *testing.T) {
	const abandoned, usersOwn = ".baton-9999999ABCDEFGHIJKLMNOPQRS", ".baton-notes-for-the-whole-team-1"
	live := tree.StagingName()
	p := seeded(t, workspace.Options{}, files{
		"a": "old", "gone/a": "old", "gone/" + abandoned: "x", abandoned: "x", live: "x", usersOwn: "x",
	})
	wantFiles(t, p.copy, files{"a": "old", "gone": "/", "gone/a": "old", usersOwn: "x"})
	put(t, p.copy, files{"a": "new", "gone": "", tree.StagingName(): "half"})
	_, err := p.Flush(t.Context(), workspace.FlushOptions{})
	must(t, err)
	wantFiles(t, p.host, files{"a": "new", live: "x", usersOwn: "x"})
}

// Programs written for the first release use these two as one type.
func TestACheckpointsChangeHasTheWorkspacesKind(t *testing.T) {
	if field, _ := reflect.TypeFor[checkpoint.Change]().FieldByName("Kind"); field.Type != reflect.TypeFor[workspace.ChangeKind]() {
		t.Errorf("its kind is a %v", field.Type)
	}
}
