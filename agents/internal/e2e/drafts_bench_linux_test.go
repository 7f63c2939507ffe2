package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkEightDraftingAgents compares eight agents at once with one alone.
// Each is a `baton turn` that works for ten seconds on its own line of one file.
func BenchmarkEightDraftingAgents(b *testing.B) {
	const agents, work = 8, "sleep 10"
	u := newUser(b)
	u.need("git")
	root, err := exec.Command("go", "env", "GOROOT").Output()
	u.must(err)
	u.must(os.CopyFS(u.project, os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))))
	content, random := make([]byte, 16<<10), rand.NewChaCha8([32]byte{})
	for i := range 130_000_000 / len(content) {
		module := fmt.Sprint("node_modules/module", i/20)
		u.must(os.MkdirAll(filepath.Join(u.project, module), 0o755))
		_, _ = random.Read(content)
		u.write(fmt.Sprint(module, "/", i, ".js"), string(content))
	}
	u.inShell("echo node_modules/ >.gitignore; seq 100 >shared; git init -q; git add -A")
	u.inShell("git -c user.name=Me -c user.email=me@example.com -c gc.auto=0 commit -qm first")
	u.ok("new", "api", consent)
	u.needGate()
	for i := range agents {
		u.ok("attach", "api", fmt.Sprint("agent", i), "--draft")
	}

	round := 0
	prompt := func(count int) time.Duration {
		round++
		began := time.Now()
		var jobs []*job
		for i := range count {
			script := fmt.Sprintf("%s; sed -i '%ds/.*/round %d./' shared", work, 10*i+1, round)
			jobs = append(jobs, u.start("", "turn", "api", fmt.Sprint("agent", i), "--", "sh", "-c", script))
		}
		for _, j := range jobs {
			j.exits(0)
		}
		took := time.Since(began)
		if landed := strings.Count(u.read("shared"), fmt.Sprintf("round %d.", round)); landed != count {
			b.Fatalf("%d of %d edits have landed", landed, count)
		}
		return took
	}
	var one, all time.Duration
	for b.Loop() {
		all += prompt(agents)
		one += prompt(1)
	}
	for i := range agents { // On a busy machine, deleting all in one command takes longer than the harness waits.
		u.ok("attach", "api", fmt.Sprint("agent", i), "--draft=false")
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "one-s")
	b.ReportMetric(all.Seconds()/float64(b.N), "eight-s")
	b.ReportMetric(all.Seconds()/one.Seconds(), "times")
}
