package lifecycle_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// BenchmarkLargeFile passes 1 GiB through seed, snapshot, restore and flush. It does
// so in a child, whose peak resident memory is then that of this work alone.
func BenchmarkLargeFile(b *testing.B) {
	const limitMB = 100
	if dir, _ := child(); dir != "" {
		passLargeFile(b, dir)
		return
	}
	var peak int64
	for b.Loop() {
		cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^"+b.Name()+"$", "-test.benchtime=1x")
		cmd.Env = append(os.Environ(), "BATON_TEST_DIR="+b.TempDir())
		if output, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, output)
		}
		peak = max(peak, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	}
	if runtime.GOOS == "linux" {
		peak *= 1024 // macOS counts bytes.
	}
	if b.ReportMetric(float64(peak)/1e6, "peak-MB"); peak >= limitMB*1e6 {
		b.Errorf("it took %d bytes of memory, and the limit is %d MB", peak, limitMB)
	}
}

func passLargeFile(b *testing.B, dir string) {
	r, seed := rigIn(b, dir), filepath.Join(dir, "seed")
	must(b, os.Mkdir(seed, 0o700))
	file, err := os.Create(filepath.Join(seed, "large"))
	must(b, err)
	must(b, second(io.CopyN(file, rand.NewChaCha8([32]byte{}), 1<<30)))
	must(b, file.Close())

	opts := workspace.Options{ID: "large", Provider: r.provider, TTL: time.Hour, Seed: seed}
	must(b, workspace.With(b.Context(), opts, func(_ context.Context, w *workspace.Workspace) error {
		shared, err := w.Sandbox()
		must(b, err)
		r.call(alice, func(ctx context.Context, _ string) {
			seeded, err := shared.Open(ctx, "large")
			must(b, err)
			defer seeded.Close()
			must(b, r.fs.Upload(ctx, "large", seeded))
		})
		r.wantLeft(1, 1) // The workspace's, so the next call has only the snapshot.
		r.call(alice, func(ctx context.Context, root string) {
			restored, err := os.Open(filepath.Join(root, "large"))
			must(b, err)
			defer restored.Close()
			must(b, shared.WriteFile(ctx, "returned", restored, sandbox.WriteOptions{}))
			must(b, r.fs.Delete(ctx, "large"))
		})
		return r.failures()
	}))
	if sum(b, seed, "large") != sum(b, seed, "returned") {
		b.Error("the file changed on its way")
	}
}

func sum(b *testing.B, dir, name string) string {
	file, err := os.Open(filepath.Join(dir, name))
	must(b, err)
	defer file.Close()
	hash := sha256.New()
	must(b, second(io.Copy(hash, file)))
	return fmt.Sprintf("%x", hash.Sum(nil))
}
