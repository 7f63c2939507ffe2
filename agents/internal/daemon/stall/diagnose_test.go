package stall

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A screen is a pane that printed its text at one moment.
type screen struct {
	text string
	at   time.Time
}

func (s screen) LastOutput() time.Time               { return s.at }
func (s screen) Text(control.ReadPaneOptions) string { return s.text }

func ago(d time.Duration) time.Time { return time.Now().Add(-d) }

// The pids of the keepers. A program's own process has the pid after its keeper's.
const coderKeeper, testerKeeper, coderPID, testerPID = 100, 200, 101, 201

// A world is a made-up sandbox in which coder has held the turn for a minute, and tester has a pane too.
type world struct {
	Facts
	coder, tester *Program
	sketches      []*inspect.Sketch
}

func newWorld() *world {
	w := &world{Facts: Facts{Sandbox: "shop"}}
	w.coder, w.tester = w.program("coder", coderKeeper), w.program("tester", testerKeeper)
	w.Holder = &Turn{
		ID: 70, Number: 7, Kind: turn.Held, Agent: "coder", Since: ago(time.Minute), Phase: control.PhaseRun, Acting: []string{"coder"},
	}
	return w
}

func (w *world) program(agent string, keeper int) *Program {
	p := &Program{
		Program: ledger.Program{Keeper: agent, KeeperPID: keeper, Agent: agent, Pane: agent, Command: agent + ".sh"},
		PID:     keeper + 1, Screen: screen{at: ago(time.Minute)},
	}
	w.Programs = append(w.Programs, p)
	w.run(keeper, 1, "baton-keeper", inspect.Events).Baton = true
	return p
}

// run adds a process that began an hour ago. ends are at the other end of its lock or pipe.
func (w *world) run(pid, parent int, command string, wait inspect.Kind, ends ...int) *inspect.Sketch {
	args := strings.Fields(command)
	s := &inspect.Sketch{ParentPID: parent, EndPIDs: ends, Process: inspect.Process{
		PID: pid, Name: args[0], Args: args, State: inspect.StateSleeping, Threads: 1, Born: ago(time.Hour), Wait: inspect.Wait{Kind: wait},
	}}
	w.sketches = append(w.sketches, s)
	return s
}

func (w *world) coderRuns(command string, wait inspect.Kind, ends ...int) *inspect.Sketch {
	return w.run(coderPID, coderKeeper, command, wait, ends...)
}

func (w *world) testerRuns(command string, wait inspect.Kind, ends ...int) {
	w.run(testerPID, testerKeeper, command, wait, ends...)
}

// queue puts agents in line, 40 seconds ago.
func (w *world) queue(agents ...string) {
	for _, agent := range agents {
		w.Queue = append(w.Queue, &Turn{Kind: turn.Command, Agent: agent, Keeper: agent, QueuedAt: ago(40 * time.Second)})
	}
}

// takeOver pauses coder's turn, and gives the operator the next.
func (w *world) takeOver() {
	w.Paused, w.Holder.Paused = w.Holder, true
	w.Holder = &Turn{ID: 80, Number: 8, Kind: turn.Held, Agent: control.Operator, Since: ago(time.Minute), Phase: control.PhaseRun}
}

func (w *world) tree() *inspect.Tree {
	var sketches []inspect.Sketch
	for _, s := range w.sketches {
		sketches = append(sketches, *s)
	}
	return inspect.Build(sketches...)
}

func show(p *Program, text string) { p.Screen = screen{text, ago(time.Minute)} }

func hook(p *Program, kind control.SignalKind, text string) {
	p.Hooked, p.Signal, p.SignalAt = true, control.Signal{Kind: kind, Text: text}, ago(50*time.Second)
}

// diagnose runs on a clock that stands still, so that the durations in the sentences are exact.
func diagnose(t *testing.T, arrange func(*world)) (findings []control.Finding) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		w := newWorld()
		arrange(w)
		findings = Diagnose(w.Facts, w.tree())
	})
	return findings
}

// A rule is an arrangement, and the one finding that it must give. No cause means no finding.
type rule struct {
	name    string
	arrange func(*world)
	cause   control.Cause
	stalled bool
	says    string
}

const stalled, goesOn = true, false

// check looks only at the findings about agent.
func check(t *testing.T, agent string, rules []rule) {
	for _, r := range rules {
		t.Run(r.name, func(t *testing.T) {
			found := slices.DeleteFunc(diagnose(t, r.arrange), func(f control.Finding) bool { return f.Agent != agent })
			if len(found) == 0 && r.cause == "" {
				return
			}
			if len(found) != 1 || found[0].Cause != r.cause || found[0].Stalled != r.stalled || !strings.Contains(found[0].Summary, r.says) {
				t.Errorf("got %+v\nwant %q, stalled %v, saying %q", found, r.cause, r.stalled, r.says)
			}
		})
	}
}

func TestWhatTheHoldersProgramIsDoing(t *testing.T) {
	check(t, "coder", []rule{
		{"question", func(w *world) {
			w.coderRuns("sh ./deploy.sh", inspect.ReadsTerminal)
			show(w.coder, "building\nOverwrite? [y/N] \n")
		}, control.CauseInput, stalled, "coder › deploy.sh is waiting for input: “Overwrite? [y/N]”. Answer it in pane coder, or take the turn."},
		{"baton's own notice is not quoted", func(w *world) {
			w.coderRuns("cat", inspect.ReadsTerminal)
			w.coder.Notice = "waiting for tester"
			show(w.coder, "Name:\nwaiting for tester")
		}, control.CauseInput, stalled, "“Name:”"},
		{"a predecessor's output is not quoted", func(w *world) {
			w.coderRuns("cat", inspect.ReadsTerminal).Born = ago(time.Second)
			show(w.coder, "Name:")
		}, control.CauseInput, stalled, "is waiting for input. Answer"},
		{"a server that listens for keys asks nothing", func(w *world) {
			w.coderRuns("sh -c vite", inspect.Child)
			w.run(102, coderPID, "vite", inspect.PollsTerminal).Port = 5173
			show(w.coder, "press h for help:")
		}, control.CauseUnknown, goesOn, "baton cannot tell for what"},
		{"permission", func(w *world) {
			w.coderRuns("codex", inspect.PollsTerminal)
			hook(w.coder, control.SignalPermission, "rm -r build")
		}, control.CausePermission, stalled, "coder asked for your permission 50 s ago: “rm -r build”. Answer it in pane coder."},
		{"a new command shows that permission was given", func(w *world) {
			w.coderRuns("codex", inspect.Events)
			w.run(102, coderPID, "rm", inspect.Working).Born = ago(time.Second)
			hook(w.coder, control.SignalPermission, "rm -r build")
		}, control.CauseUnknown, goesOn, "rm is working."},
		{"stopped", func(w *world) { w.coderRuns("make", inspect.Stopped) }, control.CauseStopped, stalled, "coder › make is stopped"},
		{"stopped while another process goes on", func(w *world) {
			w.coderRuns("make", inspect.Child)
			w.run(102, coderPID, "cc", inspect.Stopped)
			w.run(103, coderPID, "sleep 1", inspect.Sleep)
		}, control.CauseStopped, goesOn, "cc is stopped"},
		{"paused by baton when the look began", func(w *world) {
			w.coderRuns("make", inspect.Stopped)
			w.pausedEarlier = []int{coderKeeper}
		}, control.CauseUnknown, goesOn, "baton cannot tell for what"},
		{"stopped keeper", func(w *world) { w.sketches[0].Wait.Kind = inspect.Stopped },
			control.CauseStopped, stalled, "The keeper of coder.sh (pid 100) is stopped"},
		{"busy loop", func(w *world) { w.coderRuns("node", inspect.Spinning).CPU = 99 },
			control.CauseBusyLoop, goesOn, "node is using 99% of a core, and reads and writes nothing. That is a loop"},
		{"two busy processes are work", func(w *world) {
			w.coderRuns("make", inspect.Working).CPU = 20
			w.run(102, coderPID, "cc", inspect.Spinning).CPU = 80
		}, control.CauseUnknown, goesOn, "coder › make › cc is working, on 80% of a core."},
		{"sleep", func(w *world) { w.coderRuns("sleep 9", inspect.Sleep) },
			control.CauseSleeping, goesOn, "sleeping on a timer, and began 60 min ago."},
		{"network", func(w *world) {
			curl := w.coderRuns("curl", inspect.Network)
			curl.Peer, curl.Wait.On = "127.0.0.1:80", "127.0.0.1:80"
		}, control.CauseNetwork, goesOn, "on a connection to 127.0.0.1:80."},
		{"idle at a shell's prompt", func(w *world) {
			w.coderRuns("bash", inspect.ReadsTerminal)
			show(w.coder, "shop$")
		}, control.CauseIdleHolder, stalled, "coder was given the turn. coder › bash is at its prompt. Release the turn if it is done."},
		{"a shell that is the turn's command is not idle", func(w *world) {
			w.coderRuns("bash", inspect.ReadsTerminal)
			w.Holder.Kind = turn.Command
		}, control.CauseInput, stalled, "is waiting for input"},
		{"an end that was never signalled", func(w *world) {
			w.coderRuns("codex", inspect.Working)
			hook(w.coder, control.SignalStart, "")
			w.Holder.Kind, w.coder.CLI, w.coder.activity = turn.Prompt, "codex", profile.Idle
		}, control.CauseIdleHolder, stalled, "coder signalled the start of its turn and never the end."},
		{"a CLI that shows that it is busy", func(w *world) {
			w.coderRuns("codex", inspect.PollsTerminal)
			w.coder.CLI, w.coder.activity = "codex", profile.Busy
			show(w.coder, "Shall I go on?")
		}, control.CauseUnknown, goesOn, "coder shows that it is busy"},
		{"idle only if all its programs are", func(w *world) {
			w.coderRuns("bash", inspect.ReadsTerminal)
			w.testerRuns("make", inspect.Working)
			w.tester.Agent, w.Holder.Commands = "coder", []string{"tester"}
		}, control.CauseUnknown, goesOn, "make is working."},
		{"a question in a container", func(w *world) {
			w.coderRuns("baton", inspect.Events).Baton = true
			w.Remote = true
			show(w.coder, "Password:")
		}, control.CauseInput, stalled, "coder seems to be waiting for input: “Password:”."},
		{"silence in a container", func(w *world) { w.Remote = true }, control.CauseUnknown, goesOn, "coder runs coder.sh in a container"},
	})
}

func TestWhoIsAtTheOtherEndOfALockOrAPipe(t *testing.T) {
	lockHeldBy := func(command string, wait inspect.Kind, ends ...int) func(*world) {
		return func(w *world) {
			w.coderRuns("flock", inspect.Lock, testerPID).Wait.On = "db.lock"
			w.testerRuns(command, wait, ends...)
		}
	}
	pipeline := func(writer string, wait inspect.Kind) func(*world) {
		return func(w *world) {
			w.coderRuns("sh -c pipeline", inspect.Child)
			w.run(102, coderPID, writer, wait)
			w.run(103, coderPID, "wc", inspect.PipeRead, 102)
		}
	}
	check(t, "coder", []rule{
		{"held by a sleeper", lockHeldBy("sleep 999", inspect.Sleep), control.CauseFileLock, stalled,
			"coder › flock is waiting for a lock on db.lock. It is held by tester › sleep (pid 201), which is in a long sleep."},
		{"held for a moment", lockHeldBy("sleep 1", inspect.Sleep), control.CauseFileLock, goesOn, "which is sleeping."},
		{"held by a worker", lockHeldBy("make", inspect.Working), control.CauseFileLock, goesOn, "which is working."},
		{"two locks in a circle", lockHeldBy("flock", inspect.Lock, coderPID), control.CauseFileLock, stalled,
			"which waits for flock in turn. That is a deadlock"},
		{"held by one who waits for the turn", func(w *world) {
			lockHeldBy("codex", inspect.Events)(w)
			w.queue("tester")
			w.Queue[0].Kind = turn.Prompt
		}, control.CauseFileLock, stalled, "which waits for the turn that coder holds. That is a deadlock"},
		{"held outside the sandbox", func(w *world) {
			w.coderRuns("flock", inspect.Lock, 900)
			w.run(900, 1, "vim", inspect.ReadsTerminal)
		}, control.CauseFileLock, stalled, "vim (pid 900), outside the sandbox, which waits for a key."},
		{"a waiter that is not still", func(w *world) { w.coderRuns("flock", inspect.Lock).CPU = 5 },
			control.CauseFileLock, goesOn, "baton cannot see who is at the other end."},
		{"a pipe that nobody opens", func(w *world) { w.coderRuns("cat", inspect.PipeOpen).Wait.On = "fifo" },
			control.CausePipe, stalled, "is waiting to open the pipe fifo. Nothing has its other end open."},
		{"a quiet stage of its own pipeline", pipeline("sleep 999", inspect.Sleep), control.CausePipe, goesOn, "The writer is coder › sleep"},
		{"work says more than the pipe behind it", pipeline("find", inspect.Working), control.CauseUnknown, goesOn, "find is working."},
		{"a parent collects its child's output", func(w *world) {
			w.coderRuns("python3", inspect.PipeRead, 102)
			w.run(102, coderPID, "sleep 999", inspect.Sleep)
		}, control.CauseSleeping, goesOn, "sleep is sleeping"},
		{"a parent waits for a child whose pipe it does not read", func(w *world) {
			w.coderRuns("python3", inspect.Child)
			w.run(102, coderPID, "yes", inspect.PipeWrite, coderPID)
		}, control.CausePipe, stalled, "which is full. The reader is coder › python3 (pid 101), which waits for yes in turn."},
	})
}

func TestTheTurnItselfIsExplained(t *testing.T) {
	writer := func(agentsOwn bool) func(*world) {
		return func(w *world) {
			w.Holder.Phase = control.PhaseRelease
			w.coder.Writers = []control.OpenWriter{{PID: 102, Command: "tee", Path: "log", Agent: agentsOwn}}
		}
	}
	check(t, "coder", []rule{
		{"free", func(w *world) { w.Holder = nil }, "", goesOn, ""},
		{"who waits", func(w *world) { w.queue("tester", "docs", "tester", "lint", control.Operator) },
			control.CauseUnknown, goesOn, "tester has waited 40 s for coder, ahead of docs, lint and you. "},
		{"no program", func(w *world) { w.Holder.Acting = nil }, control.CauseIdleHolder, stalled, "runs no program in the sandbox"},
		{"tool calls", func(w *world) { w.Holder.Kind = turn.Tools }, control.CauseUnknown, goesOn, "holds it for its tool calls"},
		{"checkpoint", func(w *world) { w.Holder.Phase, w.Checkpointing = control.PhaseRelease, true },
			control.CauseUnknown, goesOn, "The turn is ending, and waits for baton to finish a checkpoint of the files."},
		{"open writer", writer(true), control.CauseOpenWriter, stalled,
			"coder can still write, since tee (pid 102) has log open for writing. The turn ends when that file is closed."},
		{"leftover writer", writer(false), control.CauseOpenWriter, goesOn, "That is a leftover"},
		{"taken over", func(w *world) {
			w.coderRuns("make", inspect.Stopped)
			w.takeOver()
		}, control.CauseStopped, goesOn, "coder is paused in turn 7, because you took over."},
	})
	check(t, control.Operator, []rule{
		{"the operator's", (*world).takeOver, control.CauseIdleHolder, goesOn, "You have held the turn for 60 s. The turn is yours"},
		{"the operator's, with a waiter", func(w *world) {
			w.takeOver()
			w.queue("tester")
		}, control.CauseIdleHolder, stalled, "tester has waited 40 s for you."},
		{"missing folder", func(w *world) { w.view = control.Sandbox{State: control.SandboxUnavailable, Root: "/src/shop"} },
			control.CauseRootGone, stalled, "The folder of shop, /src/shop, is missing"},
		{"missing container", func(w *world) {
			w.Remote, w.view = true, control.Sandbox{State: control.SandboxUnavailable, Root: "/src/shop", Problem: "it was removed"}
		}, control.CauseRootGone, stalled, "shop cannot be reached: it was removed."},
	})
}

func TestAProgramWithoutTheTurnIsNamedOnlyIfItMayNeedHelp(t *testing.T) {
	reads := func(command, line string) func(*world) {
		return func(w *world) {
			w.testerRuns(command, inspect.ReadsTerminal)
			show(w.tester, line)
		}
	}
	check(t, "tester", []rule{
		{"work", func(w *world) { w.testerRuns("make", inspect.Spinning) }, "", goesOn, ""},
		{"a shell's prompt", reads("bash", "what? $"), "", goesOn, ""},
		{"another prompt", reads("python3", ">>>"), "", goesOn, ""},
		{"a statement", reads("cat", "ready"), control.CauseInput, goesOn, "“ready”. Answer it in pane tester."},
		{"a request", reads("cat", "Press enter"), control.CauseInput, stalled, "“Press enter”"},
		{"a program that is over", func(w *world) {
			w.testerRuns("make", inspect.Stopped)
			w.tester.Over = true
		}, "", goesOn, ""},
	})
	check(t, control.Operator, []rule{
		{"Ctrl-Z in one's own shell", func(w *world) {
			w.testerRuns("bash", inspect.ReadsTerminal)
			w.run(202, testerPID, "vim", inspect.Stopped)
			w.tester.Agent = ""
		}, "", goesOn, ""},
	})
}

func TestAFindingHasItsRemediesAndEvidence(t *testing.T) {
	got := diagnose(t, func(w *world) {
		w.coderRuns("sh -c secret", inspect.Child)
		w.run(102, coderPID, "git log --token=secret", inspect.PipeWrite, 103)
		w.run(103, 102, "less", inspect.ReadsTerminal).Started = 4711
		show(w.coder, "a secret in a file:")
		w.Holder.Kind, w.coder.TurnID = turn.Command, w.Holder.ID
		w.queue("tester")
	})
	want := []control.Finding{{
		Cause: control.CauseInput, Agent: "coder", Pane: "coder", PID: 103, Command: "less", Stalled: true, Blocks: []string{"tester"},
		Summary: "tester has waited 40 s for coder. coder › git log › less is waiting for a key. Quit less, or take the turn.",
		Remedies: []string{
			"Go to pane coder: `baton open shop coder`",
			"End less (pid 103): `baton kill shop 103`",
			"End the turn and its program: `baton release shop --force`",
			"Pause coder and take the turn: `baton take shop --now`",
		},
		Fixes: []control.Fix{
			{Kind: control.FixOpen, Label: "Go to pane coder", Pane: "coder"},
			{Kind: control.FixEnd, Label: "End less (pid 103)", PID: 103, Started: 4711},
			{Kind: control.FixRelease, Label: "End the turn and its program", Turn: 7},
			{Kind: control.FixTakeOver, Label: "Pause coder and take the turn", Turn: 7},
		},
		Evidence: []string{
			"less (pid 103): sleeping, 0% CPU", "pane coder last printed 60 s ago",
			"turn 7 (command) is in its run phase: ✓acquire ✓start ✓bind ●run ·release",
		},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestReleasingComesFirstForAnIdleHolder(t *testing.T) {
	f := diagnose(t, func(w *world) { w.coderRuns("bash", inspect.ReadsTerminal) })[0]
	if f.Fixes[0].Kind != control.FixRelease || f.Remedies[0] != "Release the turn: `baton release shop`" {
		t.Errorf("fixes %+v, remedies %q", f.Fixes, f.Remedies)
	}
}

func TestNoSignalIsOfferedForAProcessOutsideTheSandbox(t *testing.T) {
	f := diagnose(t, func(w *world) {
		w.coderRuns("flock", inspect.Lock, 900)
		w.run(900, 1, "vim", inspect.ReadsTerminal)
	})[0]
	advice := "Finish or end vim (pid 900) yourself: baton signals only the sandbox's processes"
	if slices.ContainsFunc(f.Fixes, func(fix control.Fix) bool { return fix.PID == 900 }) || !slices.Contains(f.Remedies, advice) {
		t.Errorf("fixes %+v, remedies %q", f.Fixes, f.Remedies)
	}
}

func TestTheMostUrgentFindingComesFirst(t *testing.T) {
	for want, more := range map[string]func(*world){
		"tester coder":                     func(*world) {},
		"coder tester":                     func(w *world) { w.queue("docs") },
		control.Operator + " tester coder": func(w *world) { w.view.State = control.SandboxUnavailable },
	} {
		var agents []string
		for _, f := range diagnose(t, func(w *world) {
			w.coderRuns("make", inspect.Working)
			w.testerRuns("make", inspect.Stopped)
			more(w)
		}) {
			agents = append(agents, f.Agent)
		}
		if got := strings.Join(agents, " "); got != want {
			t.Errorf("the order is %q, want %q", got, want)
		}
	}
}

// nest makes coder's program a command that was typed in tester's shell, inside bubblewrap.
func nest(w *world) {
	w.testerRuns("bash", inspect.Child)
	w.sketches[0].ParentPID = testerPID
	w.run(150, coderKeeper, "bwrap", inspect.Child)
	w.run(coderPID, 150, "make", inspect.Child)
	w.run(102, coderPID, "cc", inspect.Stopped).Port = 80
}

func TestAProcessUnderTwoKeepersHasOneFinding(t *testing.T) {
	if got := diagnose(t, nest); len(got) != 1 || !strings.HasPrefix(got[0].Summary, "coder › make › cc is stopped") {
		t.Errorf("got %+v", got)
	}
}

func TestAProcessIsListedUnderItsNearestKeeper(t *testing.T) {
	w := newWorld()
	nest(w)
	w.tester.Over = true
	want := []control.Process{
		{PID: coderPID, Agent: "coder", Command: "make"},
		{PID: 102, Agent: "coder", Command: "cc", Depth: 1, Ports: []int{80}},
		{PID: testerPID, Agent: "tester", Command: "bash", Survivor: true},
	}
	for i, p := range want {
		want[i].Pane, want[i].Args, want[i].State, want[i].Ports = p.Agent, p.Command, "sleeping", append([]int{}, p.Ports...)
	}
	if got := examine(w.Facts, w.tree()).list(); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}
