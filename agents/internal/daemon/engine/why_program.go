package engine

import (
	"cmp"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A line that could be either is taken for a question, since to call an agent idle
// invites releasing its turn.
var (
	barePrompt   = lazyPattern(`^[^\s?]*[>$#%❯›»]$`)
	shellPrompt  = lazyPattern(`[>$#%❯›»]$`)
	surelyAsks   = lazyPattern(`(?i)\?(\s|$)|:$|\by(es)?/no?\b`)
	possiblyAsks = lazyPattern(`(?i)[^\pL\pN.!…]$|\b(press|hit|enter|type|choose|pick|select|confirm|continue|proceed|answer|say|please|password|passphrase)\b`)
)

func asks(line string) bool {
	return surelyAsks().MatchString(line) || (possiblyAsks().MatchString(line) && !barePrompt().MatchString(line))
}

// lastWith prefers children to their parents, and younger ones to older.
func lastWith(processes []*inspect.Process, match func(*inspect.Process) bool) *inspect.Process {
	for _, process := range slices.Backward(processes) {
		if match(process) {
			return process
		}
	}
	return nil
}

func waitsFor(kind inspect.Kind) func(*inspect.Process) bool {
	return func(process *inspect.Process) bool { return process.Wait.Kind == kind }
}

func atWork(process *inspect.Process) bool { return process.Wait.Busy() }

// explainBystander is for a program without the turn, which is only worth a word if it is
// stalled, or may have asked something.
func (s *scene) explainBystander(p *suspect) *finding {
	if f := s.findStall(p); f != nil && (f.Stalled || f.Cause == control.CauseInput) {
		return f
	}
	return nil
}

// explainProgram is for a holder's, and always has an answer.
func (s *scene) explainProgram(p *suspect) *finding {
	stall := s.findStall(p)
	if stall != nil && stall.Stalled {
		return stall
	}
	processes := s.processes(p)
	// A pipe or a lock that is only slow says less than the work that it waits for.
	if stall != nil && !slices.ContainsFunc(processes, atWork) {
		return stall
	}
	for _, explain := range []func(*suspect, []*inspect.Process) *finding{s.findWork, s.findIdleness, s.findPatience} {
		if f := explain(p, processes); f != nil {
			return f
		}
	}
	return s.unknown(p, processes)
}

// findStall returns the first finding that is stalled, or else a wait for a lock or a pipe.
func (s *scene) findStall(p *suspect) (slow *finding) {
	if f := s.findStoppedKeeper(p); f != nil {
		return f
	}
	if s.remote {
		return s.findQuestionOnScreen(p)
	}
	processes := s.processes(p)
	if f := cmp.Or(s.findStopped(p, processes), s.findPermission(p, processes), s.findQuestion(p, processes)); f != nil {
		return f
	}
	for _, process := range slices.Backward(processes) {
		f := s.explainEnds(p, process)
		if f != nil && f.Stalled {
			return f
		}
		slow = cmp.Or(slow, f)
	}
	return slow
}

func (s *scene) findStoppedKeeper(p *suspect) *finding {
	keeper := s.tree.Process(p.KeeperPID)
	if keeper == nil || keeper.Wait.Kind != inspect.Stopped || slices.ContainsFunc(s.frozen, keeper.Under) {
		return nil
	}
	f := s.about(control.CauseStopped, p, keeper)
	f.Stalled = true
	f.say("The keeper of %s (pid %d) is stopped, by a signal or a debugger, so baton hears nothing of that program.", p.Command, keeper.PID)
	f.offerSignal(control.FixContinue, keeper)
	return f
}

func (s *scene) findStopped(p *suspect, processes []*inspect.Process) *finding {
	i := slices.IndexFunc(processes, func(process *inspect.Process) bool {
		if process.Wait.Kind != inspect.Stopped || !process.Still() || slices.ContainsFunc(s.frozen, process.Under) {
			return false
		}
		// Ctrl-Z in one's own shell is no mishap.
		return p.Agent != "" || process.Parent == nil || !process.Parent.Interactive()
	})
	if i < 0 {
		return nil
	}
	process := processes[i]
	f := s.about(control.CauseStopped, p, process)
	// Nothing may be waiting for it while others go on.
	f.Stalled = !slices.ContainsFunc(processes, func(other *inspect.Process) bool {
		return !other.Under(process) && !p.isAgent(other) && (atWork(other) || other.Wait.Kind == inspect.Sleep)
	})
	f.say("%s is stopped, by Ctrl-Z, a signal or a debugger. Continue it, or end it.", s.chain(process))
	f.offerSignal(control.FixContinue, process)
	f.offerEnds(p, process)
	return f
}

func (s *scene) findPermission(p *suspect, processes []*inspect.Process) *finding {
	// No hook says that permission was given, but the command that it was for shows.
	granted := func(process *inspect.Process) bool {
		return process.Born.After(p.signalAt.Add(time.Second/2)) && process.Name != "sleep" && !process.Wait.OnTerminal()
	}
	if p.signal.Kind != control.SignalPermission || p.activity == profile.Idle || slices.ContainsFunc(processes, granted) {
		return nil
	}
	f := s.about(control.CausePermission, p, s.tree.Process(p.pid))
	f.Stalled = true
	f.say("%s asked for your permission %s ago%s. Answer it %s.", p.agent(), since(p.signalAt), quoting(": ", p.signal.Text), p.where())
	f.offerPane(p)
	return f
}

// isAgent reports whether a process is the program itself, or one that its hooks spoke for.
func (p *suspect) isAgent(process *inspect.Process) bool {
	return process.PID == p.pid || slices.Contains(p.self, process.PID)
}

// quiet reports whether the screen has stood still for longer than a spinner would.
func (p *suspect) quiet() bool {
	return p.screen == nil || time.Since(p.screen.LastOutput()) > 2*time.Second
}

// wantsInput tells a process that needs an answer from one that sits at its prompt,
// or that only listens for keys while it works.
func (s *scene) wantsInput(p *suspect, process *inspect.Process) bool {
	needed := p.turn != nil || p.midTurn()
	listens := process.Wait.Kind == inspect.PollsTerminal || process.Threads > 1
	switch {
	case !process.Wait.OnTerminal():
		return false
	case process.ShowsFile():
		return needed || (p.Agent != "" && process.PID != p.pid)
	case p.cli != "" && (listens || p.isAgent(process)), p.hooked && !p.midTurn() && p.isAgent(process):
		return false
	case process.Interactive():
		return process.Leaf() && p.shellAsks(process)
	case listens:
		return s.listenerAsks(p, process)
	case p.hooked && p.isAgent(process):
		return asks(p.line)
	}
	return needed || (p.line != "" && !barePrompt().MatchString(p.line))
}

// shellAsks is true for a question, and for the prompt of a shell that a turn waits for.
func (p *suspect) shellAsks(shell *inspect.Process) bool {
	if surelyAsks().MatchString(p.line) && !shellPrompt().MatchString(p.line) {
		return true
	}
	return p.turn != nil && (p.turn.Kind == ledger.TurnCommand || !p.isAgent(shell))
}

// listenerAsks needs the screen's word for it, since a process that polls may await anything.
func (s *scene) listenerAsks(p *suspect, process *inspect.Process) bool {
	switch {
	case !process.Leaf() || len(s.tree.Ports(process)) > 0:
		return false
	case s.tree.Peer(process) != "":
		return surelyAsks().MatchString(p.line) && p.quiet()
	}
	return surelyAsks().MatchString(p.line) || (p.turn != nil && p.quiet() && (asks(p.line) || (!p.hooked && (p.line != "" || process.Wait.Kind == inspect.PollsTerminal))))
}

func (s *scene) findQuestion(p *suspect, processes []*inspect.Process) *finding {
	process := lastWith(processes, func(process *inspect.Process) bool { return s.wantsInput(p, process) })
	if process == nil {
		return nil
	}
	f := s.about(control.CauseInput, p, process)
	// A script without the turn that only says "ready" looks the same, so that raises no alarm.
	f.Stalled = p.turn != nil || p.midTurn() || process.ShowsFile() || asks(p.line)
	otherwise := ""
	if p.turn != nil {
		otherwise = ", or take the turn"
	}
	// What a pager or an editor shows is a file's contents, and is not quoted.
	if process.ShowsFile() {
		f.say("%s is waiting for a key. Quit %s%s.", s.chain(process), process.Name, otherwise)
	} else {
		f.say("%s is waiting for input%s. Answer it %s%s.", s.chain(process), quoting(": ", p.line), p.where(), otherwise)
	}
	f.offerPane(p)
	f.offerEnds(p, process)
	return f
}

// findQuestionOnScreen is all that can be told of a program in a container.
func (s *scene) findQuestionOnScreen(p *suspect) *finding {
	if p.screen == nil || !p.quiet() || !surelyAsks().MatchString(p.line) || shellPrompt().MatchString(p.line) {
		return nil
	}
	f := s.about(control.CauseInput, p, nil)
	f.Stalled = true
	f.say("%s seems to be waiting for input%s. Answer it %s.", p.agent(), quoting(": ", p.line), p.where())
	f.offerPane(p)
	return f
}

func (s *scene) findWork(p *suspect, processes []*inspect.Process) *finding {
	// An agent that shows its prompt is only redrawing it.
	working := slices.DeleteFunc(slices.Clone(processes), func(process *inspect.Process) bool {
		return !atWork(process) || (p.activity == profile.Idle && p.isAgent(process))
	})
	if len(working) == 0 {
		return nil
	}
	process := slices.MaxFunc(working, func(a, b *inspect.Process) int { return cmp.Compare(a.CPU, b.CPU) })
	f := s.about(control.CauseUnknown, p, process)
	switch {
	case len(working) == 1 && process.Wait.Kind == inspect.Spinning:
		f.Cause = control.CauseBusyLoop
		f.say("%s is using %.0f%% of a core, and reads and writes nothing. That is a loop, or a long computation.", s.chain(process), process.CPU)
	case process.State == inspect.StateDisk:
		f.say("%s is waiting for the disk.", s.chain(process))
	case process.CPU >= 1:
		f.say("%s is working, on %.0f%% of a core.", s.chain(process), process.CPU)
	default:
		f.say("%s is working.", s.chain(process))
	}
	f.offerPane(p)
	f.offerEnds(p, process)
	return f
}

// findIdleness is for a turn that no command's end will end.
func (s *scene) findIdleness(p *suspect, processes []*inspect.Process) *finding {
	if p.turn.Kind == ledger.TurnCommand || p.TurnID == p.turn.ID || p.activity.Working() {
		return nil
	}
	process := lastWith(processes, func(process *inspect.Process) bool {
		switch {
		case p.activity == profile.Idle || (p.hooked && !p.midTurn()):
			return process.PID == p.pid
		case process.Dormant():
			return p.signal.Kind == control.SignalStart && len(processes) <= 3 && (p.isAgent(process) || (process.Parent != nil && p.isAgent(process.Parent)))
		case !process.Wait.OnTerminal():
			return false
		case process.Interactive() || (process.Wait.Kind == inspect.ReadsTerminal && process.Threads == 1):
			return true
		}
		return p.isAgent(process) && process.Leaf() && p.quiet() && s.tree.Peer(process) == ""
	})
	if process == nil {
		return nil
	}
	f := s.about(control.CauseIdleHolder, p, process)
	f.Stalled = true
	doing := "is at its prompt"
	if process.Dormant() {
		doing = "only sleeps"
	} else if p.cli == "" && p.line != "" && !shellPrompt().MatchString(p.line) {
		doing = "seems idle, unless its last line wants an answer" + quoting(": ", p.line)
	}
	if p.turn.Kind == ledger.TurnPrompt {
		f.say("%s signalled the start of its turn and never the end.", p.agent())
	} else {
		f.say("%s was given the turn.", p.agent())
	}
	f.say("%s %s. Release the turn if it is done.", s.chain(process), doing)
	f.offerPane(p)
	f.offerRestart(p)
	return f
}

// findPatience is for the waits that end by themselves.
func (s *scene) findPatience(p *suspect, processes []*inspect.Process) *finding {
	var f *finding
	process := lastWith(processes, func(process *inspect.Process) bool {
		return process.Wait.Kind == inspect.Sleep || s.tree.Peer(process) != ""
	})
	if process == nil {
		return nil
	}
	if process.Wait.Kind == inspect.Sleep {
		f = s.about(control.CauseSleeping, p, process)
		f.say("%s is sleeping on a timer, and began %s ago.", s.chain(process), since(process.Born))
	} else if f = s.about(control.CauseNetwork, p, process); process.Wait.Kind == inspect.Network {
		f.say("%s is waiting for the network, on a connection to %s.", s.chain(process), process.Wait.On)
	} else {
		f.say("%s is probably waiting for the network: it has a connection to %s.", s.chain(process), s.tree.Peer(process))
	}
	f.offerPane(p)
	f.offerEnds(p, process)
	return f
}

func (s *scene) unknown(p *suspect, processes []*inspect.Process) *finding {
	process := cmp.Or(lastWith(processes, waitsFor(inspect.Unknown)), lastWith(processes, (*inspect.Process).Leaf))
	if p.activity.Working() {
		process = s.tree.Process(p.pid)
	}
	f := s.about(control.CauseUnknown, p, process)
	switch {
	case p.activity.Working():
		f.say("%s shows that it is busy, and none of its processes is stuck.", p.agent())
	case s.remote:
		f.say("%s runs %s in a container, where baton cannot see what it waits for.", p.agent(), p.Command)
	case process == nil:
		f.say("baton sees no process of %s's, other than its own.", p.agent())
	default:
		f.say("%s is waiting, and baton cannot tell for what.", s.chain(process))
	}
	for _, other := range processes[:min(len(processes), maxListed)] {
		if other != process {
			f.Evidence = append(f.Evidence, other.Evidence())
		}
	}
	if p.line != "" && !slices.ContainsFunc(processes, (*inspect.Process).ShowsFile) {
		f.Evidence = append(f.Evidence, quoting("the last line of its pane is ", p.line))
	}
	f.offerPane(p)
	f.offerEnds(p, process)
	f.offerRestart(p)
	return f
}

// lazyPattern keeps compiling out of the start of every hook and keeper.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
