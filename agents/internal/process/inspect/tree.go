package inspect

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
)

// Window is the time between two samples that [Look] compares. CPU time is read in
// nanoseconds, so it can be short.
const Window = 60 * time.Millisecond

// A Tree is some processes and their descendants. It is not for concurrent use.
type Tree struct {
	// Limits says what could not be looked at.
	Limits []string

	all     []*Process
	byPID   map[int]*Process
	sockets map[string]map[uint64]socket // by network namespace, then inode
	hidden  int
}

// Sample reads roots and all below them once. CPU is measured since earlier, which may be nil.
func Sample(roots []int, earlier *Tree) *Tree {
	t := &Tree{byPID: map[int]*Process{}, sockets: map[string]map[uint64]socket{}}
	t.add(withDescendants(roots), earlier)
	return t
}

// A Sketch describes a made-up process for [Build].
type Sketch struct {
	Process
	// ParentPID and EndPIDs stand for Parent and Wait.Ends.
	ParentPID int
	EndPIDs   []int
	// Port is one that it listens on, and Peer an address that it is connected to.
	Port int
	Peer string
}

// Build makes a tree for a test, as [Look] would have found it. Nothing in it is read from the host.
func Build(sketches ...Sketch) *Tree {
	t := &Tree{byPID: map[int]*Process{}}
	for _, s := range sketches {
		p := &s.Process
		p.ppid, p.earlier, p.sockets = s.ParentPID, &Process{}, []socket{{port: s.Port, peer: s.Peer}}
		t.byPID[p.PID], t.all = p, append(t.all, p)
	}
	t.linkParents()
	for i, s := range sketches {
		t.addEnds(t.all[i], s.EndPIDs)
	}
	return t
}

func withDescendants(roots []int) []int {
	roots = slices.DeleteFunc(slices.Clone(roots), func(pid int) bool { return pid <= 0 })
	if len(roots) == 0 {
		return nil
	}
	return append(roots, proc.Descendants(roots...)...)
}

func (t *Tree) add(pids []int, earlier *Tree) (added []*Process) {
	for _, pid := range pids {
		if t.byPID[pid] != nil {
			continue
		}
		p := readProcess(pid)
		if p == nil {
			continue
		}
		if before := earlier.Process(pid); before != nil && before.Started == p.Started {
			p.earlier, before.earlier = before, nil
			p.CPU = 100 * max(p.cpuTime-before.cpuTime, 0).Seconds() / p.at.Sub(before.at).Seconds()
		}
		t.byPID[pid], added = p, append(added, p)
	}
	t.all = append(t.all, added...)
	t.linkParents()
	return added
}

func (t *Tree) linkParents() {
	for _, p := range t.all {
		// A PID that was reused between two reads must not close a circle.
		if parent := t.byPID[p.ppid]; p.Parent == nil && parent != nil && parent != p && !parent.Under(p) {
			p.Parent, parent.Children = parent, append(parent.Children, p)
		}
	}
}

// Process returns nil for one that has gone, or was not looked at.
func (t *Tree) Process(pid int) *Process {
	if t == nil {
		return nil
	}
	return t.byPID[pid]
}

// Look samples twice, and finds out what each process waits for. The other ends of
// pipes and locks join the tree, wherever they are.
func Look(ctx context.Context, roots []int) *Tree {
	t := Sample(nil, nil)
	t.watch(ctx, func() []int { return withDescendants(roots) })
	if len(t.all) == 0 && len(roots) == 0 {
		return t
	}
	t.findEnds(ctx)
	if limit := platformLimit(); limit != "" {
		t.Limits = append(t.Limits, limit)
	} else if t.hidden > 0 {
		t.Limits = append(t.Limits, fmt.Sprintf("this host hides the system calls of %d of the processes "+
			"(kernel.yama.ptrace_scope, or another user's), so their waits are inferred or unknown", t.hidden))
	}
	return t
}

// watch samples the listed processes twice, and adds them with their waits.
func (t *Tree) watch(ctx context.Context, list func() []int) {
	first := Sample(nil, nil)
	if len(first.add(list(), nil)) == 0 {
		return
	}
	select {
	case <-time.After(Window - time.Since(first.all[len(first.all)-1].at)):
	case <-ctx.Done():
	}
	for _, p := range t.add(list(), first) {
		p.Wait = t.waitOf(p)
	}
}
