package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A followedRig's store goes by events however small its tree is. Another store scans the same files.
type followedRig struct {
	*rig
	scanner *Store
	outside string

	mu      sync.Mutex
	entered []string
}

// followedFS tells a rig which folders a checkpoint enters. With no rig it hides their descriptors, so that nothing is followed.
type followedFS struct {
	*hostfs.FS
	rig *followedRig
}

type followedFolder struct {
	tree.Folder
	rig *followedRig
	at  string
}

func (w followedFS) OpenFolder(ctx context.Context, at string) (tree.Folder, error) {
	dir, err := w.FS.OpenFolder(ctx, at)
	if w.rig == nil {
		return struct{ tree.Folder }{dir}, err
	}
	return followedFolder{dir, w.rig, at}, err
}

func (w followedFolder) Descriptor() int {
	host, _ := w.Folder.(interface{ Descriptor() int })
	return host.Descriptor()
}

func (w followedFolder) Enter(ctx context.Context, name string) (tree.Folder, error) {
	w.rig.mu.Lock()
	w.rig.entered = append(w.rig.entered, join(w.at, name))
	w.rig.mu.Unlock()
	dir, err := w.Folder.Enter(ctx, name)
	return followedFolder{dir, w.rig, join(w.at, name)}, err
}

func newFollowedRig(t tester, opts Options) *followedRig {
	r := &followedRig{rig: newRig(t, opts)}
	r.followAbove, r.files, r.outside = 0, followedFS{&hostfs.FS{Root: r.root}, r}, r.root+"-outside"
	must(t, os.Mkdir(r.outside, 0o755))
	var err error
	r.scanner, err = Open(r.dir+"-scanner", opts)
	must(t, err)
	t.Cleanup(func() { must(t, r.scanner.Close()) })
	return r
}

func needEvents(t *testing.T) {
	r := newFollowedRig(t, Options{})
	if r.take(); r.Scanning() != nil {
		t.Skip(r.Scanning())
	}
}

// agree takes a checkpoint, holds it against the scan's, and returns the folders that it entered.
func (r *followedRig) agree() (id ID, entered []string) {
	r.t.Helper()
	r.entered = nil
	id = r.take()
	scanned, err := r.scanner.Take(r.t.Context(), followedFS{FS: &hostfs.FS{Root: r.root}})
	must(r.t, err)
	if id != scanned.ID {
		r.entered = nil
		r.tracker.Close()
		r.t.Fatalf("events and the scan differ: %q", r.changes(id, r.take()))
	}
	slices.Sort(r.entered)
	return id, r.entered
}

func (r *followedRig) enters(want ...string) {
	r.t.Helper()
	_, entered := r.agree()
	equal(r.t, "the folders entered", entered, want)
}

func TestACheckpointEntersOnlyTheFoldersThatChanged(t *testing.T) {
	needEvents(t)
	r := newFollowedRig(t, Options{})
	r.write("a/b/one", "1", "a/c/two", "2", "d/three", "3", "d/built/out", "4", ".gitignore", "built/\n")
	settle()
	r.enters("a", "a/b", "a/c", "d", "d/built")
	r.enters()
	r.write("a/b/one", "one")
	r.enters("a", "a/b")
	r.write("d/built/out", "four")
	r.enters()
	r.write("d/built/more", "5")
	r.enters("d", "d/built")
	r.write(".gitignore", "c/\n")
	r.enters("a", "a/b", "a/c", "d", "d/built")
	r.enters()
	must(t, r.Scanning())
}

// fileMarks counts the fanotify marks that this process has.
func fileMarks(t *testing.T) (count int) {
	descriptors, err := filepath.Glob("/proc/self/fdinfo/*")
	must(t, err)
	for _, descriptor := range descriptors {
		info, _ := os.ReadFile(descriptor) // One of them was the listing's own.
		count += strings.Count(string(info), "fanotify ino:")
	}
	return count
}

func TestIgnoringALargeFolderFreesItsMarks(t *testing.T) {
	needEvents(t)
	r := newFollowedRig(t, Options{})
	r.write("src/main", "1")
	for i := range followAbove + 1 {
		r.write(fmt.Sprint("modules/", i), "")
	}
	r.take()
	marked := fileMarks(t)
	r.take(".gitignore", "modules/\n")
	settle()
	r.take()
	if freed := marked - fileMarks(t); freed < followAbove {
		t.Errorf("ignoring %d files freed %d marks", followAbove+1, freed)
	}
	r.enters()
	r.write("src/main", "2")
	r.enters("src")
}

// A mapping is a file that is open for writing, and mapped.
type mapping struct {
	file *os.File
	data []byte
}

// A meddler changes files in every way that is hard to follow. Any one step may fail, as when its path has gone.
type meddler struct {
	*followedRig
	t        *rapid.T
	mappings []*mapping
	made     int
	ignore   string
}

func (m *meddler) newPath() string {
	return m.at(path.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c"}), 1, 5).Draw(m.t, "path")...))
}

func (m *meddler) elsewhere() string {
	m.made++
	return filepath.Join(m.outside, strconv.Itoa(m.made))
}

// any draws a file or a folder that is under top, if there is one.
func (m *meddler) any(top string, folder bool) string {
	found := snapshot(m.t, top)
	maps.DeleteFunc(found, func(at string, s state) bool {
		return s.mode.IsDir() != folder || (!folder && !s.mode.IsRegular()) || strings.HasPrefix(at, ".git/")
	})
	if len(found) == 0 {
		return m.at("missing/file")
	}
	return filepath.Join(top, pick(m.t, slices.Sorted(maps.Keys(found))...))
}

func (m *meddler) file() string   { return m.any(m.root, false) }
func (m *meddler) folder() string { return m.any(m.root, true) }

// overwrite keeps a file's size and times.
func (m *meddler) overwrite(at string) {
	m.made++
	info, err := os.Stat(at)
	if err == nil && info.Mode().IsRegular() {
		_ = os.WriteFile(at, fmt.Appendf(nil, "%8d", m.made), 0o644)
		_ = os.Chtimes(at, info.ModTime(), info.ModTime())
	}
}

func (m *meddler) create(at string) {
	m.made++
	if _, err := os.Lstat(at); err != nil && os.MkdirAll(filepath.Dir(at), 0o755) == nil {
		_ = os.WriteFile(at, fmt.Appendf(nil, "%8d", m.made), 0o644)
	}
}

func (m *meddler) mapFile() {
	at := m.file()
	if info, err := os.Stat(at); err != nil || info.Size() == 0 {
		return
	}
	file, err := os.OpenFile(at, os.O_RDWR, 0)
	must(m.t, err)
	data, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	must(m.t, err)
	m.mappings = append(m.mappings, &mapping{file, data})
	m.t.Cleanup(func() { _, _ = file.Close(), unix.Munmap(data) })
}

// writeMapping uses each mapping once, since only the first write to a page changes a file's times.
func (m *meddler) writeMapping() {
	defer m.mapFile()
	if len(m.mappings) == 0 {
		return
	}
	mapped := m.mappings[0]
	m.mappings = m.mappings[1:]
	mapped.data[0]++
	if rapid.Bool().Draw(m.t, "close") {
		mapped.file.Close()
	}
	if rapid.Bool().Draw(m.t, "unmap") {
		must(m.t, unix.Munmap(mapped.data))
	}
}

func (m *meddler) meddle() {
	rules := func() []byte { return []byte(pick(m.t, "\n", "b/\n", "c/\n!/a/c/\n", "/a/*/\n")) }
	steps := map[string]func(){
		"create":          func() { m.create(m.newPath() + "/f") },
		"create deep":     func() { m.create(m.folder() + "/b/a/c/a/f") },
		"overwrite":       func() { m.overwrite(m.file()) },
		"chmod":           func() { _ = os.Chmod(pick(m.t, m.file, m.folder)(), pick[os.FileMode](m.t, 0o755, 0o700)) },
		"remove":          func() { _ = os.RemoveAll(pick(m.t, m.file, m.folder)()) },
		"symlink":         func() { _ = os.Symlink("a", m.newPath()) },
		"rename a file":   func() { _ = os.Rename(m.file(), pick(m.t, m.file, m.newPath)()) },
		"rename a folder": func() { _ = os.Rename(m.folder(), m.folder()+"/"+pick(m.t, "a", "d")) },
		"exchange":        func() { _ = unix.Renameat2(unix.AT_FDCWD, m.folder(), unix.AT_FDCWD, m.folder(), unix.RENAME_EXCHANGE) },
		"move out":        func() { _ = os.Rename(m.folder(), m.elsewhere()) },
		"move in":         func() { _ = os.Rename(m.any(m.outside, true), m.folder()+"/d") },
		"link inside":     func() { _ = os.Link(m.file(), m.folder()+"/l") },
		"link outside":    func() { _ = os.Link(m.file(), m.elsewhere()) },
		"write outside":   func() { m.overwrite(m.any(m.outside, false)) },
		"link, write and unlink": func() {
			link := m.elsewhere()
			if os.Link(m.file(), link) == nil {
				m.overwrite(link)
				_ = os.Remove(link)
			}
		},
		"make anew": func() {
			at := m.folder()
			_ = os.RemoveAll(at)
			m.create(at + "/a/f")
		},
		"write a mapping": m.writeMapping,
		"ignore": func() {
			_ = os.WriteFile(m.folder()+"/.gitignore", rules(), 0o644)
		},
		"ignore setting": func() { m.ignore = string(rules()) },
		"exclude":        func() { m.write(".git/info/exclude", string(rules())) },
	}
	for range rapid.IntRange(1, 3).Draw(m.t, "steps") {
		names := slices.Sorted(maps.Keys(steps))
		steps[names[rapid.Uint64().Draw(m.t, "step")%uint64(len(names))]]() // A pick would favour the first few.
	}
}

// draftIn makes the workspace its own replica.
func (r *followedRig) draftIn(store *Store) replica.Replica[ID] {
	must(r.t, os.Mkdir(store.dir+"-draft", 0o700))
	files := &hostfs.FS{Root: r.root}
	opened, err := store.Replica(replica.Options{Dir: store.dir + "-draft", Files: files, Original: files})
	must(r.t, err)
	return opened
}

func TestEventsFindWhatAScanFinds(t *testing.T) {
	needEvents(t)
	rapid.Check(t, func(t *rapid.T) {
		m := meddler{t: t}
		m.followedRig = newFollowedRig(t, Options{Ignore: func() string { return m.ignore }})
		for _, at := range []string{"a/a/f", "a/b/f", "a/b/c/f", "b/a/f", "c/c/c/f"} {
			m.create(m.at(at))
		}
		m.mapFile()
		base, _ := m.agree()
		followed, unfollowed := m.draftIn(m.Store), m.draftIn(m.scanner)
		for range 12 {
			m.meddle()
			now, _ := m.agree()
			if pick(t, false, false, false, true) {
				base = now
			}

			got, err := followed.Take(t.Context(), base)
			must(t, err)
			want, err := unfollowed.Take(t.Context(), base)
			must(t, err)
			equal(t, "a draft's checkpoint", got, want)
		}
		must(t, m.Scanning())
	})
}

func TestAnOverflowingQueueLosesNothing(t *testing.T) {
	needEvents(t)
	limit, err := os.ReadFile("/proc/sys/fs/fanotify/max_queued_events")
	must(t, err)
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	must(t, err)
	r := newFollowedRig(t, Options{})
	r.write("late/f", "1", "quiet/f", "1")
	for i := range events {
		r.write(fmt.Sprint("many/", i), "")
	}
	r.take()
	for i := range events {
		r.chmod(fmt.Sprint("many/", i), 0o600)
	}
	r.write("late/f", "2", "late/new/f", "2")
	r.enters("late", "late/new", "many", "quiet")
	r.write("late/new/f", "3")
	r.enters("late", "late/new")
}

const mapVariable = "BATON_TEST_MAP"

// With mapVariable set, the tests' binary maps that file, and copies each byte of its input there. It prints a line before each.
// Its main thread exits if there is an argument, which only an init function can bring about.
func init() {
	file, err := os.OpenFile(os.Getenv(mapVariable), os.O_RDWR, 0)
	if err != nil {
		return
	}
	data, err := unix.Mmap(int(file.Fd()), 0, 1, unix.PROT_WRITE, unix.MAP_SHARED)
	file.Close()
	serve := func() {
		for ; err == nil; _, err = os.Stdin.Read(data) {
			fmt.Println()
		}
		os.Exit(0)
	}
	if len(os.Args) == 1 {
		serve()
	}
	go serve()
	_, _, _ = unix.Syscall(unix.SYS_EXIT, 0, 0, 0)
}

func TestAWriteThroughAMappingInAnotherProcessIsFound(t *testing.T) {
	needEvents(t)
	t.Run("plain", func(t *testing.T) { findsAMappersWrite(t) })
	t.Run("with no main thread", func(t *testing.T) { findsAMappersWrite(t, "exit") })
}

func findsAMappersWrite(t *testing.T, args ...string) {
	r := newFollowedRig(t, Options{})
	r.write("db/shm", "0", "quiet/f", "1")
	mapper := exec.Command(os.Args[0], args...)
	mapper.Env = append(os.Environ(), mapVariable+"="+r.at("db/shm"))
	input, err := mapper.StdinPipe()
	must(t, err)
	output, err := mapper.StdoutPipe()
	must(t, err)
	must(t, mapper.Start())
	defer func() { must(t, errors.Join(input.Close(), mapper.Wait())) }()
	awaitLine := func() {
		_, err := output.Read(make([]byte, 1))
		must(t, err)
	}

	awaitLine() // It has mapped the file before anything is followed.
	r.agree()
	before, _ := r.agree()
	fmt.Fprint(input, "1")
	awaitLine()
	after, entered := r.agree()
	equal(t, "the changes", r.changes(before, after), []string{"modified db/shm text +1 -1"})
	equal(t, "the folders entered", entered, []string{"db"})
}

func TestWhatGitDecidesReachesAQuietFolder(t *testing.T) {
	needEvents(t)
	needGit(t)
	r := newFollowedRig(t, Options{})
	r.write("pkg/built/out", "1", "vendor/lib/f", "1", "quiet/f", "1", ".gitignore", "built/\n")
	git(t, r.root, "", "init", "-q")
	git(t, r.at("vendor/lib"), "", "init", "-q")
	before, _ := r.agree()
	git(t, r.root, "", "add", "-f", "pkg/built/out")
	git(t, r.at("vendor/lib"), "", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "empty", "--allow-empty")
	r.enters("pkg", "pkg/built", "vendor", "vendor/lib")
	after, _ := r.agree()
	equal(t, "what was recorded", slices.Contains(r.paths(before), "pkg/built/out"), false)
	equal(t, "what is recorded", slices.Contains(r.paths(after), "pkg/built/out"), true)
}

func TestAQuietFoldersLostContentIsStoredAgain(t *testing.T) {
	needEvents(t)
	r := newFollowedRig(t, Options{})
	base := r.take("a/f", "1")
	draft := r.draftIn(r.Store)
	r.write("a/f", "2")
	_, err := draft.Take(t.Context(), base)
	must(t, err)
	draft.Release()
	draft.Release()
	must(t, r.Collect(t.Context(), nil))
	own, err := draft.Take(t.Context(), base)
	must(t, err)
	text, err := draft.Text(t.Context(), own, "a/f")
	must(t, err)
	equal(t, "the file", string(text), "2")
}

func TestAWorkspaceThatIsReplacedIsScanned(t *testing.T) {
	needEvents(t)
	r := newFollowedRig(t, Options{})
	r.take("a/f", "1")
	must(t, os.Rename(r.root, r.outside+"/old"))
	r.write("a/f", "2")
	r.enters("a")
	r.enters()
}

func TestAFolderThatIsMountedOverIsScannedAndSaysSo(t *testing.T) {
	needEvents(t)
	if os.Getenv("BATON_TEST_MOUNTS") == "" {
		inside := exec.Command(os.Args[0], "-test.v", "-test.run", t.Name())
		inside.Env = append(os.Environ(), "BATON_TEST_MOUNTS=1")
		inside.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags: unix.CLONE_NEWUSER, Unshareflags: unix.CLONE_NEWNS,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		if out, err := inside.CombinedOutput(); inside.Process == nil {
			t.Skip("this needs a user namespace: ", err)
		} else if err != nil {
			t.Fatalf("%v: %s", err, out)
		} else if strings.Contains(string(out), "--- SKIP") {
			t.Skipf("%s", out)
		}
		return
	}
	r := newFollowedRig(t, Options{})
	r.take("a/with space/f", "1", "b/quiet/f", "1")
	if err := unix.Mount("", r.at("a/with space"), "tmpfs", 0, ""); err != nil {
		t.Skip("this needs to mount: ", err)
	}
	defer func() { must(t, unix.Unmount(r.at("a/with space"), 0)) }()
	r.agree()
	r.write("a/with space/f", "2")
	r.enters("a", "a/with space")
	failsWith(t, r.Scanning(), "some folders are scanned, since another file system")
}

func TestOnlyALargeTreeIsSaidToBeScanned(t *testing.T) {
	r := newRig(t, Options{})
	r.files, r.followAbove = plain{r.files}, 4
	r.take("a/f", "1")
	must(t, r.Scanning())
	r.take("b/f", "1", "c/f", "1", "d/f", "1")
	failsWith(t, r.Scanning(), "all files are scanned, since they are not in a folder of this machine")
}

func TestAFolderWithAnUnreadableFileIsScanned(t *testing.T) {
	needEvents(t)
	unprivileged(t)
	r := newFollowedRig(t, Options{})
	r.write("closed/f", "1", "quiet/f", "1")
	r.agree()
	r.chmod("closed/f", 0)
	r.enters("closed")
	r.enters("closed")
	failsWith(t, r.Scanning(), "something that you may not read")
	r.chmod("closed/f", 0o644)
	r.enters("closed")
	r.enters()
	must(t, r.Scanning())
}
