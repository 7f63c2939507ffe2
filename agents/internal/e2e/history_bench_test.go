package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// largeProject is a repository of small files, ten to a folder, with an ignored folder. It returns a way to run commands there.
func largeProject(b *testing.B, files int) (u *user, shell func(script string)) {
	u = newUser(b)
	u.need("git")
	for i := range files {
		at := filepath.Join(u.project, fmt.Sprintf("module%d/package%d/file%d.go", i/1000, i/10, i))
		u.must(os.MkdirAll(filepath.Dir(at), 0o755))
		u.must(os.WriteFile(at, []byte(strings.Repeat(fmt.Sprintln("line of", i), 100)), 0o644))
	}
	shell = func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = u.project
		u.must(cmd.Run())
	}
	time.Sleep(time.Second) // Git reads again what is as new as its index.
	shell("mkdir built; echo built/ >.gitignore; git init -q; git -c core.bigFileThreshold=1 add -A; cp .git/index .git/private")
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.turns()
	return u, shell
}

// BenchmarkTurnOnALargeTree takes turns on two sizes of tree, and git's two snapshots of the same edit. It reports medians.
func BenchmarkTurnOnALargeTree(b *testing.B) {
	const (
		snapshot = "export GIT_INDEX_FILE=.git/private; git add -A; git write-tree; "
		edited   = "module1/package100/file1000.go module5/package500/file5000.go module9/package900/file9000.go"
		edit     = "for f in " + edited + "; do echo // >>$f; done; "
	)
	rounds, times := []func(){}, map[string][]time.Duration{}
	for _, files := range []int{11_000, 110_000} {
		u, shell := largeProject(b, files)
		timed := func(name string, work func()) {
			began, name := time.Now(), fmt.Sprintf("%s-%d-ms", name, files)
			work()
			times[name] = append(times[name], time.Since(began))
		}
		rounds = append(rounds, func() {
			u.ok("turn", "api", "coder", "--", "true") // Each side begins with the other's edit already seen.
			timed("turn", func() { u.turn("coder", edit) })
			shell(snapshot)
			timed("git", func() { shell(snapshot + edit + snapshot) })
		})
	}
	syscall.Sync()
	for b.Loop() {
		for _, round := range rounds {
			round()
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, all := range times {
		slices.Sort(all)
		b.ReportMetric(all[len(all)/2].Seconds()*1000, name)
	}
}
