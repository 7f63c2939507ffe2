package stall

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// ErrTurnOver refuses a fix for a turn that has ended since the diagnosis.
var ErrTurnOver = wire.Refused.With("that turn is over already")

// termGrace lets a process clean up before it is killed.
const termGrace = time.Second

// Signal carries out a fix that interrupts, continues or ends one of the sandbox's processes, and says what it did.
// It first calls before with the keeper of the program that the process belongs to.
func Signal(facts Facts, fix control.Fix, before func(keeper string)) (did string, err error) {
	ancestors := proc.Ancestors(fix.PID)
	isKeeper := func(pid int) bool {
		return slices.ContainsFunc(facts.Programs, func(p *Program) bool { return p.KeeperPID == pid && !p.Bare })
	}
	var owner *Program
	for _, p := range facts.Programs {
		if slices.Contains(ancestors, p.KeeperPID) || (p.Bare && p.PID == fix.PID) {
			owner = p
		}
	}
	switch paused := owner != nil && owner.Paused; {
	case fix.Kind == control.FixContinue && isKeeper(fix.PID) && !paused:
		proc.Signal([]int{fix.PID}, syscall.SIGCONT)
		return fmt.Sprintf("continued the keeper with pid %d", fix.PID), nil
	case owner == nil || isKeeper(fix.PID) || (fix.Started != 0 && fix.Started != proc.Started(fix.PID)):
		return "", wire.NotFound.Withf("%s has no process %d: it may have ended; see `baton ps %[1]s`", facts.Sandbox, fix.PID)
	case paused && (fix.Kind == control.FixContinue || fix.Kind == control.FixInterrupt):
		return "", wire.Refused.Withf("process %d is paused while you have its turn: run `baton release %s`", fix.PID, facts.Sandbox)
	}
	before(owner.Keeper)

	// A keeper in the tree ends by itself once its command has.
	tree := slices.DeleteFunc(append([]int{fix.PID}, proc.Descendants(fix.PID)...), isKeeper)
	whose := fmt.Sprintf("process %d of %s", fix.PID, owner.agent())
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
	}
	return "", wire.Invalid.Withf("there is no remedy %.60q", fix.Kind)
}

// terminate returns once the processes have gone. They are not the supervisor's children, so it has to poll.
func terminate(pids []int) error {
	started := map[int]uint64{}
	for _, pid := range pids {
		started[pid] = proc.Started(pid)
	}
	proc.Signal(pids, syscall.SIGTERM, syscall.SIGCONT)
	for began := time.Now(); time.Since(began) < launch.EndTimeout; time.Sleep(10 * time.Millisecond) {
		pids = slices.DeleteFunc(pids, func(pid int) bool { return !proc.Alive(pid) || proc.Started(pid) != started[pid] })
		if len(pids) == 0 {
			return nil
		}
		if time.Since(began) >= termGrace {
			proc.Signal(pids, syscall.SIGKILL)
		}
	}
	return launch.ErrWontDie
}
