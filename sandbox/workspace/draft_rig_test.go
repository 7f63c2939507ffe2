package workspace

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/sandbox/local"
)

// A draftRig is a workspace on a folder of the user's, with drafts that outlast it.
type draftRig struct {
	testing.TB
	root, dir string
	opts      Options
	w         *Workspace
}

type contents map[string]string

func newDraftRig(t testing.TB, files contents) *draftRig {
	r := &draftRig{TB: t, root: t.TempDir(), dir: t.TempDir()}
	r.put(r.root, files)
	provider, err := local.New(local.Options{RootDir: r.root, Shell: "/bin/sh", UnsafeAllowHostCommands: true})
	r.ok(err)
	r.opts = Options{ID: "test", Provider: provider, TTL: time.Hour, Drafts: DraftOptions{Dir: r.dir, Cooperative: true}}
	r.start()
	t.Cleanup(r.stop)
	return r
}

func (r *draftRig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *draftRig) fails(err, want error) {
	r.Helper()
	if !errors.Is(err, want) {
		r.Fatalf("got error %v, want %v", err, want)
	}
}

func (r *draftRig) start() {
	var err error
	r.w, err = New(r.opts)
	r.ok(err)
	r.ok(r.w.Start(r.Context()))
}

func (r *draftRig) stop() { r.ok(r.w.Stop(context.Background(), StopOptions{})) }

func (r *draftRig) restart() {
	r.stop()
	r.start()
}

// gone, as a content, stands for no file.
const gone = "\x00gone"

// put writes files under dir. A name that ends in a slash is a folder, and a content that begins with "-> " a link.
func (r *draftRig) put(dir string, files contents) {
	r.Helper()
	for name, content := range files {
		if content == gone {
			r.ok(os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	for name, content := range files {
		at := filepath.Join(dir, name)
		if content == gone {
			continue
		}
		r.ok(os.MkdirAll(filepath.Dir(at), 0o755))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			_ = os.Remove(at)
			r.ok(os.Symlink(target, at))
		} else if strings.HasSuffix(name, "/") {
			r.ok(os.MkdirAll(at, 0o755))
		} else {
			r.ok(os.WriteFile(at, []byte(content), 0o644))
		}
	}
}

// read is the reverse of put. It lists only those folders that are empty.
func (r *draftRig) read(dir string) contents {
	r.Helper()
	files := contents{}
	r.ok(filepath.WalkDir(dir, func(at string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(at, dir+"/")
		switch {
		case err != nil || at == dir:
		case entry.Name() == ".git" || entry.Name() == ".baton":
			return filepath.SkipDir
		case entry.IsDir():
			if inside, _ := os.ReadDir(at); len(inside) == 0 {
				files[name+"/"] = ""
			}
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(at)
			files[name] = "-> " + target
		default:
			data, _ := os.ReadFile(at)
			files[name] = string(data)
		}
		return err
	}))
	return files
}

// has checks some of the files under dir.
func (r *draftRig) has(dir string, want contents) {
	r.Helper()
	got := r.read(dir)
	for name, content := range want {
		if found, there := got[name]; there != (content != gone) || (there && found != content) {
			r.Fatalf("%s in %s is %q (there: %v), want %q", name, dir, found, there, content)
		}
	}
}

// is checks all of the files under dir.
func (r *draftRig) is(dir string, want contents) {
	r.Helper()
	if got := r.read(dir); !maps.Equal(got, want) {
		r.Errorf("%s has %q, want %q", dir, got, want)
	}
}

type testDraft struct {
	*Draft
	r    *draftRig
	tree string
}

func (r *draftRig) draft(name string) testDraft {
	r.Helper()
	agent := NewAgent(name)
	r.ok(r.w.Attach(r.Context(), agent, ReadWrite))
	d, err := r.w.Draft(r.Context(), agent, DraftPolicy{})
	r.ok(err)
	return testDraft{d, r, d.Place().Tree}
}

func (r *draftRig) save(files contents) { r.put(r.root, files) }

func (d testDraft) edit(files contents) { d.r.put(d.tree, files) }

func (d testDraft) catchUp() News {
	d.r.Helper()
	news, err := d.CatchUp(d.r.Context(), CatchUpOptions{})
	d.r.ok(err)
	return news
}

func (d testDraft) land(paths ...string) Landing {
	d.r.Helper()
	landed, err := d.Land(d.r.Context(), LandOptions{Paths: paths})
	d.r.ok(err)
	return landed
}

func (d testDraft) work() Work {
	d.r.Helper()
	work, err := d.Work(d.r.Context())
	d.r.ok(err)
	return work
}

func (d testDraft) holds(paths ...string) {
	d.r.Helper()
	if got := d.work().paths(); !slices.Equal(got, paths) {
		d.r.Fatalf("the unlanded work is %q, want %q", got, paths)
	}
}

// conflicts checks that a landing fails on just one path.
func (d testDraft) conflicts(path string, kind ConflictKind) DraftConflict {
	d.r.Helper()
	_, err := d.Land(d.r.Context(), LandOptions{})
	found, is := errors.AsType[*ConflictError](err)
	if !is || len(found.Conflicts) != 1 || found.Conflicts[0].Path != path || found.Conflicts[0].Kind != kind {
		d.r.Fatalf("the landing gave %v (%+v), want a conflict of kind %s in %s", err, found, kind, path)
	}
	return found.Conflicts[0]
}

// A countdown is a shelf's beforeStep that acts at one chosen step. A failure then repeats at every later one, as after a crash.
type countdown struct {
	mu      sync.Mutex
	left    int
	act     func() error
	failure error
}

func (c *countdown) start(steps int, act func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left, c.act = steps, act
}

// stop reports whether the step was reached.
func (c *countdown) stop() (reached bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reached = c.left <= 0
	c.act, c.failure = nil, nil
	return reached
}

func (c *countdown) step() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.left--; c.left == 0 && c.act != nil {
		c.failure = c.act()
	}
	return c.failure
}

// git runs in the checkout, with none of the user's settings.
func (r *draftRig) git(args ...string) string {
	r.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		r.Skip("git is not installed")
	}
	cmd := exec.Command("git", append([]string{"-C", r.root, "-c", "user.name=U", "-c", "user.email=u@example.com"}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %s: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}
