package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/proc"
)

var (
	faultRounds = flag.Int("faults.rounds", 25, "how many rounds TestFaults plays")
	faultSeed   = flag.Uint64("faults.seed", 1, "what its choices follow from")
)

// turnScript fails to get the lock if another turn's script is alive. $1 names the
// turn, and the last word of its file says that it ran to its end.
const turnScript = `exec 9>>"$LOCK"; flock -n 9 || [ $? != 1 ] || echo "$1" >>"$LOCK.overlaps"
echo $$ >"$LOCK.holder"; echo begun >"$1"; sleep 0.01 9>&-; echo whole >"$1"`

// intruderScript is a writer that never has the turn, and keeps trying.
const intruderScript = `while :; do (: >intruded) 2>/dev/null; sleep 0.005; done`

// An ordeal kills baton's processes at random. The seed fixes what is asked for, who is
// killed and when, but not how far each process has come by then.
type ordeal struct {
	*user
	random *rand.Rand
	lock   string
	// files is what has been acknowledged: true for a file that must be there, whole.
	files map[string]bool
	// turns are the files of acknowledged turns, and undoable those that nobody has tried to undo.
	turns, undoable []string
	// dealt counts the blows that found somebody.
	dealt map[string]int
}

// An errand is a command of one round. done follows its success.
type errand struct {
	*job
	done func()
}

func TestFaults(t *testing.T) {
	u := withSandbox(t, "a0", "a1", "a2")
	u.need("flock")
	u.needGate()
	o := &ordeal{user: u, random: rand.New(rand.NewPCG(*faultSeed, 0)), lock: filepath.Join(u.temp, "lock"), files: map[string]bool{}, dealt: map[string]int{}}
	u.env = append(u.env, "LOCK="+o.lock)
	u.ok("new", "spike", "--copy")
	u.ok("attach", "api", "intruder", "--", "sh", "-c", intruderScript)
	for round := 0; round < *faultRounds && !t.Failed(); round++ {
		errands := o.ask(round)
		for range 1 + o.random.IntN(2) {
			time.Sleep(time.Duration(o.random.IntN(150)) * time.Millisecond) // The moment is part of the fault.
			o.strike(errands)
		}
		o.settle(errands)
		o.check(round)
	}
	o.checkHistory()
	o.checkSockets()
	t.Logf("seed %d: %d turns were acknowledged, through %v", *faultSeed, len(o.turns), o.dealt)
}

func (o *ordeal) ask(round int) (errands []errand) {
	flushed := fmt.Sprint("flushed-", round)
	o.start("whole\n", "file", "put", "spike", flushed).exits(0)
	if len(o.undoable) > 0 {
		i := o.random.IntN(len(o.undoable))
		file := o.undoable[i]
		o.undoable = slices.Delete(o.undoable, i, i+1)
		delete(o.files, file) // Until the undo is acknowledged, either is right.
		errands = append(errands, errand{o.start("", "undo", "api", fmt.Sprint(o.turnOf(file).Number), "--force"), func() { o.files[file] = false }})
	}
	errands = append(errands, errand{o.start("", "flush", "spike"), func() { o.files[flushed] = true }})
	for agent := range 3 {
		file := fmt.Sprintf("turn-%d-%d", round, agent)
		errands = append(errands, errand{o.start("", "turn", "api", fmt.Sprint("a", agent), "--", "sh", "-c", turnScript, "sh", file), func() {
			o.files[file], o.turns, o.undoable = true, append(o.turns, file), append(o.undoable, file)
		}})
	}
	return errands
}

// ours filters pids that may have been reused by another test's processes.
func (o *ordeal) ours(pid int) bool { return slices.Contains(proc.Environ(pid), o.env[0]) }

func (o *ordeal) strike(errands []errand) {
	blow, choice := []string{"supervisor", "supervisor", "keeper", "holder", "client", "restart"}[o.random.IntN(6)], o.random.Uint32()
	var victims []int
	switch blow {
	case "supervisor":
		if status, _ := o.observer.ServerStatus(o.Context()); status.Running {
			victims = []int{status.PID}
		}
	case "keeper":
		for _, e := range errands {
			victims = append(victims, slices.DeleteFunc(proc.Descendants(e.Process.Pid), func(pid int) bool { return !isKeeper(pid) })...)
		}
		if sb, err := o.observer.Show(o.Context(), "api"); err == nil && sb.Panes[0].State == control.PaneRunning {
			victims = append(victims, slices.DeleteFunc(proc.Ancestors(sb.Panes[0].PID), func(pid int) bool { return !isKeeper(pid) })...)
		}
	case "holder":
		for tries := 0; len(victims) == 0 && tries < 100; tries++ { // None may be left in this round.
			var pid int
			if text, _ := os.ReadFile(o.lock + ".holder"); json.Unmarshal(text, &pid) == nil && o.ours(pid) {
				victims = []int{pid}
			} else {
				time.Sleep(2 * time.Millisecond)
			}
		}
	case "client":
		for _, e := range errands { // None has been waited for, so no pid is another's.
			victims = append(victims, e.Process.Pid)
		}
	case "restart":
		o.ok("server", "restart")
		o.dealt[blow]++
	}
	if len(victims) > 0 {
		proc.Signal([]int{victims[int(choice)%len(victims)]}, syscall.SIGKILL)
		o.dealt[blow]++
	}
}

// isKeeper knows only this run's binary, and so no keeper that the tests themselves run under.
func isKeeper(pid int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	binary, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return string(name) == "baton-keeper\n" && filepath.Dir(binary) == binDir
}

func (o *ordeal) settle(errands []errand) {
	for _, e := range errands {
		stuck := time.AfterFunc(patience, func() { _ = syscall.Kill(-e.Process.Pid, syscall.SIGKILL) })
		err := e.Wait()
		switch {
		case !stuck.Stop():
			o.Fatalf("%q hung\n%s", e.Args[1:4], o.ok("log", "api", "--last", "30"))
		case err == nil:
			e.done()
		}
	}
	// A killed supervisor may still be listening for a moment.
	o.eventually("a supervisor", func() bool { return o.command("ls").Run() == nil })
	o.awaitLine("")
	var strays []int
	defer func() {
		if o.Failed() {
			for _, pid := range strays {
				args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				o.Logf("left: %d %q, under %v", pid, args, proc.Ancestors(pid))
			}
			o.Log(o.ok("log", "api", "--last", "30"))
		}
	}()
	o.eventually("every program to go but the intruder's", func() bool {
		sb := o.show()
		if sb.Panes[0].State != control.PaneRunning {
			o.ok("pane", "restart", "api", "intruder")
			return false
		}
		strays = slices.DeleteFunc(proc.WithEnv(o.env[0]), func(pid int) bool {
			return pid == sb.Panes[0].PID || slices.Contains(proc.Ancestors(pid), sb.Panes[0].PID)
		})
		return len(strays) == 0
	})
}

func (o *ordeal) check(round int) {
	if overlaps, _ := os.ReadFile(o.lock + ".overlaps"); len(overlaps) > 0 {
		o.Errorf("round %d: %s began while another turn's process lived", round, overlaps)
	}
	entries, err := os.ReadDir(o.project)
	o.must(err)
	for _, entry := range entries {
		// A flush and an undo are atomic for each file, and nobody else may write.
		if name := entry.Name(); !strings.HasPrefix(name, "turn-") && o.read(name) != "whole\n" {
			o.Errorf("round %d: %s holds %q", round, name, o.read(name))
		}
	}
	for file, there := range o.files {
		if got := o.read(file); (got == "whole\n") != there {
			o.Errorf("round %d: %s holds %q, although it was acknowledged to be there: %v", round, file, got, there)
		}
	}
}

func (o *ordeal) history(flags ...string) (turns []control.TurnRecord) {
	o.Helper()
	o.must(json.Unmarshal([]byte(o.ok(append([]string{"turns", "api", "--json"}, flags...)...)), &turns))
	return turns
}

func (o *ordeal) turnOf(file string) control.TurnRecord {
	o.Helper()
	turns := o.history("--path", file)
	if len(turns) == 0 {
		o.Fatalf("no turn made %s", file)
	}
	return turns[0]
}

// checkHistory wants every acknowledged turn on record, with its own change and no other's.
func (o *ordeal) checkHistory() {
	var last control.TurnRecord
	made := map[string]control.TurnRecord{}
	for _, turn := range o.history() {
		if turn.Number <= last.Number || (!turn.Outside && turn.StartedAt.Before(last.EndedAt)) {
			o.Errorf("turn %d overlaps turn %d", turn.Number, last.Number)
		}
		if !turn.Outside {
			last = turn
		}
		for _, change := range turn.Changes {
			if change.Kind == "added" {
				made[change.Path] = turn
			}
		}
	}
	for _, file := range o.turns {
		if turn := made[file]; turn.Agent != "a"+file[len(file)-1:] || len(turn.Changes) != 1 {
			o.Errorf("%s is on record as %+v", file, turn)
		}
	}
}

// checkSockets wants the next supervisor to clear up after keepers that none has known.
func (o *ordeal) checkSockets() {
	unknown, err := net.ListenUnix("unix", &net.UnixAddr{Name: keeper.Socket(o.paths, "unknown")})
	o.must(err)
	unknown.SetUnlinkOnClose(false)
	o.must(unknown.Close())
	for _, socket := range keeper.Sockets(o.paths) {
		_ = os.Chtimes(socket, time.Time{}, time.Now().Add(-time.Hour)) // A keeper that is leaving removes its own.
	}
	o.ok("server", "restart")
	o.eventually("every keeper to go but the intruder's", func() bool { return len(keeper.Sockets(o.paths)) == 1 })
}
