package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A chance is how likely the other end of a lock or a pipe is to let its waiter go on. The worst comes first.
type chance int

const (
	deadlocked chance = iota
	needsHelp         // It is stopped, or waits for a key.
	longAsleep
	unclear
	wakesByItself
	advancing
)

// A verdict is a process's chance, and what it is doing. That completes "It is held by git, which".
type verdict struct {
	chance chance
	doing  string
}

// explainLockOrPipe returns nil for a process that waits for neither, or whose wait is as it should be.
func (e *examination) explainLockOrPipe(p *examined, process *inspect.Process) *finding {
	wait, path := process.Wait, []*inspect.Process{process}
	if wait.Kind != inspect.Lock && !wait.OnPipe() {
		return nil
	}
	end, v := e.bestEnd(process, path)
	if wait.OnPipe() && e.owner(end) != nil && ordinaryPipe(process, end, v) {
		return nil
	}
	f := e.about(control.CausePipe, p, process)
	pipe := "a pipe"
	if wait.On != "" && !strings.HasPrefix(wait.On, "pipe:") {
		pipe = "the pipe " + wait.On
	}
	what, relation := "to open "+pipe, ""
	switch wait.Kind {
	case inspect.Lock:
		f.Cause, what, relation = control.CauseFileLock, "for a lock on "+cmp.Or(wait.On, "a file"), "It is held by"
	case inspect.PipeRead:
		what, relation = "to read from "+pipe, "The writer is"
	case inspect.PipeWrite:
		what, relation = "to write to "+pipe+", which is full", "The reader is"
	}
	f.say("%s is waiting %s.", e.chain(process), what)

	var stuck bool
	switch {
	case wait.Kind == inspect.PipeOpen:
		f.say("Nothing has its other end open.")
		// The rest of the program may be on its way there.
		stuck = !slices.ContainsFunc(p.processes, func(other *inspect.Process) bool {
			return other != process && e.judge(other, path).chance >= wakesByItself
		})
	case end == nil:
		f.say("baton cannot see who is at the other end.")
		stuck = wait.Kind == inspect.Lock
	default:
		f.say("%s %s, which %s.", relation, e.nameEnd(end), v.doing)
		f.Evidence = append(f.Evidence, end.Evidence())
		stuck = v.chance <= e.stalledUpTo(p, process, end)
	}
	f.Stalled = stuck && process.Still()
	if end != nil && v.chance == deadlocked {
		f.say("That is a deadlock: end one of the two.")
	}
	f.offerPane()
	if end != nil && !end.Baton && e.owner(end) != nil {
		f.offerSignal(endKind(end), end)
	} else if end != nil && !end.Baton {
		const advice = "Finish or end %s (pid %d) yourself: baton signals only the sandbox's processes"
		f.Remedies = append(f.Remedies, fmt.Sprintf(advice, end.Label(), end.PID))
	}
	f.offerEnds()
	return f
}

// ordinaryPipe reports whether a wait is how things should be: a pager's input, a parent
// that collects a child's output, or a helper that awaits its orders.
func ordinaryPipe(process, end *inspect.Process, v verdict) bool {
	related := end.Under(process) || process.Under(end)
	return end.Pager() || (related && (v.chance != deadlocked || onlyListens(process)))
}

// onlyListens reports whether a read may be one thread's standing job, while the others go on.
func onlyListens(process *inspect.Process) bool {
	return process.Threads > 1 && process.Wait.Kind == inspect.PipeRead
}

// stalledUpTo returns the best chance at which a waiter still counts as stalled. A quiet
// stage of a program's own pipeline gets more credit than a stranger with a lock.
func (e *examination) stalledUpTo(p *examined, process, end *inspect.Process) chance {
	switch own := e.owner(end) == e.owner(process); {
	case process.Wait.Kind == inspect.PipeRead && (own || p.turn == nil):
		return needsHelp
	case own || process.Wait.Kind == inspect.PipeRead:
		return longAsleep
	}
	return unclear
}

// bestEnd returns the other end that is likeliest to move, or nil. path is the waiters that led here.
func (e *examination) bestEnd(process *inspect.Process, path []*inspect.Process) (best *inspect.Process, v verdict) {
	ends := process.Wait.Ends
	for _, end := range ends {
		// Children inherit descriptors, so the topmost with one stands for its family.
		if slices.ContainsFunc(ends, func(other *inspect.Process) bool { return end.Under(other) && !process.Under(other) }) {
			continue
		}
		if next := e.judge(end, path); best == nil || next.chance > v.chance {
			best, v = end, next
		}
	}
	return best, v
}

// judge follows a process's waits, through its own other ends and its children. path is the waiters that led here.
func (e *examination) judge(process *inspect.Process, path []*inspect.Process) verdict {
	const farthest = 6
	wait := process.Wait
	switch {
	case process == path[0]:
		return verdict{deadlocked, "waits for " + path[0].Label() + " in turn"}
	case slices.Contains(path, process):
		return verdict{needsHelp, "is stuck itself"}
	case len(path) > farthest:
		return verdict{wakesByItself, "waits for others"}
	case e.awaitsTurn(process):
		if owner := e.owner(path[0]); owner != nil && owner.holds() {
			return verdict{deadlocked, "waits for the turn that " + owner.agent() + " holds"}
		}
		return verdict{wakesByItself, "waits for the turn"}
	case wait.Kind == inspect.Stopped:
		return verdict{needsHelp, "is stopped"}
	case wait.Busy() && !process.Baton:
		return verdict{advancing, "is working"}
	case wait.Kind == inspect.Sleep && process.Dormant():
		return verdict{longAsleep, "is in a long sleep"}
	case wait.Kind == inspect.Sleep:
		return verdict{wakesByItself, "is sleeping"}
	case wait.Kind == inspect.Network:
		return verdict{wakesByItself, "waits for the network"}
	case wait.Kind == inspect.ReadsTerminal && process.Leaf(), wait.OnTerminal() && process.ShowsFile():
		return verdict{needsHelp, "waits for a key"}
	}
	path = append(slices.Clone(path), process)
	if end, v := e.bestEnd(process, path); end != nil && !onlyListens(process) {
		return v
	}
	return e.judgeByChildren(process, path)
}

func (e *examination) judgeByChildren(process *inspect.Process, path []*inspect.Process) verdict {
	// Only a parent that waits for its child is held up by it. One with threads may
	// wait in one, and serve the child's pipe from another.
	heldUp := process.Wait.Kind == inspect.Child && (process.Threads == 1 || path[0].Wait.Kind == inspect.Lock)
	var verdicts []verdict
	for _, child := range process.Children {
		if heldUp || !slices.Contains(path, child) {
			verdicts = append(verdicts, e.judge(child, path))
		}
	}
	if len(verdicts) == 0 {
		return verdict{unclear, "is doing nothing that baton can see"}
	}
	return slices.MaxFunc(verdicts, func(a, b verdict) int { return cmp.Compare(a.chance, b.chance) })
}

// awaitsTurn reports whether a process is in line: a client or keeper with a command,
// an agent whose start hook waits, or the operator's `baton take`.
func (e *examination) awaitsTurn(process *inspect.Process) bool {
	return slices.ContainsFunc(e.Queue, func(t *Turn) bool {
		if t.Agent == control.Operator {
			return process.Baton && slices.Contains(process.Args, "take") && slices.Contains(process.Args, e.Sandbox)
		}
		p := e.owner(process)
		if p == nil || p.Keeper != t.Keeper {
			return false
		}
		if t.Kind == turn.Prompt {
			return process.Baton || p.isAgent(process)
		}
		return process.PID == p.KeeperPID
	})
}

func (e *examination) nameEnd(end *inspect.Process) string {
	if end.Baton {
		for _, below := range end.Family() {
			if p := e.owner(below); p != nil {
				return fmt.Sprintf("a command of %s's (pid %d)", p.agent(), end.PID)
			}
		}
	}
	if e.owner(end) == nil {
		return fmt.Sprintf("%s (pid %d), outside the sandbox", end.Label(), end.PID)
	}
	return fmt.Sprintf("%s (pid %d)", e.chain(end), end.PID)
}
