package keeper

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/mountns"
)

const (
	// grace lets a program remove its lock files before it is killed.
	grace = 500 * time.Millisecond
	// hangUp is when a pane's shell, which ignores SIGTERM, gets SIGHUP. Both at
	// once would kill a script before its trap for SIGTERM has run.
	hangUp = 100 * time.Millisecond
	// killAgain catches what was forked during a round of killing.
	killAgain = 50 * time.Millisecond
	// sameInterrupt is how far apart one Ctrl-C may reach the client and the keeper.
	sameInterrupt = 100 * time.Millisecond

	// exitNotRun is what a shell reports for a program that it could not start.
	exitNotRun = 127
)

// tree is the state of the processes under the keeper.
type tree struct {
	// child is the program, or what wraps it. wrappers are all that stand above one in bubblewrap.
	child     int
	wrappers  []int
	reporting bool
	// unexplained means that the wrapper went before the program started, and reported no reason.
	unexplained bool
	// killedBy is the signal that ended the child, if one did.
	killedBy syscall.Signal

	populated bool
	exited    bool // the child
	ending    bool

	interrupted   bool
	lastInterrupt time.Time
	frozen        []int

	timeout  *time.Timer
	deadline time.Time
	timeLeft time.Duration // while paused
}

func (k *keeper) start() {
	if k.tree.child != 0 || k.status.Done {
		return
	}
	pid, err := k.spawn()
	if err != nil {
		k.status.ExitCode = exitNotRun
		k.end(CauseNoStart, err.Error())
		return
	}
	k.tree.child, k.tree.populated = pid, true
	if !k.tree.reporting {
		k.status.PID = pid
	}
	k.armTimeout(k.spec.Timeout)
	k.letGoOfStreams()
	k.announce()
}

func (k *keeper) spawn() (pid int, err error) {
	if k.spec == nil {
		return 0, errors.New("the supervisor died before it passed the command on: run it again")
	}
	env := slices.DeleteFunc(k.spec.Env, func(entry string) bool { return strings.HasPrefix(entry, marker+"=") })
	command := sandbox.HostCommand{Args: k.spec.Args, Env: append(env, marker+"="+k.socket), Dir: k.spec.Dir}
	if _, err := os.Stat(command.Dir); err != nil {
		return 0, fmt.Errorf("the folder %s is gone", command.Dir)
	}
	path, err := command.LookPath()
	if err != nil {
		return 0, err
	}
	attr := &syscall.ProcAttr{Dir: command.Dir, Env: command.Env, Files: []uintptr{0, 1, 2}}
	if k.slave != nil || k.spec.OwnUmask {
		syscall.Umask(k.spec.Umask)
	}
	if k.slave != nil {
		// The supervisor may have sized it already, for a viewer.
		if size, err := pty.GetsizeFull(k.slave); err == nil && size.Cols == 0 {
			_ = pty.Setsize(k.slave, &pty.Winsize{Cols: uint16(k.spec.Cols), Rows: uint16(k.spec.Rows)})
		}
		fd := k.slave.Fd()
		useUTF8(int(fd))
		attr.Files, attr.Sys = []uintptr{fd, fd, fd}, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	}
	if k.spec.Contained && !k.spec.Relayed { // It takes the terminal itself, and must not hear Ctrl-C.
		attr.Sys = &syscall.SysProcAttr{Setsid: true}
	}
	if k.spec.Contained || k.spec.Relayed {
		report, err := k.hearWrapper()
		if err != nil {
			return 0, err
		}
		defer report.Close()
		attr.Files = append(attr.Files, report.Fd())
	}
	fork := func() (err error) {
		pid, err = syscall.ForkExec(path, command.Args, attr)
		return err
	}
	if k.gate.allowed {
		err = mountns.WithoutPower(fork, k.spec.Contained)
	} else {
		err = fork()
	}
	if errors.Is(err, syscall.ENOEXEC) || errors.Is(err, syscall.ENOENT) {
		return 0, fmt.Errorf("program %q: %w: check its #! line", command.Args[0], err)
	}
	if err != nil {
		return 0, fmt.Errorf("program %q: %w", command.Args[0], err)
	}
	return pid, nil
}

// useUTF8 makes backspace in line mode erase a character and not a byte.
func useUTF8(terminal int) {
	if settings, err := unix.IoctlGetTermios(terminal, proc.GetTermios); err == nil {
		settings.Iflag |= unix.IUTF8
		_ = unix.IoctlSetTermios(terminal, proc.SetTermios, settings)
	}
}

// letGoOfStreams lets readers see the end of the output when the program closes it.
func (k *keeper) letGoOfStreams() {
	k.slave.Close()
	if null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0); err == nil {
		for fd := range 3 {
			_ = unix.Dup2(int(null.Fd()), fd)
		}
		null.Close()
	}
}

func (k *keeper) armTimeout(left time.Duration) {
	if left > 0 {
		k.tree.deadline = time.Now().Add(left)
		k.tree.timeout = k.after(left, func() {
			if !k.status.Done {
				k.end(CauseTimeout, fmt.Sprintf("it ran for longer than %v", k.spec.Timeout))
			}
		})
	}
}

func (k *keeper) end(cause Cause, detail string) {
	if k.status.Cause == "" && !k.status.Done {
		k.status.Cause, k.status.Detail = cause, detail
	}
	if k.tree.child == 0 && !k.status.Done {
		k.status.Done = true
		k.letGoOfStreams()
		k.announce()
	}
	if k.tree.populated && !k.tree.ending {
		k.tree.ending = true
		proc.Signal(k.inner(), syscall.SIGTERM)
		proc.Signal(descendants(), syscall.SIGCONT)
		if k.master != nil {
			k.after(hangUp, func() { proc.Signal(k.inner(), syscall.SIGHUP) })
		}
		k.after(grace, k.kill)
	}
}

func (k *keeper) kill() {
	if k.tree.populated {
		proc.Signal(descendants(), syscall.SIGKILL)
		k.after(killAgain, k.kill)
	}
}

func (k *keeper) reap() {
	for {
		var wait syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &wait, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			k.tree.populated = err == nil
			break
		}
		if pid == k.tree.child && !k.tree.exited {
			k.tree.exited, k.status.ExitCode = true, wait.ExitStatus()
			if wait.Signaled() {
				k.tree.killedBy, k.status.ExitCode = wait.Signal(), 128+int(wait.Signal())
			}
		}
	}
	if k.status.Gate == GateStuck {
		k.tryClosing()
	}
	if !k.tree.exited || k.tree.reporting || k.status.Done {
		return
	}
	if k.status.ExitCode == 128+int(syscall.SIGINT) || (k.tree.interrupted && k.status.ExitCode != 0) {
		// A script's background jobs ignore Ctrl-C, and would write on without the turn.
		k.end(CauseInterrupted, "it was interrupted")
	}
	if k.tree.populated {
		if k.tree.ending || k.spec.Contained { // The kernel is emptying its sandbox.
			return
		}
		k.status.Survivors = descendants()
	}
	if k.tree.unexplained && k.tree.killedBy != 0 {
		k.status.Detail = fmt.Sprintf("it was ended by %s before it could start in the sandbox: run it again", unix.SignalName(k.tree.killedBy))
	}
	k.status.Done, k.status.GotInterrupt = true, k.tree.interrupted
	k.announce()
}

func (k *keeper) sawInterrupt() {
	k.tree.interrupted, k.tree.lastInterrupt = true, time.Now()
	if k.status.PID == 0 || k.status.Paused {
		k.end(CauseInterrupted, "it was interrupted")
	}
}

// forwardInterrupt delivers the client's SIGINT, unless it went to the whole
// process group, as Ctrl-C does: a second one makes many programs quit uncleanly.
func (k *keeper) forwardInterrupt() {
	asked, last := time.Now(), k.tree.lastInterrupt
	k.sawInterrupt()
	k.tree.lastInterrupt = last
	if k.spec != nil && k.spec.Contained { // In a session of its own, it has had none.
		proc.Signal(k.inner(), syscall.SIGINT)
		return
	}
	k.after(sameInterrupt, func() {
		if !k.status.Done && k.tree.lastInterrupt.Before(asked.Add(-sameInterrupt)) {
			proc.Signal(descendants(), syscall.SIGINT)
		}
	})
}

func (k *keeper) pause() {
	if !k.status.Paused && !k.tree.ending {
		k.tree.frozen = proc.Freeze(descendants)
		if k.tree.timeout != nil && k.tree.timeout.Stop() {
			k.tree.timeLeft = max(time.Until(k.tree.deadline), 1)
		}
	}
	k.status.Paused = true
	k.announce()
}

// resume wakes children before their parents, so that no shell sees its job stopped.
func (k *keeper) resume() {
	slices.Reverse(k.tree.frozen)
	proc.Signal(k.tree.frozen, syscall.SIGCONT)
	k.armTimeout(k.tree.timeLeft)
	k.tree.frozen, k.tree.timeLeft, k.status.Paused = nil, 0, false
	k.announce()
}

func descendants() []int { return proc.Descendants(os.Getpid()) }
