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
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

var (
	faultRounds = flag.Int("faults.rounds", 36, "how many rounds TestFaults plays")
	faultSeed   = flag.Uint64("faults.seed", 1, "what its choices follow from")
)

// turnScript fails to get the lock if another turn's script is alive. $1 names the
// turn, and the last word of its file says that it ran to its end.
// Its sleep starts before the lock is opened: a killed holder's child rightly lives on, and must not have it.
const turnScript = `sleep 0.015 & exec 9>>"$LOCK"; flock -n 9 || [ $? != 1 ] || echo "$1" >>"$LOCK.overlaps"
echo $$ >"$LOCK.holder"; echo begun >"$1"; wait; echo whole >"$1"`

// intruderScript is a writer that never has the turn, and keeps trying.
const intruderScript = `while :; do (: >intruded) 2>/dev/null; sleep 0.005; done`

// An ordeal kills baton's processes at random, and makes its life hard. The seed fixes what is asked for, who is
// killed and when, but not how far each process has come by then.
type ordeal struct {
	*user
	random *rand.Rand
	lock   string
	disks  smallDisks
	// intruder is the pid of the agent that must outlive every blow but one at its keeper, or zero after that.
	intruder int
	// hard is set while a hardship lasts, under which baton may refuse what it is asked.
	hard bool
	// faults are those of the present round, for a failure's message.
	faults []string
	// files is what has been acknowledged: true for a file that must be there, whole.
	files map[string]bool
	// turns are the files of acknowledged turns, and undoable those that nobody has tried to undo.
	turns, undoable []string
	acknowledged    int
	// dealt counts the hardships, and the blows that found somebody.
	dealt map[string]int
}

// An errand is a command of one round. done follows its success.
type errand struct {
	*job
	done func()
}

func TestFaults(t *testing.T) {
	u := newUser(t)
	u.need("flock")
	o := &ordeal{
		user: u, random: rand.New(rand.NewPCG(*faultSeed, 0)), lock: filepath.Join(u.temp, "lock"), disks: u.stateOnSmallDisk(),
		files: map[string]bool{}, dealt: map[string]int{},
	}
	u.env = append(u.env, "LOCK="+o.lock)
	o.setUp()
	u.needGate()
	u.ok("attach", "api", "intruder", "--", "sh", "-c", intruderScript)
	for round := 0; round < *faultRounds && !t.Failed(); round++ {
		o.play(round)
	}
	o.checkHistory()
	o.checkSockets()
	t.Logf("seed %d: %d turns were acknowledged, through %v", *faultSeed, o.acknowledged, o.dealt)
}

func (o *ordeal) setUp() {
	o.ok("new", "api", consent)
	o.ok("new", "spike", "--copy")
	for agent := range 3 {
		o.ok("attach", "api", fmt.Sprint("a", agent))
	}
}

// play has blows alone in every other round. The rounds in between go through the hardships.
func (o *ordeal) play(round int) {
	o.intruder, o.faults = o.show().Panes[0].PID, nil
	defer func() {
		if o.Failed() {
			o.Logf("round %d had %q\n%s", round, o.faults, o.ok("log", "api", "--last", "30"))
		}
	}()
	trial := hardships[round/2%len(hardships)]
	if o.hard = round%2 == 1; o.hard && trial.losesHistory {
		o.checkHistory()
	}
	errands := o.ask(round)
	blows, relief := 1+o.random.IntN(2), func() {}
	if o.hard {
		o.pause()
		blows, relief = blows-1, trial.begin(o, errands)
		o.note(trial.name)
	}
	for range blows {
		o.pause()
		o.strike(errands)
	}
	if o.hard {
		o.pause()
	}
	relief()
	o.settle(errands)
	o.check(round)
}

func (o *ordeal) note(fault string) {
	o.dealt[fault]++
	o.faults = append(o.faults, fault)
}

// pause chooses the moment, which is part of the fault.
func (o *ordeal) pause() { time.Sleep(time.Duration(o.random.IntN(150)) * time.Millisecond) }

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
			o.acknowledged++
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
		victims = o.supervisor()
	case "keeper":
		victims, o.intruder = o.keepers(errands), 0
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
		if said, err := o.command("server", "restart").CombinedOutput(); err != nil && !o.hard {
			o.Fatalf("restart: %v: %s", err, said)
		}
		o.note(blow)
	}
	if len(victims) > 0 {
		proc.Signal([]int{victims[int(choice)%len(victims)]}, syscall.SIGKILL)
		o.note(blow)
	}
}

// supervisor returns its pid, if one is running. It does not ask, since that may be unable to answer.
func (o *ordeal) supervisor() []int {
	return slices.DeleteFunc(proc.Descendants(0), func(pid int) bool {
		args := proc.Args(pid)
		return !slices.Contains(args, wire.ServerArg) || !slices.Contains(args, o.paths.Home)
	})
}

// keepers returns those of the round's commands, and the intruder's.
func (o *ordeal) keepers(errands []errand) []int {
	var pids []int
	for _, e := range errands {
		pids = append(pids, proc.Descendants(e.Process.Pid)...)
	}
	if o.ours(o.intruder) {
		pids = append(pids, proc.Ancestors(o.intruder)...)
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return !isKeeper(pid) })
}

// isKeeper knows only this run's binary, and so no keeper that the tests themselves run under.
func isKeeper(pid int) bool {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	binary, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return string(name) == "baton-keeper\n" && filepath.Dir(binary) == binDir
}

// finish waits for the round's commands.
func (o *ordeal) finish(errands []errand) {
	for _, e := range errands {
		if e.ProcessState != nil {
			continue
		}
		stuck := time.AfterFunc(patience, func() { _ = syscall.Kill(-e.Process.Pid, syscall.SIGKILL) })
		err := e.Wait()
		switch {
		case !stuck.Stop():
			o.Fatalf("%q hung\n%s", e.Args[len(o.prefix):], &e.stderr)
		case err == nil:
			e.done()
		}
	}
}

func (o *ordeal) settle(errands []errand) {
	o.finish(errands)
	// A killed supervisor may still be listening for a moment.
	o.eventually("a supervisor", func() bool {
		shown, _ := o.command("show", "api", "--json").Output()
		var sb control.Sandbox
		return json.Unmarshal(shown, &sb) == nil && sb.State == control.SandboxRunning
	})
	o.awaitLine("")
	var strays []int
	defer func() {
		if o.Failed() {
			for _, pid := range strays {
				args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
				o.Logf("left: %d %q, under %v", pid, args, proc.Ancestors(pid))
			}
		}
	}()
	o.eventually("every program to go but the intruder's", func() bool {
		sb := o.show()
		if o.intruder != 0 && (sb.Panes[0].State != control.PaneRunning || !alive(o.intruder)) {
			o.Fatalf("the intruder was ended, although nobody struck its keeper: %+v", sb.Panes[0])
		}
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

// checkHistory wants every acknowledged turn on record, and every change counted as its maker's.
func (o *ordeal) checkHistory() {
	var last control.TurnRecord
	made := map[string]control.TurnRecord{}
	for _, turn := range o.history() {
		if turn.Number <= last.Number || turn.StartedAt.Before(last.EndedAt) {
			o.Errorf("turn %d overlaps turn %d", turn.Number, last.Number)
		}
		last = turn
		for _, change := range turn.Changes {
			maker := control.Operator // Of flushes and undos.
			if strings.HasPrefix(change.Path, "turn-") && change.Kind != "deleted" {
				maker = "a" + change.Path[len(change.Path)-1:]
			}
			if turn.Agent != maker {
				o.Errorf("%s %s is %s's change, and is on record in %+v", change.Kind, change.Path, maker, turn)
			}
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
