package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/inspect"
	"github.com/baton/baton/agents/internal/terminal/pane"
)

// Why diagnoses a sandbox now.
func (e *Engine) Why(ctx context.Context, name string) (control.Diagnosis, error) {
	b, err := e.find(name)
	if err != nil {
		return control.Diagnosis{}, err
	}
	return e.diagnose(ctx, b), nil
}

// A scene is a copy of what the engine knows of a sandbox, so that /proc can be read
// without the mutex.
type scene struct {
	sandbox        string
	holder, paused *sceneTurn
	queue          []*sceneTurn
	suspects       []*suspect
	checkpointing  bool
	// remote means that its processes are in a container, out of sight, and ended that this has gone.
	remote, ended bool
	tree          *inspect.Tree
	// frozen are the keepers whose processes baton itself had stopped during the look.
	frozen []*inspect.Process
}

type sceneTurn struct {
	ledger.Turn
	phase control.Phase
	since time.Time
	// programs act under it.
	programs []*suspect
}

func (t *sceneTurn) runsCommand() bool {
	return slices.ContainsFunc(t.programs, func(p *suspect) bool { return p.TurnID == t.ID })
}

// A suspect is one program in a scene.
type suspect struct {
	ledger.Program
	pid int
	// cli is set for an agent with a profile, whose screen is no guide to what it wants.
	cli profile.Base
	// turn is the one that it holds, or was paused in.
	turn    *sceneTurn
	paused  bool
	writers []control.OpenWriter
	// hooked means that its hooks have spoken, signal is their last word, and self is
	// the processes that they spoke for.
	hooked   bool
	signal   control.Signal
	signalAt time.Time
	self     []int

	screen   *pane.Pane // nil on a client's stdio
	notice   string
	sight    profile.Sight
	activity profile.Activity
	// line is the last on its screen.
	line string
}

func (p *suspect) agent() string { return cmp.Or(p.Agent, control.Operator) }

func (p *suspect) midTurn() bool { return midTurn(p.signal) }

// lastLine is empty until the program has printed, since a pane keeps its predecessor's output.
func (p *suspect) lastLine(program *inspect.Process) string {
	if program == nil || p.screen.LastOutput().Before(program.Born) {
		return ""
	}
	text := strings.TrimSpace(strings.TrimSuffix(p.screen.Text(control.ReadPaneOptions{Unwrap: true}), p.notice))
	return excerpt(text[strings.LastIndexByte(text, '\n')+1:])
}

func (e *Engine) scene(b *box) *scene {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &scene{sandbox: b.Name, checkpointing: len(b.history.turnstile) > 0, remote: b.Provider.Remote()}
	s.ended = b.live != nil && backend.Ended(b.live.problem)
	suspects := map[*program]*suspect{}
	for _, p := range b.programs {
		sus := &suspect{
			Program: p.Program, pid: p.status.PID, paused: p.status.Paused, writers: p.openWriters(), notice: p.hooks.notice,
			hooked: p.hooks.heard, signal: p.hooks.last, signalAt: p.hooks.lastAt, self: p.gate.self,
		}
		if p.shown() {
			sus.screen, sus.cli, sus.sight = p.tab.screen, p.tab.Base, e.sight(b, p)
		} else if t := p.typedIn; t != nil && t.Base == "" { // An agent CLI shows no command's terminal.
			sus.screen, sus.Pane = t.screen, t.Name
		}
		suspects[p], s.suspects = sus, append(s.suspects, sus)
	}
	copyTurn := func(l *lease, granted bool) *sceneTurn {
		if l == nil {
			return nil
		}
		turn := &sceneTurn{Turn: l.Turn, phase: l.phase, since: l.turn.Info().StartedAt}
		turn.Number = b.history.numberOf(l)
		for _, p := range slices.Concat(b.programsOf(l), b.programsIn(l)) {
			if sus := suspects[p]; granted && sus.turn == nil {
				sus.turn, turn.programs = turn, append(turn.programs, sus)
			}
		}
		return turn
	}
	state := b.lockState()
	s.holder, s.paused = copyTurn(state.holder, true), copyTurn(state.suspended, true)
	for _, l := range state.queue {
		if l != nil {
			s.queue = append(s.queue, copyTurn(l, false))
		}
	}
	return s
}

func (s *scene) keepers() (pids []int) {
	for _, p := range s.suspects {
		pids = append(pids, p.KeeperPID)
	}
	return pids
}

// owner returns the program of the nearest keeper, or nil outside the sandbox.
func (s *scene) owner(process *inspect.Process) *suspect {
	for ; process != nil; process = process.Parent {
		for _, p := range s.suspects {
			if p.KeeperPID == process.PID {
				return p
			}
		}
	}
	return nil
}

// processes returns all that runs under a program's keeper, but for baton's own.
func (s *scene) processes(p *suspect) []*inspect.Process {
	return slices.DeleteFunc(s.tree.Process(p.KeeperPID).Family(), func(process *inspect.Process) bool {
		return process.PID == p.KeeperPID || p.wraps(s, process) || (process.Baton && (process.PID != p.pid || p.cli != profile.Builtin))
	})
}

// wraps reports whether a process is only bubblewrap around the program.
func (p *suspect) wraps(s *scene, process *inspect.Process) bool {
	program := s.tree.Process(p.pid)
	return program != nil && process != program && program.Under(process)
}

// diagnose must be called without the mutex.
func (e *Engine) diagnose(ctx context.Context, b *box) control.Diagnosis {
	before := e.scene(b)
	tree := inspect.Look(ctx, before.keepers())
	// Taken after the look, so that no process is blamed for a turn that has ended meanwhile.
	s := e.scene(b)
	s.tree = tree
	for _, p := range slices.Concat(before.suspects, s.suspects) {
		if keeper := tree.Process(p.KeeperPID); keeper != nil && (p.paused || (p.turn != nil && p.turn.Suspended)) {
			s.frozen = append(s.frozen, keeper)
		}
	}
	for _, p := range s.suspects {
		if p.screen != nil && !p.Over {
			p.line, p.activity = p.lastLine(tree.Process(p.pid)), profile.Observe(p.cli, p.sight)
		}
	}

	var findings []*finding
	if view := e.view(ctx, b); view.State == control.SandboxUnavailable {
		findings = append(findings, s.rootMissing(view))
	}
	findings = append(findings, s.explainTurn()...)
	for _, p := range s.suspects {
		if p.turn == nil && !p.Over {
			findings = append(findings, s.explainBystander(p))
		}
	}
	limits := append([]string{}, tree.Limits...)
	if s.remote {
		limits = append(limits, "baton does not look at the processes in a container, and goes by their screens")
	}
	return control.Diagnosis{Findings: mostUrgentFirst(findings), Limits: limits}
}

// mostUrgentFirst also drops the second finding about one process, which a command
// in a turn and the pane that it was started in would give.
func mostUrgentFirst(findings []*finding) []control.Finding {
	list := []control.Finding{}
	for _, f := range findings {
		if f != nil && (f.PID == 0 || !slices.ContainsFunc(list, func(other control.Finding) bool { return other.PID == f.PID })) {
			list = append(list, f.Finding)
		}
	}
	urgency := func(f control.Finding) (score int) {
		for _, urgent := range []bool{f.Cause == control.CauseRootGone, len(f.Blocks) > 0, f.Stalled} {
			if score *= 2; urgent {
				score++
			}
		}
		return score
	}
	slices.SortStableFunc(list, func(a, b control.Finding) int { return urgency(b) - urgency(a) })
	return list
}
