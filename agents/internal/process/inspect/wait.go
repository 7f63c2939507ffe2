package inspect

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Kind is what a process does or waits for. Of its threads' kinds, the greatest counts.
type Kind int

// The kinds.
const (
	Unknown Kind = iota
	// Events is a poll or a futex, which could be for anything.
	Events
	Child
	Sleep
	Network
	// PollsTerminal is weaker than ReadsTerminal: many programs do it while they work.
	PollsTerminal
	PipeRead
	PipeWrite
	// PipeOpen is opening a FIFO that nobody has open at the other end.
	PipeOpen
	ReadsTerminal
	Lock
	Working
	// Spinning is computing with no read, write or new memory.
	Spinning
	Stopped
)

// A Wait is what a process does, or waits for.
type Wait struct {
	Kind Kind
	// On is the file, the pipe or the address, if that is known.
	On string
	// Ends are the processes that hold the lock, or the pipe's other end.
	Ends []*Process
	// Kernel is the kernel's own words for it, such as "read in anon_pipe_read".
	Kernel string

	fd int
}

// Busy reports whether it is using the processor or the disk.
func (w Wait) Busy() bool { return w.Kind == Working || w.Kind == Spinning }

// OnPipe reports whether it waits to read, write or open a pipe.
func (w Wait) OnPipe() bool { return w.Kind == PipeRead || w.Kind == PipeWrite || w.Kind == PipeOpen }

// OnTerminal reports whether a key would wake it.
func (w Wait) OnTerminal() bool { return w.Kind == ReadsTerminal || w.Kind == PollsTerminal }

const (
	// busyShare is more of a core, in percent, than timers and spinners take.
	busyShare = 10
	// spinProof keeps a program that has only just begun from being called a loop.
	spinProof = 200 * time.Millisecond
	noFD      = -1
)

func (t *Tree) waitOf(p *Process) Wait {
	onlyComputed := p.earlier != nil && p.earlier.State == StateRunning && p.progress == p.earlier.progress && p.CPU > 0
	switch {
	case p.State == StateStopped:
		return Wait{Kind: Stopped}
	case p.State == StateRunning && onlyComputed && p.cpuTime >= spinProof:
		return Wait{Kind: Spinning}
	case p.State == StateRunning || p.State == StateDisk || p.CPU >= busyShare:
		return Wait{Kind: Working}
	}
	var wait Wait
	threads := readThreads(p.PID)
	if len(threads) > 0 && threads[0].hidden && !p.Baton {
		t.hidden++
	}
	for i, th := range threads {
		if w := t.threadWait(p, th); i == 0 || w.Kind > wait.Kind {
			wait, wait.Kernel = w, th.String()
		}
	}
	// Runtimes have threads that only keep time.
	if wait.Kind == Sleep && t.threadWait(p, threads[0]).Kind != Sleep {
		wait.Kind = Events
	}
	// One that has only just begun is a sign of life, whatever it was caught at.
	if p.earlier == nil && wait.Kind != Sleep && p.State != StateUnknown {
		return Wait{Kind: Working}
	}
	return wait
}

func (t *Tree) threadWait(p *Process, th thread) Wait {
	fd := int(int32(th.args[0]))
	switch cmp.Or(th.call, callOf(th.wchan)) {
	case callRunning:
		return Wait{Kind: Working}
	case callRead:
		return t.transferWait(p, th, PipeRead)
	case callWrite:
		return t.transferWait(p, th, PipeWrite)
	case callLock:
		if th.hidden {
			fd = noFD
		}
		return Wait{Kind: Lock, On: p.file(fd), fd: fd}
	case callOpen:
		if callOf(th.wchan) == callOpen || th.wchan == "" {
			return Wait{Kind: PipeOpen, On: th.openedPath(p.PID)}
		}
	case callChild:
		return Wait{Kind: Child}
	case callSleep:
		return Wait{Kind: Sleep}
	case callFutex:
		return Wait{Kind: Events}
	case callPoll, callSelect, callEpoll:
		return t.pollWait(p, th)
	}
	return Wait{}
}

// transferWait is for a blocked read or write. pipe is the kind if it is on one.
func (t *Tree) transferWait(p *Process, th thread, pipe Kind) Wait {
	fd := int(int32(th.args[0]))
	if th.hidden {
		fd = t.guessFD(p, th.wchan, pipe)
	}
	switch file := p.file(fd); {
	case isTerminal(file) && pipe == PipeRead:
		return Wait{Kind: ReadsTerminal, On: file}
	case p.isPipe(fd):
		return Wait{Kind: pipe, On: file, fd: fd}
	case strings.Contains(th.wchan, "pipe"):
		return Wait{Kind: pipe, fd: noFD}
	}
	if s := t.socket(p, fd); s.peer != "" {
		return Wait{Kind: Network, On: s.peer}
	}
	return Wait{}
}

// guessFD picks the likeliest descriptor where the host hides a call's arguments.
func (t *Tree) guessFD(p *Process, wchan string, pipe Kind) int {
	terminal := noFD
	for _, fd := range p.fds() {
		switch {
		case strings.Contains(wchan, "pipe"):
			if p.isPipe(fd) && p.opened(fd, pipe == PipeWrite) {
				return fd
			}
		case t.socket(p, fd).peer != "": // Terminals and TCP sleep in the same function.
			return fd
		case isTerminal(p.file(fd)) && !p.background:
			terminal = fd
		}
	}
	return terminal
}

func (t *Tree) pollWait(p *Process, th thread) Wait {
	fds, known := th.polled(p.PID)
	if !known {
		fds = p.fds()
	}
	if known && len(fds) == 0 && th.call != callEpoll {
		return Wait{Kind: Sleep}
	}
	wait := Wait{Kind: Events}
	for _, fd := range fds {
		if file := p.file(fd); isTerminal(file) && !p.background && (known || fd == 0) {
			return Wait{Kind: PollsTerminal, On: file}
		}
		if peer := t.socket(p, fd).peer; peer != "" {
			wait = Wait{Kind: Network, On: peer}
		}
	}
	return wait
}

func isTerminal(file string) bool {
	return file != "/dev/pts/ptmx" && (strings.HasPrefix(file, "/dev/pts/") || strings.HasPrefix(file, "/dev/tty"))
}

// Evidence is the bare facts about a process, on one line.
func (p *Process) Evidence() string {
	text := fmt.Sprintf("%s (pid %d): %s", p.Label(), p.PID, p.State)
	if p.Wait.Kernel != "" {
		text += ", " + p.Wait.Kernel
	}
	if p.Wait.On != "" {
		text += ", on " + p.Wait.On
	}
	if p.State == StateUnknown {
		return text
	}
	return fmt.Sprintf("%s, %.0f%% CPU", text, p.CPU)
}
