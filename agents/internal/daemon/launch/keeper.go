package launch

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/config"
)

// EndTimeout bounds the wait for processes that have been killed. One that is
// still there is stuck in the kernel, or belongs to another user.
const EndTimeout = 10 * time.Second

// ErrWontDie is the error of such a wait.
var ErrWontDie = fmt.Errorf("some processes are still there %v after being killed: end them by hand, as their owner", EndTimeout)

// Keepers starts and finds keepers. Tests put fakes in the place of processes.
type Keepers interface {
	// Probe returns why no keeper can have a gate here, if none can.
	Probe() error
	// Launch starts a keeper as a child of this process.
	Launch(keeper.Options) (Keeper, error)
	// Dial connects to one that a client has just started.
	Dial(id string, pid int) (Keeper, error)
	// Reach connects to one of an earlier supervisor's. If that is dead, it kills what it left, and returns [keeper.ErrDead].
	Reach(id string, pid int) (Keeper, error)
}

// A Keeper is the supervisor's link to one. Its orders are those of [keeper.Link]: they never wait, and their effect
// arrives as a status.
type Keeper interface {
	ID() string
	PID() int

	Prepare(keeper.Spec)
	Start()
	End(cause keeper.Cause, detail string)
	Pause()
	Resume()
	SetGate(open bool, order int64)
	Evict(pids []int)
	Remember(note string)
	Dismiss()
	// Wake continues the keeper itself, which somebody may have stopped.
	Wake()
	// RemakeSocket has it listen anew, if its socket has been deleted.
	RemakeSocket()

	// Follow passes on its reports, and returns once it has exited and has left nothing on this host that could write.
	Follow(gated bool, to Follower)
	// Close drops the link.
	Close()
}

// A Follower hears what a keeper reports.
type Follower interface {
	// Heard gets each status. A pane's terminal comes with the first, and is the follower's to close.
	Heard(status keeper.Status, terminal *os.File)
	// LostTouch means that the link has failed while the keeper lives on.
	LostTouch(cause error)
}

// processes are the real keepers.
type processes struct {
	executable string
	paths      config.Paths
}

func (ps processes) Probe() error { return keeper.Probe(ps.executable, ps.paths) }

func (ps processes) Launch(opts keeper.Options) (Keeper, error) {
	child, err := keeper.Launch(ps.executable, ps.paths, opts)
	if err != nil {
		return nil, err
	}
	return &process{Link: child.Link, id: child.ID, pid: child.PID(), socket: keeper.Socket(ps.paths, child.ID), reap: child.Reap}, nil
}

func (ps processes) Dial(id string, pid int) (Keeper, error) {
	socket := keeper.Socket(ps.paths, id)
	link, err := keeper.Dial(socket)
	if err != nil {
		return nil, fmt.Errorf("reach the command's keeper: %w", err)
	}
	return &process{Link: link, id: id, pid: pid, socket: socket}, nil
}

func (ps processes) Reach(id string, pid int) (Keeper, error) {
	socket := keeper.Socket(ps.paths, id)
	link, err := keeper.Reach(socket, pid)
	if errors.Is(err, keeper.ErrDead) {
		keeper.Bury(socket, 0, nil)
	}
	if err != nil {
		return nil, err
	}
	return &process{Link: link, id: id, pid: pid, socket: socket}, nil
}

// A process is one real keeper.
type process struct {
	*keeper.Link
	id, socket string
	pid        int
	reap       func() // nil unless it is this process's child
}

func (p *process) ID() string { return p.id }
func (p *process) PID() int   { return p.pid }
func (p *process) Wake()      { proc.Signal([]int{p.pid}, syscall.SIGCONT) }

func (p *process) RemakeSocket() {
	if _, err := os.Lstat(p.socket); err != nil {
		keeper.AskToListen(p.pid)
	}
}

func (p *process) Close() {
	p.Link.Close()
	if p.reap != nil {
		go p.reap()
	}
}

func (p *process) Follow(gated bool, to Follower) {
	terminal, err := p.Greeting()
	if errors.Is(err, keeper.ErrNoTerminal) {
		terminal, err = keeper.AwaitTerminal(p.socket), nil
	}
	var last keeper.Status
	var namespace *os.File
	for err == nil {
		var status keeper.Status
		if status, err = p.Next(); err != nil {
			break
		}
		if gated && last.PID == 0 && status.PID != 0 {
			namespace = proc.OpenMountNamespace(p.pid)
		}
		to.Heard(status, terminal)
		last, terminal = status, nil
	}
	terminal.Close()
	defer namespace.Close()

	// A link nearly always fails with its keeper's exit. If not, the program runs on and keeps
	// its turn, since nothing says that it has stopped writing.
	if keeper.Lives(p.socket, p.pid) {
		to.LostTouch(err)
		for keeper.Lives(p.socket, p.pid) {
			time.Sleep(time.Second)
		}
	}
	// A keeper that has finished removes its socket. One that died cannot vouch for its processes.
	_, socketErr := os.Lstat(p.socket)
	mayWrite := !last.Done || (len(last.Survivors) > 0 && last.Gate != keeper.GateClosed)
	if socketErr == nil || mayWrite {
		if last.Done {
			last.PID = 0 // That pid may be another process's by now.
		}
		keeper.Bury(p.socket, last.PID, namespace)
	}
}
