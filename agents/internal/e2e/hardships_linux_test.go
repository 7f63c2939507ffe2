package e2e

import (
	"os"
	"syscall"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// A hardship is a fault of an ordeal that lasts: begin brings it about, and returns what ends it.
type hardship struct {
	name         string
	begin        func(*ordeal, []errand) (relief func())
	losesHistory bool
}

var hardships = []hardship{
	{name: "full disk", begin: func(o *ordeal, _ []errand) func() { return o.disks.fill(o.paths.StateDir, o.random.Uint64N(20)) }},
	{name: "full disk, no reserve", begin: func(o *ordeal, _ []errand) func() { return o.disks.fillPastReserve(o.random.Uint64N(60)) }},
	{name: "few descriptors", begin: (*ordeal).starveSupervisor},
	{name: "start with few descriptors", begin: (*ordeal).startStarved},
	{name: "stopped supervisor", begin: (*ordeal).stopSupervisor},
	{name: "stopped keeper", begin: (*ordeal).stopKeeper},
	{name: "deleted socket", begin: func(o *ordeal, _ []errand) func() { return o.deleteSockets(wire.ServerSocket(o.paths)) }},
	{name: "deleted sockets", begin: func(o *ordeal, _ []errand) func() { return o.deleteSockets(o.paths.SocketDir()) }},
	{name: "emptied ledger", begin: (*ordeal).emptyLedger, losesHistory: true},
}

func (o *ordeal) starveSupervisor([]errand) func() {
	return starve(o.supervisor()[0], o.random.Uint64N(6))
}

func (o *ordeal) startStarved([]errand) func() {
	proc.Signal(o.supervisor(), syscall.SIGKILL)
	starter := o.withFewDescriptors(20+o.random.IntN(120), "ls")
	return func() { _ = starter.Wait() } // It may have been refused, or have found that another was quicker.
}

func (o *ordeal) stopSupervisor([]errand) func() {
	stopped, byRestart := o.supervisor(), o.random.IntN(2) == 0
	proc.Signal(stopped, syscall.SIGSTOP)
	return func() {
		if byRestart {
			o.ok("server", "restart")
		} else {
			proc.Signal(o.supervisor(), syscall.SIGCONT)
		}
	}
}

// stopKeeper leaves it to baton to get the round's commands past the keeper.
func (o *ordeal) stopKeeper(errands []errand) func() {
	keepers := o.keepers(errands)
	victim := keepers[int(o.random.Uint32())%len(keepers)]
	proc.Signal([]int{victim}, syscall.SIGSTOP)
	return func() {
		o.finish(errands)
		if isKeeper(victim) { // With its client killed, no supervisor may ever have heard of it.
			proc.Signal([]int{victim}, syscall.SIGCONT)
		}
	}
}

func (o *ordeal) deleteSockets(path string) func() {
	_ = os.RemoveAll(path) // A keeper that starts meanwhile keeps the folder.
	return func() {}
}

// emptyLedger loses the sandboxes, with their history, prompts and drafts. The residents must be found again all the same.
func (o *ordeal) emptyLedger(errands []errand) func() {
	o.must(os.Truncate(o.disks.path(ledger.File(o.paths)), 0))
	return func() {
		proc.Signal(o.supervisor(), syscall.SIGKILL)
		o.finish(errands)
		o.eventually("a supervisor", func() bool { return o.command("ls").Run() == nil })
		if len(o.list()) > 0 { // SQLite has written it anew from its journal.
			return
		}
		o.turns, o.unspent, o.makers, o.round.forgotten = nil, nil, map[string]string{}, true
		o.ok("new", "api", consent)
		found := o.show()
		o.checkResidents(found)
		for _, pane := range found.Panes {
			if pane.Name != intruder { // Its profile was in the ledger.
				o.ok("pane", "close", "api", pane.Name)
				delete(o.residents, pane.Name)
			}
		}
		o.setUp()
	}
}
