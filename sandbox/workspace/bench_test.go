package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// BenchmarkSeed seeds Go's own src tree, taking turns with `git worktree add` on
// the same files. Nothing is deleted meanwhile, which would slow both.
func BenchmarkSeed(b *testing.B) {
	if _, err := exec.LookPath("git"); err != nil {
		b.Fatal("this benchmark compares with git: install it")
	}
	repo := b.TempDir()
	run := func(program string, args ...string) string {
		cmd := exec.Command(program, args...)
		cmd.Dir = repo
		out, err := cmd.Output()
		must(b, err)
		return strings.TrimSpace(string(out))
	}
	must(b, os.CopyFS(repo, os.DirFS(filepath.Join(run("go", "env", "GOROOT"), "src"))))
	run("git", "init")
	run("git", "add", "-Af")
	run("git", "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "commit", "-m", "all")

	var ours, git time.Duration
	timed := func(total *time.Duration, work func()) {
		syscall.Sync()
		began := time.Now()
		work()
		*total += time.Since(began)
	}
	for b.Loop() {
		opts := workspace.Options{Provider: copyProvider(b, local.Options{}), Seed: repo, Excludes: []string{".git"}, SyncFile: filepath.Join(b.TempDir(), "sync")}
		timed(&ours, func() { started(b, opts) })
		timed(&git, func() { run("git", "worktree", "add", "--detach", b.TempDir()) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(ours.Seconds()/float64(b.N), "seed-s")
	b.ReportMetric(git.Seconds()/float64(b.N), "git-s")
}
