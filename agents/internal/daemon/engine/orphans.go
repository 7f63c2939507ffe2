package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// orphanPatience is how long an orphan's keeper gets to answer and to close its gate.
const orphanPatience = 5 * time.Second

// An orphan is a program that runs on although no sandbox follows it: the ledger that knew it is lost,
// or its sandbox could not be restored.
type orphan struct {
	ledger.Program
	sandbox string
	// lost means that the ledger does not know it, so all of this was read from its processes.
	lost bool
	// pid is its program's, and dir the workspace as that program names it.
	pid int
	dir string
	// canWrite says why it could not be kept from writing, if it could not.
	canWrite string
}

func (o *orphan) isAgent() bool { return o.Agent != "" || o.Gated }

// orphans returns those that match and are still running.
func (e *Engine) orphans(match func(*orphan) bool) []*orphan {
	all := slices.Clone(e.lost)
	for _, s := range e.all() {
		if unrestored := s.Unrestored(); unrestored != nil {
			for _, p := range unrestored.Programs {
				all = append(all, &orphan{Program: p, sandbox: s.Name})
			}
		}
	}
	return slices.DeleteFunc(all, func(o *orphan) bool {
		return !match(o) || e.shared.Follows(o.Program) || !keeper.Lives(keeper.Socket(e.paths, o.Keeper), o.KeeperPID)
	})
}

// endOrphans ends those that match, and waits for them.
func (e *Engine) endOrphans(match func(*orphan) bool) error {
	var ending errgroup.Group
	for _, o := range e.orphans(match) {
		ending.Go(func() error {
			if !keeper.Terminate(keeper.Socket(e.paths, o.Keeper), o.KeeperPID, launch.EndTimeout) {
				return launch.ErrWontDie
			}
			return nil
		})
	}
	return ending.Wait()
}

// giveBack gives a new sandbox the panes that ran under its name and on its folder when the ledger was lost.
func (e *Engine) giveBack(ctx context.Context, s *supervised.Sandbox) {
	stored := s.Stored()
	for _, o := range e.orphans(func(o *orphan) bool { return o.lost && o.belongsTo(stored) }) {
		s.Panes.Reclaim(ctx, supervised.LostPane{Program: o.Program, Args: proc.Args(o.pid), AsTurn: o.asTurn()})
	}
}

// belongsTo reports whether a new sandbox can take the orphan as a pane: it has the name, the folder and the isolation that this ran with.
func (o *orphan) belongsTo(stored ledger.Sandbox) bool {
	// A turn's command with no gate would go on writing without its turn.
	if o.sandbox != stored.Name || phrase.CheckName("a pane", o.Pane) != nil || (o.asTurn() && !o.Gated) {
		return false
	}
	if !stored.Can().Guests {
		return !stored.Can().Isolated && o.dir == stored.Root
	}
	ours, _ := os.Stat(stored.Root)
	theirs, _ := os.Stat(fmt.Sprintf("/proc/%d/root/%s", o.pid, o.dir))
	return o.dir != stored.Root && os.SameFile(ours, theirs)
}

// asTurn reports whether the program was a turn's command: an agent's, but not in the pane that has the agent's name.
func (o *orphan) asTurn() bool { return o.Agent != "" && o.Pane != o.Agent }

// holdLostPrograms finds the live keepers that are not among known. Since nothing says which
// of them held a turn, it keeps them all from writing. It ends none.
func holdLostPrograms(paths config.Paths, known map[string]bool) (lost []*orphan, _ error) {
	for _, socket := range keeper.Sockets(paths) {
		if known[socket] {
			continue
		}
		o, err := holdLostProgram(socket)
		if err != nil {
			return nil, fmt.Errorf("a program that the ledger does not know may still be writing, and its keeper does not answer: "+
				"continue or end the process whose command line has %s: %w", socket, err)
		}
		if o != nil {
			lost = append(lost, o)
		}
	}
	return lost, nil
}

// holdLostProgram returns nil if nothing runs under the keeper.
func holdLostProgram(socket string) (*orphan, error) {
	found, err := keeper.FindOrphan(socket, orphanPatience)
	if keeperHasGone(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer found.Close()
	if found.Status.PID == 0 && !found.OnPTY { // Its client may be about to ask for a turn.
		return nil, nil
	}
	o := newOrphan(found)
	if found.Status.PID != 0 {
		err = o.keepFromWriting(found)
	}
	found.Dismiss()
	if keeperHasGone(err) || found.Status.PID == 0 {
		return nil, nil
	}
	return o, err
}

func keeperHasGone(err error) bool {
	return slices.ContainsFunc([]error{io.EOF, fs.ErrNotExist, syscall.ECONNREFUSED, syscall.ECONNRESET}, func(gone error) bool {
		return errors.Is(err, gone)
	})
}

// newOrphan describes a keeper's program from the variables that baton gives every program.
func newOrphan(found *keeper.Orphan) *orphan {
	pid := found.Status.PID
	if len(found.Status.Survivors) > 0 {
		pid = found.Status.Survivors[0]
	}
	env := map[string]string{}
	for _, entry := range proc.Environ(pid) {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	o := &orphan{sandbox: env[launch.EnvSandbox], lost: true, pid: pid, dir: env["PWD"], Program: ledger.Program{
		Keeper: found.ID, KeeperPID: found.PID, Agent: env[launch.EnvAgent], Command: phrase.Command(proc.Args(pid)...), Gated: found.Gated,
	}}
	if found.OnPTY && !found.Status.Done {
		o.Pane = env[launch.EnvPane]
	}
	return o
}

// keepFromWriting closes the gate. An agent that has none, or whose gate is stuck, is paused.
func (o *orphan) keepFromWriting(found *keeper.Orphan) error {
	if !o.Gated && slices.Contains(proc.Args(o.pid), wire.RelayArg) {
		o.Command, o.canWrite = "a command", "it runs in a container, so stop that container"
		return nil
	}
	if o.Gated {
		if err := found.CloseGate(); err != nil || found.Status.Gate == keeper.GateClosed {
			return err
		}
	}
	if o.isAgent() {
		return found.Pause()
	}
	return nil
}

// describeLost says what has become of programs that the ledger does not know, if there are any.
func describeLost(orphans []*orphan) (sentences []string) {
	bySandbox := map[string][]*orphan{}
	for _, o := range orphans {
		if o.canWrite != "" {
			sentences = append(sentences,
				fmt.Sprintf("%s (pid %d), which baton no longer knows, may still write: %s.", o.Command, o.pid, o.canWrite))
		} else {
			bySandbox[o.sandbox] = append(bySandbox[o.sandbox], o)
		}
	}
	for _, sandbox := range slices.Sorted(maps.Keys(bySandbox)) {
		var names []string
		for _, o := range bySandbox[sandbox] {
			names = append(names, fmt.Sprintf("%s (pid %d)", cmp.Or(o.Pane, o.Command), o.pid))
		}
		remedy := "`baton server stop` ends them"
		if first := bySandbox[sandbox][0]; sandbox != "" && filepath.IsAbs(first.dir) {
			remedy = fmt.Sprintf("`baton new %s` on the same folder brings the panes back, and %s", sandbox, remedy)
		}
		sentences = append(sentences,
			fmt.Sprintf("Still running outside any sandbox, with no agent able to write: %s; %s.", phrase.List(names), remedy))
	}
	return sentences
}
