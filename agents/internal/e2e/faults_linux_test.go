package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

var (
	faultRounds = flag.Int("faults.rounds", 2*len(hardships), "how many rounds TestFaults plays")
	faultSeed   = flag.Uint64("faults.seed", 1, "what its choices follow from")
)

func init() {
	flag.Func("faults.baton", "a ready `binary` to test, so that the parts of a soak need not each build one", func(path string) error {
		build = sync.OnceValues(exec.Command("cp", path, filepath.Join(binDir, "baton")).CombinedOutput)
		return nil
	})
}

// The residents are the agents that have a pane. Each must outlive every blow but one at its own keeper.
const (
	// intruder is a writer that never has the turn, and keeps trying. To cost little, it starts no process.
	intruder       = "intruder"
	intruderScript = `while :; do true 2>/dev/null >intruded; read -rt 0.005; done`
	// promptedInPlace takes a turn for each prompt, and promptedInDraft lands each.
	promptedInPlace = "p0"
	promptedInDraft = "p1"
)

var residents = []string{intruder, promptedInPlace, promptedInDraft}

// An ordeal kills baton's processes at random, and makes its life hard. The seed fixes what is asked for, who is
// killed and when, but not how far each process has come by then.
type ordeal struct {
	studio
	random *rand.Rand
	lock   string
	disks  smallDisks
	round  round
	// lasts is how long a round with no faults takes on this machine.
	lasts time.Duration
	// residents has the pid of each whose keeper has not been struck since it started.
	residents map[string]int
	// files is what has been acknowledged: true for a file that must be there, whole.
	files map[string]bool
	// turns are the files of acknowledged turns, and unspent those that nobody has tried to undo or commit.
	turns, unspent []string
	// makers has who made each file that was landed, or saved by the user.
	makers map[string]string
	// commits has the files of each acknowledged commit.
	commits map[string][]string
	// totals counts what was acknowledged, the hardships, and the blows that found somebody.
	totals map[string]int
}

// A round is what was asked for at one time, and what befell it.
type round struct {
	number int
	// ends is when its prompts should be over, if it has any.
	ends time.Time
	// hard is set if it has a hardship, under which baton may refuse what it is asked.
	hard bool
	// forgotten means that the ledger was lost.
	forgotten bool
	faults    []string
	drafts    []*draftWork
	prompts   []*askedPrompt
	// commit is nil if none was asked for.
	commit *job
}

// An errand is a command of one round. done follows its success.
type errand struct {
	*job
	done func()
}

func TestFaults(t *testing.T) {
	o := beginOrdeal(newUser(t))
	o.rehearse()
	for number := 1; number <= *faultRounds && !t.Failed(); number++ {
		o.play(number)
	}
	o.checkRecords()
	o.ok("flush", "spike") // It deletes the staging file of one that was cut short.
	o.isTidy()
	o.checkSockets()
	for _, name := range slices.Sorted(maps.Keys(o.totals)) {
		t.Logf("total of %s: %d", name, o.totals[name]) // .ci/soak adds these up.
	}
}

func beginOrdeal(u *user) *ordeal {
	u.need("flock", "bash")
	o := &ordeal{
		random: rand.New(rand.NewPCG(*faultSeed, 0)), lock: filepath.Join(u.temp, "lock"), disks: u.stateOnSmallDisk(),
		residents: map[string]int{}, files: map[string]bool{}, makers: map[string]string{}, commits: map[string][]string{},
		totals: map[string]int{},
	}
	u.env = append(u.env, "LOCK="+o.lock)
	u.inProject("mkdir a b; echo old >a/one; echo old >b/two")
	o.studio = openStudio(u)
	// Git's own upkeep would outlive the command that sets it off.
	o.inProject(`git config user.name Tess; git config user.email tess@example.com; git config maintenance.auto false
		git add .; git commit -qm first`)
	o.setUp()
	return o
}

// setUp follows the making of the sandbox "api".
func (o *ordeal) setUp() {
	o.ok("new", "spike", "--copy")
	for _, agent := range turnTakers {
		o.ok("attach", "api", agent)
	}
	for _, agent := range drafters {
		o.ok("attach", "api", agent, "--draft")
	}
	o.ok("attach", "api", drafters[2], "--check", "set -- /dev/null; "+turnScript)
	o.attachPromptable(promptedInPlace, turnScript, "--mode", "read_write")
	o.attachPromptable(promptedInDraft, draftScript, "--mode", "read_write", "--draft")
	o.ok("attach", "api", intruder, "--mode", "read_write")
	if paneOf(o.show(), intruder).Name == "" {
		o.ok("attach", "api", intruder, "--", "bash", "-c", intruderScript)
	}
}

func paneOf(sb control.Sandbox, name string) control.Pane {
	if i := slices.IndexFunc(sb.Panes, func(pane control.Pane) bool { return pane.Name == name }); i >= 0 {
		return sb.Panes[i]
	}
	return control.Pane{}
}

// rehearse plays a round with no faults, in which all must succeed, and times it.
func (o *ordeal) rehearse() {
	o.settle(nil)
	began := time.Now()
	errands := []errand{o.askTurn(turnTakers[0]), o.askPrompt(promptedInPlace, 0), o.askPrompt(promptedInDraft, 0)}
	for _, agent := range drafters {
		errands = append(errands, o.askDraft(agent))
	}
	o.settle(errands)
	o.lasts = time.Since(began)
	o.check()
	if len(o.turns) != 2 || o.totals[acknowledgedLandings] != len(drafters)+1 {
		o.Fatalf("with no faults, only this was done: %v\n%s", o.totals, o.ok("log", "api"))
	}
	clear(o.totals)
}

// play has blows alone in every other round. The rounds in between go through the hardships.
func (o *ordeal) play(number int) {
	before := o.round.faults
	o.round = round{number: number, hard: number%2 == 0}
	defer func() {
		if o.Failed() {
			log, _ := o.command("log", "api", "--last", "50").CombinedOutput()
			shown, _ := o.command("show", "api").CombinedOutput()
			o.Logf("round %d of seed %d had %q, after %q\n%s\n%s", number, *faultSeed, o.round.faults, before, log, shown)
		}
	}()
	trial := hardships[(number-1)/2%len(hardships)]
	if o.round.hard && trial.losesHistory {
		o.checkRecords()
	}
	began := time.Now()
	errands, meanwhile := o.ask()
	if len(o.round.prompts) > 0 {
		o.round.ends = began.Add(o.lasts)
	}
	blows, relief := 1+o.random.IntN(2), func() {}
	if o.round.hard {
		o.pause()
		blows, relief = blows-1, trial.begin(o, errands)
		o.note("hardship", trial.name)
	}
	for range blows {
		o.pause()
		o.strike(errands)
	}
	meanwhile()
	if o.round.hard {
		o.pause()
	}
	relief()
	o.settle(errands)
	o.check()
	o.totals["rounds"]++
}

func (o *ordeal) note(kind, fault string) {
	o.totals[kind+", "+fault]++
	o.round.faults = append(o.round.faults, fault)
}

// pause chooses the moment, which is part of the fault. A round with prompts lasts longer, and so do its pauses.
func (o *ordeal) pause() {
	time.Sleep(time.Duration(o.random.Float64() * float64(max(time.Until(o.round.ends), 150*time.Millisecond))))
}

// ask starts a round's commands. meanwhile follows the blows, and comes before the end of a hardship.
func (o *ordeal) ask() (errands []errand, meanwhile func()) {
	oneIn := func(n int) bool { return o.random.IntN(n) == 0 }
	// What the user saves during a turn counts as that turn's. So the user saves only in rounds that have nothing but landings.
	draftsAlone := oneIn(8)
	if oneIn(3) { // Prompts go first and together, since each waits for its agent to settle.
		errands = append(errands, o.askPrompt(promptedInDraft, 0))
		for nth := 0; !draftsAlone && (nth == 0 || (nth == 1 && oneIn(3))); nth++ {
			errands = append(errands, o.askPrompt(promptedInPlace, nth))
		}
	}
	meanwhile = o.save
	if !draftsAlone {
		meanwhile = func() {}
		if oneIn(4) {
			meanwhile = o.prolong(turnTakers[0])
		}
		errands = append(errands, o.askInPlace(oneIn(2))...)
	}
	for _, agent := range drafters {
		if oneIn(6) || draftsAlone {
			errands = append(errands, o.askDraft(agent))
		}
	}
	return errands, meanwhile
}

// ours filters pids that may have been reused by another test's processes.
func (o *ordeal) ours(pid int) bool { return slices.Contains(proc.Environ(pid), o.env[0]) }

var kindsOfBlow = []string{"supervisor", "supervisor", "keeper", "holder", "client", "restart"}

func (o *ordeal) strike(errands []errand) {
	blow, choice, aimed := kindsOfBlow[o.random.IntN(len(kindsOfBlow))], o.random.Uint32(), o.random.IntN(4) == 0
	var victims []int
	switch blow {
	case "supervisor":
		if aimed && o.awaitPaste() {
			blow = "supervisor that types"
		}
		victims = o.supervisor()
	case "keeper":
		victims = o.keepers(errands)
	case "holder":
		victims = o.holder()
	case "client":
		for _, e := range errands { // None has been waited for, so no pid is another's.
			victims = append(victims, e.Process.Pid)
		}
	case "restart":
		if said, err := o.command("server", "restart").CombinedOutput(); err != nil && !o.round.hard {
			o.Fatalf("restart: %v: %s", err, said)
		}
		o.note("blow", blow)
	}
	if len(victims) == 0 {
		return
	}
	victim := victims[int(choice)%len(victims)]
	if blow == "keeper" {
		maps.DeleteFunc(o.residents, func(_ string, pid int) bool { return slices.Contains(proc.Ancestors(pid), victim) })
	}
	proc.Signal([]int{victim}, syscall.SIGKILL)
	o.note("blow", blow)
}

// holder returns the pid of the script that has the turn, unless none is left in this round.
func (o *ordeal) holder() []int {
	for range 100 {
		var pid int
		if text, _ := os.ReadFile(o.lock + ".holder"); json.Unmarshal(text, &pid) == nil && o.ours(pid) {
			return []int{pid}
		}
		time.Sleep(2 * time.Millisecond)
	}
	return nil
}

// supervisor returns its pid, if one is running. It does not ask, since that may be unable to answer.
func (o *ordeal) supervisor() []int {
	return slices.DeleteFunc(proc.Descendants(0), func(pid int) bool {
		args := proc.Args(pid)
		return !slices.Contains(args, wire.ServerArg) || !slices.Contains(args, o.paths.Home)
	})
}

// keepers returns those of the round's commands, and the residents'.
func (o *ordeal) keepers(errands []errand) []int {
	var pids []int
	for _, e := range errands {
		pids = append(pids, proc.Descendants(e.Process.Pid)...)
	}
	for _, name := range residents {
		if pid := o.residents[name]; pid != 0 {
			pids = append(pids, proc.Ancestors(pid)...)
		}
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

// settle waits until the round's work is over, and nothing runs but the residents.
func (o *ordeal) settle(errands []errand) {
	o.finish(errands)
	// A killed supervisor may still be listening for a moment.
	o.eventually("a supervisor", func() bool {
		shown, _ := o.command("show", "api", "--json").Output()
		var sb control.Sandbox
		return json.Unmarshal(shown, &sb) == nil && sb.State == control.SandboxRunning
	})
	var strays []int
	defer func() {
		if o.Failed() {
			for _, pid := range strays {
				o.Logf("left: %d %q, under %v", pid, proc.Args(pid), proc.Ancestors(pid))
			}
		}
	}()
	o.eventually("the work to end, and every program to go but the residents", func() bool {
		sandboxes, err := o.observer.List(o.Context())
		o.must(err)
		sb := sandboxes[slices.IndexFunc(sandboxes, func(sb control.Sandbox) bool { return sb.Name == "api" })]
		o.checkResidents(sb)
		if !o.reopenDrafts(sb) || !o.reviveResidents(sb) || !o.promptsRest(sb) || sb.Turn != nil || len(sb.Queue) > 0 || !draftsRest(sb) {
			return false
		}
		strays = slices.DeleteFunc(proc.WithEnv(o.env[0]), func(pid int) bool {
			family := append(proc.Ancestors(pid), pid)
			return slices.ContainsFunc(sb.Panes, func(pane control.Pane) bool { return slices.Contains(family, pane.PID) })
		})
		return len(strays) == 0
	})
}

func (o *ordeal) checkResidents(sb control.Sandbox) {
	for name, pid := range o.residents {
		if pane := paneOf(sb, name); pane.State != control.PaneRunning || pane.PID != pid || !runs(pid) {
			o.Fatalf("%s, with the pid %d, was ended, although nobody struck its keeper: %+v", name, pid, pane)
		}
	}
}

// runs is alive for a pid that is asked about often.
func runs(pid int) bool {
	_, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", pid)) // A zombie has none.
	return err == nil
}

// reviveResidents restarts those whose keepers were struck, and reports whether all are running.
func (o *ordeal) reviveResidents(sb control.Sandbox) bool {
	for _, name := range residents {
		switch pane := paneOf(sb, name); {
		case o.residents[name] != 0:
		case pane.State != control.PaneRunning:
			o.ok("pane", "restart", "api", name)
		case slices.ContainsFunc(proc.Ancestors(pane.PID), isKeeper): // Or else baton has yet to notice the blow.
			o.residents[name] = pane.PID
		}
	}
	return len(o.residents) == len(residents)
}

// check follows each round.
func (o *ordeal) check() {
	o.mendGit()
	o.checkPrompts()
	o.checkDrafts()
	o.checkFiles()
	o.checkIndex()
}

// checkRecords takes longer than check, so it comes only before the ledger is emptied, and at the end.
func (o *ordeal) checkRecords() {
	o.checkHistory()
	o.madeBy(o.makers)
	o.checkCommits()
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
	o.eventually("every keeper to go but the residents'", func() bool { return len(keeper.Sockets(o.paths)) == len(residents) })
}
