package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/supervisor"
)

var loadTurns = flag.Int("load.turns", 200, "how many turns TestTurnsLeaveNothingBehind takes")

// serial keeps a test from running beside the others, whose goroutines it would count.
type serial struct{ testing.TB }

type footprint struct {
	goroutines, descriptors int
	heap                    uint64
}

func measureFootprint() footprint {
	runtime.GC()
	runtime.GC() // Pools are emptied by the second.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	open, _ := os.ReadDir("/proc/self/fd")
	return footprint{runtime.NumGoroutine(), len(open), memory.HeapAlloc}
}

// The supervisor runs in this process, where its heap and goroutines can be counted.
func TestTurnsLeaveNothingBehind(t *testing.T) {
	u := newUser(serial{t})
	ready, served := make(chan struct{}), make(chan error)
	go func() {
		served <- supervisor.Serve(context.Background(), supervisor.Options{Paths: u.paths, Executable: filepath.Join(binDir, "baton"), Ready: func() { close(ready) }})
	}()
	<-ready
	u.afterwards = func() { u.must(<-served) }
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.shell("planner")
	take := func(turns int) {
		for i := range turns / 2 {
			u.ok("turn", "api", "coder", "--", "sh", "-c", fmt.Sprint("echo ", i, " >f"))
			_, err := u.observer.Give(t.Context(), "api", "planner")
			u.must(err)
			u.awaitLine("planner")
			_, err = u.observer.Release(t.Context(), "api", control.ReleaseOptions{})
			u.must(err)
		}
		u.eventually("the keepers to go", func() bool { return len(keeper.Sockets(u.paths)) == 1 })
	}
	take(20)
	before := measureFootprint()
	take(*loadTurns)
	// Each new version of a file keeps an entry in the checkpoints' index, until it expires.
	const slack, perTurn = 200 << 10, 200
	var after footprint
	defer func() { t.Logf("before %+v, and after %d turns %+v", before, *loadTurns, after) }()
	u.eventually("the footprint to be as it was", func() bool {
		after = measureFootprint()
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors+1 && after.heap <= before.heap+slack+perTurn*uint64(*loadTurns)
	})
}

// crowd makes 100 sandboxes with 5 agents each, and 100,000 events in the first, "api".
func crowd(t testing.TB) *user {
	u := withSandbox(t)
	for i := range 100 {
		name, dir := fmt.Sprint("box-", i), filepath.Join(u.temp, fmt.Sprint(i))
		if i == 0 {
			name = "api"
		} else {
			u.must(os.Mkdir(dir, 0o755))
			_, err := u.observer.New(t.Context(), name, control.NewOptions{Root: dir, TTL: time.Hour, Env: u.env})
			u.must(err)
		}
		for agent := range 5 {
			_, err := u.observer.Attach(t.Context(), name, fmt.Sprintf("agent-%d-%d", i, agent), control.AttachOptions{})
			u.must(err)
		}
	}
	u.ok("server", "stop")
	u.editLedger(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
		INSERT INTO events SELECT NULL, 'api', unixepoch() * 1000000000, 'turn_ended', 'agent-0-0', 'ended turn ' || i || ' after 31ms: ok', 'ok' FROM n`)
	u.ok("ls")
	t.Cleanup(func() { // One request each is quicker than one process each.
		for i := 1; i < 100; i++ {
			u.must(u.observer.Remove(context.Background(), fmt.Sprint("box-", i), control.RemoveOptions{}))
		}
	})
	return u
}

func TestACrowdStillFitsTheScreen(t *testing.T) {
	u := crowd(t)
	s := u.terminal(120, 36, "open", "api").sees("agent-0-4", "ended turn 100000")
	s.press("1", "/", "box-99", enter).sees("agent-99-4")
	u.contains(u.ok("log", "api", "--last", "1"), "turn 100000")
}

func BenchmarkCrowd(b *testing.B) {
	u := crowd(b)
	var opening, moving, turning []time.Duration
	timed := func(times *[]time.Duration, step func()) {
		began := time.Now()
		step()
		*times = append(*times, time.Since(began))
	}
	u.ok("attach", "api", "coder")
	for b.Loop() {
		var s *screen
		timed(&opening, func() { s = u.terminal(120, 36, "open", "api").sees("agent-0-4", "ended turn") })
		timed(&turning, func() { u.ok("turn", "api", "coder", "--", "true") })
		s.press("1")
		timed(&moving, func() { s.press("j").sees("agent-1-4") })
		s.press("q").exits(0)
	}
	for unit, times := range map[string][]time.Duration{"open-ms": opening, "key-ms": moving, "turn-ms": turning} {
		slices.Sort(times)
		b.ReportMetric(times[len(times)/2].Seconds()*1000, unit)
	}
	began := time.Now()
	u.ok("server", "restart")
	b.ReportMetric(time.Since(began).Seconds()*1000, "restart-ms")
}

// BenchmarkListings lists turns and events after real turns, each of which has changed a file.
func BenchmarkListings(b *testing.B) {
	u := withSandbox(b)
	u.ok("attach", "api", "coder")
	taken := 0
	for _, turns := range []int{200, 2000} {
		for ; taken < turns; taken++ {
			_, err := u.observer.Give(b.Context(), "api", "coder")
			u.must(err)
			u.must(os.WriteFile(filepath.Join(u.project, fmt.Sprint("file", taken%10)), fmt.Appendln(nil, taken), 0o644))
			_, err = u.observer.Release(b.Context(), "api", control.ReleaseOptions{})
			u.must(err)
		}
		for _, line := range []string{"turns", "turns --json", "turns -n 20", "turns -n 20 --path absent", "log", "log --json", "log -n 20"} {
			b.Run(fmt.Sprint(turns, "/", line), func(b *testing.B) {
				var times []time.Duration
				for b.Loop() {
					began := time.Now()
					u.ok(append(strings.Fields(line), "api")...)
					times = append(times, time.Since(began))
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			})
		}
	}
}

func TestWhatGoesPastALimitIsRefused(t *testing.T) {
	u := withSandbox(t)
	for i := range 200 {
		_, err := u.observer.Attach(t.Context(), "api", fmt.Sprint("agent", i), control.AttachOptions{})
		u.must(err)
	}
	u.start("", "attach", "api", "one-more").exits(1, "200 agents", "baton detach")
	u.ok("attach", "api", "agent7", "--mode", "read_only")
	u.ok("detach", "api", "agent7")
	u.ok("attach", "api", "one-more")

	u.ok("server", "stop")
	u.editLedger(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
		INSERT INTO sandboxes SELECT 'box-' || i, setup, '', '/nowhere/' || i, ttl, 0, 'stopped', created_at, kind, '', call_key FROM n, sandboxes`)
	u.start("", "new", "spike", "--copy").exits(1, "1000 sandboxes", "baton rm")
	u.ok("server", "stop")
	u.editLedger(`DELETE FROM sandboxes WHERE name != 'api'`)
}

func TestAPaneOrAWaiterPastTheLimitIsRefused(t *testing.T) {
	u := withSandbox(t)
	u.ok("take", "api") // So that all the rest wait.
	for i := range 200 {
		_, err := u.observer.Attach(t.Context(), "api", fmt.Sprint("agent", i), control.AttachOptions{})
		u.must(err)
		_, err = u.observer.Give(t.Context(), "api", fmt.Sprint("agent", i))
		u.must(err)
	}
	waiting := control.OpenPaneOptions{Agent: "agent0", Launch: control.Launch{Args: []string{"true"}, Env: u.env}}
	for i := range 250 {
		_, err := u.observer.OpenPane(t.Context(), "api", fmt.Sprint("pane-", i), waiting)
		u.must(err)
	}
	u.start("", "pane", "open", "api", "one-more").exits(1, "250 panes", "baton pane close")
	var last []*job
	for range 50 {
		last = append(last, u.start("", "turn", "api", "agent0", "--", "true"))
	}
	u.await("a full line", func(sb control.Sandbox) bool { return len(sb.Queue) == 500 })
	u.start("", "turn", "api", "agent0", "--", "true").exits(125, "500 in line", "baton why")
	u.ok("stop", "api")
	for _, j := range last {
		j.exits(125, "did not run")
	}
}

// CPU time is counted, and not the time that passes, so a busy machine changes nothing.
func TestIdlePanesCostNothingAmongThousandsOfProcesses(t *testing.T) {
	u := withSandbox(t)
	others := exec.Command("sh", "-c", "i=0; while [ $((i+=1)) -le 2000 ]; do read _ <&3 & done 3<&0; echo >crowded; wait")
	others.Dir = u.project
	input, err := others.StdinPipe()
	u.must(err)
	u.must(others.Start())
	defer func() { u.must(errors.Join(input.Close(), others.Wait())) }()
	for i := range 30 {
		u.pane(fmt.Sprint("p", i), "echo ready; cat")
	}
	u.awaitFile("crowded", "\n")
	s := u.terminal(120, 36, "open", "api").sees("ready")
	used := func() (seconds float64) {
		for _, pid := range append(proc.Descendants(u.supervisorPID()), u.supervisorPID(), s.cmd.Process.Pid) {
			if process, err := procfs.NewProc(pid); err == nil {
				stat, _ := process.Stat()
				seconds += stat.CPUTime()
			}
		}
		return seconds
	}
	u.eventually("two seconds that cost under 2% of a core", func() bool {
		before := used()
		time.Sleep(2 * time.Second)
		return used()-before < 0.04
	})
}
