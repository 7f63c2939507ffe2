package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	ignoredFiles    = 8000
	ignoredFileSize = 16250
)

// goSourceRig is a repository of Go's src tree, with a 130 MB folder that it ignores.
func goSourceRig(b *testing.B) *draftRig {
	r := newDraftRig(b, nil)
	r.opts.Drafts.Cooperative = false
	r.restart()
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	r.ok(err)
	r.ok(os.CopyFS(r.root, os.DirFS(filepath.Join(strings.TrimSpace(string(goRoot)), "src"))))
	r.save(contents{".gitignore": "node_modules/\n"})
	for i := range ignoredFiles {
		r.save(contents{fmt.Sprintf("node_modules/m%d/%d.js", i/10, i): fmt.Sprintf("%*d", ignoredFileSize, i)})
	}
	time.Sleep(time.Second) // Git reads again what is as new as its index.
	r.git("init", "-q")
	r.git("add", "-A")
	r.git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Go")
	return r
}

// stopwatch sums the time of each kind of work, and reports it for one round.
type stopwatch map[string]time.Duration

func (s stopwatch) time(name string, work func()) {
	began, spent := time.Now(), processorTime()
	work()
	s[name] += time.Since(began)
	s[name+"-cpu"] += processorTime() - spent
}

// processorTime counts this process and its children. It depends far less than the clock on what else the machine does.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage)
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func (s stopwatch) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for name, total := range s {
		b.ReportMetric(total.Seconds()*1000/float64(b.N), name+"-ms")
	}
}

func (r *draftRig) appendTo(dir string, names ...string) {
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(dir, name))
		r.ok(err)
		r.put(dir, contents{name: string(text) + "// Edited.\n"})
	}
}

// BenchmarkDraftPrompt is a catch-up with nothing and with three files, and a landing of three, beside two snapshots of git's.
func BenchmarkDraftPrompt(b *testing.B) {
	r, watch, private := goSourceRig(b), stopwatch{}, b.TempDir()
	r.git("init", "-q", "--bare", private)
	snapshot := func() {
		r.git("--git-dir", private, "--work-tree", ".", "add", "-A")
		r.git("--git-dir", private, "write-tree")
	}
	snapshot()
	d := r.draft("coder")
	<-d.files.synced
	d.work()
	for b.Loop() {
		watch.time("unchanged", func() { d.catchUp() })
		watch.time("git", snapshot)
		r.appendTo(r.root, "os/file.go", "io/io.go", "sort/sort.go")
		watch.time("catch-up", func() { d.catchUp() })
		watch.time("git", snapshot)
		r.appendTo(d.tree, "fmt/print.go", "net/http/server.go", "runtime/proc.go")
		watch.time("landing", func() {
			if landed := d.land(); len(landed.Changes) != 3 {
				b.Fatalf("it landed %v", landed.Changes)
			}
		})
	}
	watch.report(b)
}

// BenchmarkDraftScale is a catch-up and a landing of three files, in repositories of small files.
func BenchmarkDraftScale(b *testing.B) {
	for _, size := range []struct{ files, toAFolder int }{{11_000, 100}, {110_000, 100}, {11_000, 10}, {110_000, 10}} {
		b.Run(fmt.Sprint(size.files, "x", size.toAFolder), func(b *testing.B) {
			r, watch := newDraftRig(b, nil), stopwatch{}
			r.opts.Drafts.Cooperative = false
			r.restart()
			name := func(i int) string { return fmt.Sprintf("module%d/package%d/file%d.go", i/1000, i/size.toAFolder, i) }
			for i := range size.files {
				r.save(contents{name(i): strings.Repeat(fmt.Sprintln("line of", i), 100)})
			}
			r.save(contents{".gitignore": "built/\n", "built/out": ""})
			time.Sleep(time.Second) // Git reads again what is as new as its index.
			r.git("init", "-q")
			r.git("-c", "core.bigFileThreshold=1", "add", "-A")
			r.git("-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-qm", "Files")
			d := r.draft("coder")
			<-d.files.synced
			d.work()
			for b.Loop() {
				r.appendTo(r.root, name(1000), name(5000), name(9000))
				watch.time("catch-up", func() { d.catchUp() })
				r.appendTo(d.tree, name(2000), name(6000), name(10000))
				watch.time("landing", func() {
					if landed := d.land(); len(landed.Changes) != 3 {
						b.Fatalf("it landed %v", landed.Changes)
					}
				})
			}
			watch.report(b)
			if err := d.files.store.Scanning(); err != nil {
				b.Log(err)
			}
		})
	}
}

// BenchmarkNewDraft reports by itself the first draft, for which a Go program takes the workspace's first checkpoint.
func BenchmarkNewDraft(b *testing.B) {
	r, watch, made := goSourceRig(b), stopwatch{}, 0
	syscall.Sync()
	began := time.Now()
	d := r.draft("first")
	first := time.Since(began)
	for b.Loop() {
		made++
		syscall.Sync()
		watch.time("draft", func() { r.draft(fmt.Sprint(made)) })
		syscall.Sync()
		watch.time("git", func() { r.git("worktree", "add", "-q", "--detach", b.TempDir()) })
	}
	watch.report(b)
	b.ReportMetric(first.Seconds()*1000, "first-ms")
	var used int64
	r.ok(filepath.WalkDir(d.Place().Dir, func(at string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && strings.Contains(at, "node_modules") {
			stat, _ := info.Sys().(*syscall.Stat_t)
			used += stat.Blocks * 512
		}
		return nil
	}))
	b.ReportMetric(100*float64(used)/(ignoredFiles*ignoredFileSize), "ignored-disk-%")
}

// BenchmarkEightDrafts compares one agent's prompt of ten seconds with those of eight, each on its own lines of one file.
func BenchmarkEightDrafts(b *testing.B) {
	r, watch := goSourceRig(b), stopwatch{}
	r.save(contents{"shared": "0:\n1:\n2:\n3:\n4:\n5:\n6:\n7:\n"})
	var drafts []testDraft
	for i := range 8 {
		drafts = append(drafts, r.draft(fmt.Sprint(i)))
		<-drafts[i].files.synced
	}
	prompt := func(drafts []testDraft) {
		var working sync.WaitGroup
		for _, d := range drafts {
			working.Go(func() {
				err := d.agent.Do(b.Context(), func(context.Context) error {
					time.Sleep(10 * time.Second)
					at, own := filepath.Join(d.tree, "shared"), d.agent.name+":"
					text, _ := os.ReadFile(at)
					return os.WriteFile(at, []byte(strings.Replace(string(text), own, own+"x", 1)), 0o644)
				})
				if err != nil {
					b.Error(err)
				}
			})
		}
		working.Wait()
	}
	for b.Loop() {
		watch.time("one", func() { prompt(drafts[:1]) })
		watch.time("eight", func() { prompt(drafts) })
	}
	watch.report(b)
	b.ReportMetric(float64(watch["eight"])/float64(watch["one"]), "ratio")
}
