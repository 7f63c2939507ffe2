package keeper

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/sandbox/mountns"
)

const (
	// gatedSuffix follows the mode of a keeper that has a namespace of its own.
	gatedSuffix = "+gate"
	// stuckAfter lets a write that is under way finish, before anybody is told.
	stuckAfter = 200 * time.Millisecond
	// The kernel does not say when a file is closed, so closing is tried again.
	firstRetry, lastRetry = 5 * time.Millisecond, 250 * time.Millisecond
)

// gatekeeping is the state of the keeper's gate.
type gatekeeping struct {
	*gate.Gate
	allowed, wantOpen bool
	// closingSince is zero unless the gate is to close, for order, and has not.
	closingSince time.Time
	order        int64
	retry        *time.Timer
}

// Probe reports why no keeper can have a gate here, by trying one on the sockets' folder.
func Probe(executable string, paths Paths) error {
	var reason bytes.Buffer
	cmd, err := mountns.Start(func() *exec.Cmd {
		return &exec.Cmd{
			Path: executable, Args: []string{"baton", Arg, modeProbe, paths.SocketDir()},
			Env: []string{}, Dir: "/", Stdout: &reason, SysProcAttr: &syscall.SysProcAttr{},
		}
	})
	if err == nil {
		err = cmd.Wait()
	}
	if reason.Len() > 0 {
		err = errors.New(reason.String())
	}
	if err != nil {
		return fmt.Errorf("%w; %s", err, gate.Remedy())
	}
	return nil
}

func probe(dir string) error {
	_, err := gate.Mount(dir, "")
	if err == nil {
		err = mountns.WithoutPower(func() error { return nil }, false)
	}
	if err == nil && !errors.Is(unix.Access(dir, unix.W_OK), unix.EROFS) {
		err = errors.New("a read-only mount has no effect here")
	}
	if err != nil {
		fmt.Print(err)
	}
	return err
}

// mountCopies mounts the copies of Spec.AsOwn, which are ssh's settings. It ignores a failure:
// most programs never run ssh, and ssh itself names a file that it refuses.
func (k *keeper) mountCopies() {
	if k.gate.allowed {
		_ = mountns.ShowAsOwn(k.spec.AsOwn)
	}
}

// mountGate mounts the gate. The sockets' folder stays writable, so that a keeper can still be started from behind it.
func (k *keeper) mountGate() {
	if k.spec.Gate == "" {
		return
	}
	err := errors.New("the gate was switched on meanwhile: run it again")
	if k.gate.allowed && k.spec.Contained {
		return
	}
	if k.gate.allowed {
		k.gate.Gate, err = gate.Mount(k.spec.Gate, filepath.Dir(k.socket))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the folder %s is gone", k.spec.Gate)
	}
	if err != nil {
		k.status.ExitCode = exitNotRun
		k.end(CauseNoStart, err.Error())
	}
}

func (k *keeper) setGate(open bool, order int64) {
	k.gate.order, k.gate.wantOpen, k.gate.closingSince = order, open, time.Time{}
	k.status.Yielded, k.status.YieldedWith = false, nil
	switch {
	case k.draft != nil && open:
		k.refreshDraft()
	case k.gate.Gate == nil:
		k.reportGate(GateClosed, nil)
	case open:
		if err := k.gate.Open(k.processes); err != nil {
			k.end(CauseNoStart, "its gate would not open: "+err.Error())
		}
		k.reportGate(GateOpen, nil)
	default:
		k.gate.closingSince = time.Now()
		k.tryClosing()
	}
}

// processes returns the program's processes. It skips the search when there can be none, which keeps a hand-over quick.
func (k *keeper) processes() []int {
	if !k.tree.populated {
		return nil
	}
	return k.inner()
}

func (k *keeper) yield(outcome string, report []byte) {
	k.setGate(false, k.gate.order)
	k.status.Yielded, k.status.YieldedAs, k.status.YieldedWith = true, outcome, report
	k.announce()
}

func (k *keeper) tryClosing() {
	if k.gate.retry != nil {
		k.gate.retry.Stop()
	}
	if k.gate.closingSince.IsZero() {
		return
	}
	writers, err := k.gate.Close(k.processes)
	if err == nil || !k.tree.populated {
		k.gate.closingSince = time.Time{}
		k.reportGate(GateClosed, nil)
		return
	}
	waited := time.Since(k.gate.closingSince)
	news := k.status.Gate != GateStuck || k.status.GateOrder != k.gate.order || !slices.Equal(writers, k.status.Writers)
	if news && (waited >= stuckAfter || slices.ContainsFunc(writers, func(w gate.Writer) bool { return w.Path == "" })) {
		k.reportGate(GateStuck, writers)
	}
	k.gate.retry = k.after(min(max(waited/4, firstRetry), lastRetry), k.tryClosing)
}

func (k *keeper) reportGate(state GateState, writers []gate.Writer) {
	k.status.Gate, k.status.GateOrder, k.status.Writers = state, k.gate.order, writers
	if k.gate.Gate != nil {
		k.status.GateGap = k.gate.Gap(k.processes)
	}
	k.announce()
}

// evict ends some of the processes. It looks at the tree anew for each signal, so that it never signals a reused pid.
func (k *keeper) evict(pids []int) {
	remaining := func() []int {
		return slices.DeleteFunc(descendants(), func(pid int) bool { return !slices.Contains(pids, pid) })
	}
	proc.Signal(remaining(), syscall.SIGTERM, syscall.SIGCONT)
	k.after(grace, func() { proc.Signal(remaining(), syscall.SIGKILL) })
}
