package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A prospect is how likely the other end of a lock or a pipe is to let its waiter go on.
type prospect int

const (
	deadlocked prospect = iota
	// needsHelp is stopped, or waiting for a key.
	needsHelp
	dormant
	unclear
	// patient is a wait that ends by itself.
	patient
	advancing
)

// An outlook is a prospect, with words that complete "which".
type outlook struct {
	prospect prospect
	doing    string
}

// explainEnds is for a process that waits for a lock or a pipe, and nil for any other.
func (s *scene) explainEnds(p *suspect, process *inspect.Process) *finding {
	wait := process.Wait
	if wait.Kind != inspect.Lock && !wait.OnPipe() {
		return nil
	}
	end, look := s.bestEnd(process, []*inspect.Process{process})
	if wait.OnPipe() && end != nil && s.owner(end) != nil && ordinaryPipe(process, end, look) {
		return nil
	}
	f := s.about(control.CausePipe, p, process)
	pipe := "a pipe"
	if wait.On != "" && !strings.HasPrefix(wait.On, "pipe:") {
		pipe = "the pipe " + wait.On
	}
	var what, relation string
	switch wait.Kind {
	case inspect.Lock:
		f.Cause, what, relation = control.CauseFileLock, "for a lock on "+cmp.Or(wait.On, "a file"), "It is held by"
	case inspect.PipeRead:
		what, relation = "to read from "+pipe, "The writer is"
	case inspect.PipeWrite:
		what, relation = "to write to "+pipe+", which is full", "The reader is"
	default:
		what = "to open " + pipe
	}
	f.say("%s is waiting %s.", s.chain(process), what)

	switch {
	case wait.Kind == inspect.PipeOpen:
		f.say("Nothing has its other end open.")
		// The rest of the program may be on its way there.
		f.Stalled = !slices.ContainsFunc(s.processes(p), func(other *inspect.Process) bool {
			return other != process && s.outlookOf(other, []*inspect.Process{process}).prospect >= patient
		})
	case end == nil:
		f.say("baton cannot see who is at the other end.")
		f.Stalled = wait.Kind == inspect.Lock
	default:
		f.say("%s %s, which %s.", relation, s.nameEnd(end), look.doing)
		f.Evidence = append(f.Evidence, end.Evidence())
		f.Stalled = look.prospect <= s.tolerance(p, process, end)
	}
	if f.Stalled = f.Stalled && process.Still(); end != nil && look.prospect == deadlocked {
		f.say("That is a deadlock: end one of the two.")
	}
	f.offerPane(p)
	if end != nil && !end.Baton && s.owner(end) != nil {
		f.offerSignal(endKind(end), end)
	} else if end != nil && !end.Baton {
		f.Remedies = append(f.Remedies, fmt.Sprintf("Finish or end %s (pid %d) yourself: baton signals only the sandbox's processes", end.Label(), end.PID))
	}
	f.offerEnds(p, process)
	return f
}

// ordinaryPipe reports whether a wait is how things should be: a pager's input, a parent
// that collects a child's output, or a helper that awaits its orders.
func ordinaryPipe(process, end *inspect.Process, look outlook) bool {
	related := end.Under(process) || process.Under(end)
	return end.Pager() || (related && (look.prospect != deadlocked || onlyListens(process)))
}

// onlyListens reports whether a read may be one thread's standing job, while the others go on.
func onlyListens(process *inspect.Process) bool {
	return process.Threads > 1 && process.Wait.Kind == inspect.PipeRead
}

// tolerance is the best prospect at which a waiter still counts as stalled. A quiet
// stage of a program's own pipeline gets more credit than a stranger with a lock.
func (s *scene) tolerance(p *suspect, process, end *inspect.Process) prospect {
	switch own := s.owner(end) == s.owner(process); {
	case process.Wait.Kind == inspect.PipeRead && (own || p.turn == nil):
		return needsHelp
	case own || process.Wait.Kind == inspect.PipeRead:
		return dormant
	}
	return unclear
}

// bestEnd returns the other end that is likeliest to move. path is the waiters that led here.
func (s *scene) bestEnd(process *inspect.Process, path []*inspect.Process) (best *inspect.Process, look outlook) {
	// Children inherit descriptors, so the topmost with one stands for its family.
	ends := process.Wait.Ends
	for _, end := range ends {
		if slices.ContainsFunc(ends, func(other *inspect.Process) bool { return end.Under(other) && !process.Under(other) }) {
			continue
		}
		if next := s.outlookOf(end, path); best == nil || next.prospect > look.prospect {
			best, look = end, next
		}
	}
	return best, look
}

// outlookOf follows a process's waits, through its children and its own other ends.
func (s *scene) outlookOf(process *inspect.Process, path []*inspect.Process) outlook {
	const farthest = 6
	wait := process.Wait
	switch {
	case process == path[0]:
		return outlook{deadlocked, "waits for " + path[0].Label() + " in turn"}
	case slices.Contains(path, process):
		return outlook{needsHelp, "is stuck itself"}
	case len(path) > farthest:
		return outlook{patient, "waits for others"}
	case s.awaitsTurn(process):
		if owner := s.owner(path[0]); owner != nil && owner.turn != nil {
			return outlook{deadlocked, "waits for the turn that " + owner.agent() + " holds"}
		}
		return outlook{patient, "waits for the turn"}
	case wait.Kind == inspect.Stopped:
		return outlook{needsHelp, "is stopped"}
	case wait.Busy() && !process.Baton:
		return outlook{advancing, "is working"}
	case wait.Kind == inspect.Sleep && process.Dormant():
		return outlook{dormant, "is in a long sleep"}
	case wait.Kind == inspect.Sleep:
		return outlook{patient, "is sleeping"}
	case wait.Kind == inspect.Network:
		return outlook{patient, "waits for the network"}
	case wait.Kind == inspect.ReadsTerminal && process.Leaf(), wait.OnTerminal() && process.ShowsFile():
		return outlook{needsHelp, "waits for a key"}
	}
	path = append(slices.Clone(path), process)
	if end, look := s.bestEnd(process, path); end != nil && !onlyListens(process) {
		return look
	}
	return s.outlookOfChildren(process, path)
}

func (s *scene) outlookOfChildren(process *inspect.Process, path []*inspect.Process) outlook {
	// Only a parent that waits for its child is held up by it. One with threads may
	// wait in one, and serve the child's pipe from another.
	heldUp := process.Wait.Kind == inspect.Child && (process.Threads == 1 || path[0].Wait.Kind == inspect.Lock)
	var looks []outlook
	for _, child := range process.Children {
		if heldUp || !slices.Contains(path, child) {
			looks = append(looks, s.outlookOf(child, path))
		}
	}
	if len(looks) == 0 {
		return outlook{unclear, "is doing nothing that baton can see"}
	}
	return slices.MaxFunc(looks, func(a, b outlook) int { return cmp.Compare(a.prospect, b.prospect) })
}

// awaitsTurn reports whether a process is in line: a client or keeper with a command,
// an agent whose start hook waits, or the operator's `baton take`.
func (s *scene) awaitsTurn(process *inspect.Process) bool {
	return slices.ContainsFunc(s.queue, func(turn *sceneTurn) bool {
		if turn.Agent == control.Operator {
			return process.Baton && slices.Contains(process.Args, "take") && slices.Contains(process.Args, s.sandbox)
		}
		for _, p := range s.suspects {
			if p.Keeper != turn.Keeper {
				continue
			}
			if turn.Kind == ledger.TurnPrompt {
				return s.owner(process) == p && (process.Baton || p.isAgent(process))
			}
			return process.PID == p.KeeperPID
		}
		return false
	})
}

func (s *scene) nameEnd(end *inspect.Process) string {
	if end.Baton {
		for _, below := range end.Family() {
			if p := s.owner(below); p != nil {
				return fmt.Sprintf("a command of %s's (pid %d)", p.agent(), end.PID)
			}
		}
	}
	if s.owner(end) == nil {
		return fmt.Sprintf("%s (pid %d), outside the sandbox", end.Label(), end.PID)
	}
	return fmt.Sprintf("%s (pid %d)", s.chain(end), end.PID)
}
