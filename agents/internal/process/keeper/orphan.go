package keeper

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
)

// An Orphan is a live keeper that the ledger does not know.
type Orphan struct {
	ID, Socket string
	PID        int
	// Gated means that it has a gate, and OnPTY that its program is a pane's.
	Gated, OnPTY bool
	Status       Status
	link         *Link
}

// A commandLine is what a keeper's arguments say of it.
type commandLine struct {
	pid          int
	gated, onPTY bool
}

// liveKeepers looks at every process of the host, and returns the keepers by their sockets.
func liveKeepers() map[string]commandLine {
	keepers := map[string]commandLine{}
	for _, pid := range proc.Descendants(0) {
		args := proc.Args(pid)
		if len(args) < 4 || args[1] != Arg {
			continue
		}
		socket := args[len(args)-1]
		mode, gated := strings.CutSuffix(args[len(args)-2], gatedSuffix)
		if _, seen := keepers[socket]; !seen { // A later one is its child, between fork and exec.
			keepers[socket] = commandLine{pid: pid, gated: gated, onPTY: mode == modePTY}
		}
	}
	return keepers
}

// Socketless returns the pids of the live keepers whose sockets have been deleted, by socket.
func Socketless(paths Paths) map[string]int {
	found := map[string]int{}
	for socket, live := range liveKeepers() {
		if _, err := os.Lstat(socket); err != nil && filepath.Dir(socket) == paths.SocketDir() {
			found[socket] = live.pid
		}
	}
	return found
}

// RecallSocketless has those keepers make their sockets anew. One that does not is left alone:
// it is of the first release, or its folder only has the same path, in a container.
func RecallSocketless(paths Paths) {
	var recalls sync.WaitGroup
	for socket, pid := range Socketless(paths) {
		recalls.Go(func() {
			if link, err := Reach(socket, pid); err == nil {
				link.Close()
			}
		})
	}
	recalls.Wait()
}

// FindOrphan returns the keeper at socket, which has patience to answer each question.
// The caller closes it.
func FindOrphan(socket string, patience time.Duration) (*Orphan, error) {
	link, err := Dial(socket)
	if err != nil {
		return nil, err
	}
	live := liveKeepers()[socket]
	o := &Orphan{ID: idOf(socket), Socket: socket, PID: live.pid, Gated: live.gated, OnPTY: live.onPTY, link: link}
	proc.Signal([]int{o.PID}, syscall.SIGCONT)
	_ = o.link.conn.SetReadDeadline(time.Now().Add(patience))
	terminal, err := o.link.Greeting()
	if err == nil {
		terminal.Close()
		err = o.await(func() bool { return true })
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Close drops the link. The keeper runs on.
func (o *Orphan) Close() { o.link.Close() }

// await reads the keeper's reports into o.Status until reached holds.
func (o *Orphan) await(reached func() bool) error {
	for {
		next, err := o.link.Next()
		if err != nil {
			return err
		}
		o.Status = next
		if reached() {
			return nil
		}
	}
}

// CloseGate returns once the gate is closed, or is known to be stuck.
func (o *Orphan) CloseGate() error {
	order := time.Now().UnixNano()
	o.link.SetGate(false, order)
	return o.await(func() bool { return o.Status.GateOrder == order })
}

// Pause returns once its processes are stopped.
func (o *Orphan) Pause() error {
	o.link.Pause()
	return o.await(func() bool { return o.Status.Paused })
}

// Dismiss lets the keeper exit with its last process, since nobody will record how that ended.
func (o *Orphan) Dismiss() {
	if o.Status.PID == 0 {
		o.link.End(CauseOrdered, "the supervisor no longer knows of it")
	}
	o.link.Dismiss()
}

// Terminate ends a keeper's processes and then the keeper. It needs no link, and reports
// whether they went in time.
func Terminate(socket string, pid int, patience time.Duration) bool {
	if Lives(socket, pid) {
		proc.Signal([]int{pid}, syscall.SIGTERM, syscall.SIGCONT)
	}
	for deadline := time.Now().Add(patience); Lives(socket, pid); time.Sleep(redialEvery) {
		if time.Now().After(deadline) {
			return false
		}
		if len(proc.Descendants(pid)) == 0 {
			proc.Signal([]int{pid}, syscall.SIGKILL)
		}
	}
	Bury(socket, 0, nil)
	return true
}
