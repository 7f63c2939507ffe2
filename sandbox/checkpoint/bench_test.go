package checkpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

// benchRig reaches its workspace through the local provider.
func benchRig(b *testing.B) *rig {
	r := newRig(b, Options{})
	provider, err := local.New(local.Options{StateDir: b.TempDir(), RootDir: r.root})
	must(b, err)
	r.files, err = provider.Create(b.Context(), sandbox.Spec{})
	must(b, err)
	return r
}

func goSourceDir(b *testing.B) string {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(b, err)
	return filepath.Join(strings.TrimSpace(string(root)), "src")
}

func goSource(b *testing.B) *rig {
	needGit(b)
	r := benchRig(b)
	must(b, os.CopyFS(r.root, os.DirFS(goSourceDir(b))))
	time.Sleep(time.Second) // Git reads again what is as new as its index.
	return r
}

// privateGit returns git's way to take a checkpoint.
func privateGit(b *testing.B, r *rig) func() {
	dir := b.TempDir()
	git(b, dir, "", "init", "-q", "--bare")
	return func() {
		git(b, r.root, "", "--git-dir", dir, "--work-tree", ".", "add", "-A")
		git(b, r.root, "", "--git-dir", dir, "write-tree")
	}
}

// clocks sums the time of each kind of work, and reports it for one round.
type clocks map[string]time.Duration

func (c clocks) time(name string, work func()) {
	began := time.Now()
	work()
	c[name] += time.Since(began)
}

func (c clocks) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, total := range c {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), name+"-ms")
	}
}

func (r *rig) startAfresh(b *testing.B) {
	must(b, r.Close())
	var err error
	r.Store, err = Open(b.TempDir(), r.opts)
	must(b, err)
	syscall.Sync()
}

func BenchmarkFirstTake(b *testing.B) {
	r, c := goSource(b), clocks{}
	for b.Loop() {
		r.startAfresh(b)
		c.time("take", func() { r.take() })
		syscall.Sync()
		c.time("git", privateGit(b, r))
	}
	c.report(b)
	must(b, r.Close())
}

// BenchmarkTurn is two checkpoints around an edit of three files, and the list of changes.
func BenchmarkTurn(b *testing.B) {
	r, c := goSource(b), clocks{}
	snapshot := privateGit(b, r)
	snapshot()
	r.take()
	syscall.Sync()
	for b.Loop() {
		var before ID
		c.time("turn", func() { before = r.take() })
		c.time("git", snapshot)
		for _, name := range []string{"fmt/print.go", "net/http/server.go", "runtime/proc.go"} {
			r.write(name, r.read(name)+"// Edited.\n")
		}
		c.time("turn", func() { equal(b, "changes", len(r.changes(before, r.take())), 3) })
		c.time("git", snapshot)
		c.time("unchanged", func() { r.take() })
		r.unloadIfIdle()
		c.time("after-rest", func() { r.take() })
	}
	c.report(b)
}

// BenchmarkEdits is the room for 100 one-line edits of 109 kB of source, and the time to read their diffs.
func BenchmarkEdits(b *testing.B) {
	needGit(b)
	source, err := os.ReadFile(filepath.Join(goSourceDir(b), "net/http/server.go"))
	must(b, err)
	c := clocks{}
	for b.Loop() {
		e := newVersioned(benchRig(b), string(source[:109_000]))
		c.time("takes", func() { e.edit(100) })
		c.time("diffs", func() {
			for i, id := range e.ids[1:] {
				e.diff(e.ids[i], id, DiffOptions{})
			}
		})
		e.unloadIfIdle()
		b.ReportMetric(float64(e.Size())/1e3, "kB")

		git(b, e.root, "", "init", "-q")
		for _, version := range e.versions {
			e.write("file", version)
			git(b, e.root, "", "add", "file")
			git(b, e.root, "", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "edit")
		}
		gitSize := func() (kB float64) {
			for _, s := range snapshot(b, e.at(".git/objects")) {
				kB += float64(len(s.content)) / 1e3
			}
			return kB
		}
		b.ReportMetric(gitSize(), "git-loose-kB")
		git(b, e.root, "", "repack", "-adq")
		b.ReportMetric(gitSize(), "git-pack-kB")
	}
	c.report(b)
}

// BenchmarkUndoOfADeletion brings 100,000 files back.
func BenchmarkUndoOfADeletion(b *testing.B) {
	r, c := benchRig(b), clocks{}
	for i := range 100_000 {
		r.write(fmt.Sprintf("all/module%d/package%d/file%d.go", i/1000, i/50, i), strings.Repeat(fmt.Sprintln("line of", i), 20))
	}
	before := r.take()
	for b.Loop() {
		r.remove("all")
		after := r.take()
		syscall.Sync()
		var plan UndoPlan
		var err error
		c.time("plan", func() { plan, err = r.PlanUndo(b.Context(), r.files, before, after, after, UndoOptions{}) })
		must(b, err)
		c.time("changes", func() { _, err = r.Changes(b.Context(), after, plan.ID) })
		must(b, err)
		c.time("rehearsal", func() { _, err = r.Restore(b.Context(), r.files, after, plan.ID, RestoreOptions{DryRun: true}) })
		must(b, err)
		c.time("restore", func() { _, err = r.Restore(b.Context(), r.files, after, plan.ID, RestoreOptions{}) })
		must(b, err)
		c.time("take", func() { equal(b, "ID", r.take(), before) })
	}
	c.report(b)
}

func BenchmarkTinyTake(b *testing.B) {
	r := benchRig(b)
	r.write(".gitignore", "built\n", ".git/info/exclude", "", "README", "text", "src/a", "a", "src/b", "b")
	settle()
	for b.Loop() {
		r.take()
	}
}

func BenchmarkScale(b *testing.B) {
	for _, count := range []int{11_000, 110_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r, c := benchRig(b), clocks{}
			for i := range count {
				r.write(fmt.Sprintf("module%d/package%d/source_file_%d.go", i/1000, i/10, i), strings.Repeat(fmt.Sprintln("line of", i), 100))
			}
			for b.Loop() {
				r.startAfresh(b)
				c.time("first", func() { r.take() })
				c.time("warm", func() { r.take() })
				r.unloadIfIdle()
				c.time("after-rest", func() { r.take() })
			}
			c.report(b)
			r.unloadIfIdle()
			runtime.GC()
			runtime.GC() // The second empties the pools.
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			b.ReportMetric(float64(memory.Sys)/1e6, "peak-MB")
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "idle-heap-MB")
			must(b, r.Close())
		})
	}
}
