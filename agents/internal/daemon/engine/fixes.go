package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// termGrace lets a process clean up before it is killed.
const termGrace = time.Second

// Fix carries out a remedy, and logs it.
func (e *Engine) Fix(ctx context.Context, name string, fix control.Fix, env []string) (err error) {
	b, err := e.find(name)
	if err != nil {
		return err
	}
	var did string
	switch fix.Kind {
	case control.FixOpen:
		_, err = e.findPane(name, fix.Pane)
		did = "went to pane " + fix.Pane
	case control.FixRestart:
		_, err = e.RestartPane(ctx, name, fix.Pane, env)
		did = "restarted pane " + fix.Pane
	case control.FixRelease:
		var turn *control.Turn
		if turn, err = e.Release(ctx, Caller{}, name, control.ReleaseOptions{Number: fix.Turn, Force: true}); turn != nil {
			did = fmt.Sprintf("released turn %d of %s", turn.Number, turn.Holder)
		} else if err == nil {
			err = errTurnOver
		}
	case control.FixTakeOver:
		if view := e.view(ctx, b); view.Turn == nil || (fix.Turn != 0 && view.Turn.Number != fix.Turn) {
			return errTurnOver
		}
		err = e.Take(ctx, name, control.TakeOptions{Now: true}, nil)
		did = "took the turn over"
	default:
		did, err = e.signalProcess(b, fix)
	}
	if err == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.logLocked(b, control.EventFix, "", did)
	}
	return err
}

var errTurnOver = wire.Refused.With("that turn is over already")

func (e *Engine) signalProcess(b *box, fix control.Fix) (did string, _ error) {
	ancestors := proc.Ancestors(fix.PID)
	e.mu.Lock()
	var owner *program
	var keepers []int
	for _, p := range b.programs {
		if keepers = append(keepers, p.KeeperPID); slices.Contains(ancestors, p.KeeperPID) {
			owner = p
		}
	}
	paused := owner != nil && owner.status.Paused
	e.mu.Unlock()
	if fix.Kind == control.FixContinue && slices.Contains(keepers, fix.PID) && !paused {
		proc.Signal([]int{fix.PID}, syscall.SIGCONT)
		return fmt.Sprintf("continued the keeper with pid %d", fix.PID), nil
	}
	if owner == nil || slices.Contains(keepers, fix.PID) || (fix.Started != 0 && fix.Started != proc.Started(fix.PID)) {
		return "", wire.NotFound.With(fmt.Sprintf("%s has no process %d: it may have ended; see `baton ps %[1]s`", b.Name, fix.PID))
	}
	if paused && (fix.Kind == control.FixContinue || fix.Kind == control.FixInterrupt) {
		return "", wire.Refused.With(fmt.Sprintf("process %d is paused while you have its turn: run `baton release %s`", fix.PID, b.Name))
	}

	e.noteKill(owner, fix)

	// A keeper in the tree ends by itself once its command has.
	tree := slices.DeleteFunc(append([]int{fix.PID}, proc.Descendants(fix.PID)...), func(pid int) bool { return slices.Contains(keepers, pid) })
	whose := fmt.Sprintf("process %d of %s", fix.PID, cmp.Or(owner.Agent, control.Operator))
	switch fix.Kind {
	case control.FixInterrupt:
		proc.Signal(tree, syscall.SIGINT, syscall.SIGCONT)
		return "interrupted " + whose, nil
	case control.FixContinue:
		slices.Reverse(tree)
		proc.Signal(tree, syscall.SIGCONT)
		return "continued " + whose, nil
	case control.FixEnd:
		return "ended " + whose, terminate(tree[:1])
	case control.FixEndTree:
		return fmt.Sprintf("ended %s, and the %d that it started", whose, len(tree)-1), terminate(tree)
	default:
		return "", wire.Invalid.With(fmt.Sprintf("there is no remedy %.60q", fix.Kind))
	}
}

// terminate returns once the processes have gone. They are not this one's children,
// so it has to look.
func terminate(pids []int) error {
	started := map[int]uint64{}
	for _, pid := range pids {
		started[pid] = proc.Started(pid)
	}
	proc.Signal(pids, syscall.SIGTERM, syscall.SIGCONT)
	for began := time.Now(); time.Since(began) < endTimeout; time.Sleep(10 * time.Millisecond) {
		if pids = slices.DeleteFunc(pids, func(pid int) bool { return !proc.Alive(pid) || proc.Started(pid) != started[pid] }); len(pids) == 0 {
			return nil
		}
		if time.Since(began) >= termGrace {
			proc.Signal(pids, syscall.SIGKILL)
		}
	}
	return errWontDie
}
