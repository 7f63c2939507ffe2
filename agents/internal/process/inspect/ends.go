package inspect

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// maxOutside bounds the processes outside the tree that are looked at closely.
	maxOutside = 100
	// scanLimit bounds the search of a host with very many open files.
	scanLimit = time.Second
)

// A search is for the other end of one process's wait.
type search struct {
	waiter *Process
	isEnd  func(*Process) bool
	found  []int
}

// findEnds looks in the tree first, and searches the host only for what is not there.
func (t *Tree) findEnds(ctx context.Context) {
	locks := sync.OnceValue(readLocks)
	inside := t.all
	var searches, missing []*search
	for _, p := range inside {
		s := &search{waiter: p}
		switch wait := p.Wait; {
		case p.Baton:
			continue
		case wait.Kind == Lock:
			s.forLock(locks())
		case (wait.Kind == PipeRead || wait.Kind == PipeWrite) && wait.On != "":
			s.isEnd = func(other *Process) bool { return other != p && other.hasPipe(wait.On, wait.Kind == PipeRead) }
		}
		if s.isEnd != nil {
			for _, other := range inside {
				s.try(other)
			}
			if len(s.found) == 0 {
				missing = append(missing, s)
			}
		}
		searches = append(searches, s)
	}
	if len(missing) > 0 {
		t.searchHost(ctx, missing)
	}

	var outside []int
	for _, s := range searches {
		outside = append(outside, slices.DeleteFunc(slices.Clone(s.found), func(pid int) bool { return t.byPID[pid] != nil })...)
	}
	t.watch(ctx, func() []int {
		pids := withDescendants(outside)
		return pids[:min(len(pids), maxOutside)]
	})
	for _, s := range searches {
		t.addEnds(s.waiter, s.found)
	}
}

func (t *Tree) addEnds(waiter *Process, pids []int) {
	for _, pid := range pids {
		if end := t.byPID[pid]; end != nil {
			waiter.Wait.Ends = append(waiter.Wait.Ends, end)
		}
	}
}

func (s *search) try(p *Process) {
	if s.isEnd(p) {
		s.found = append(s.found, p.PID)
	}
}

func (t *Tree) searchHost(ctx context.Context, searches []*search) {
	ctx, cancel := context.WithTimeout(ctx, scanLimit)
	defer cancel()
	for _, pid := range numbersIn("/proc") {
		if ctx.Err() != nil {
			t.Limits = append(t.Limits, "the host has too many open files to search them all for the other end of a pipe or a lock")
			return
		}
		if t.byPID[pid] == nil {
			candidate := &Process{PID: pid}
			for _, s := range searches {
				s.try(candidate)
			}
		}
	}
}

func (p *Process) hasPipe(pipe string, forWriting bool) bool {
	if p.files == nil {
		p.fds()
	}
	for fd, file := range p.files {
		if file == pipe && p.opened(fd, forWriting) {
			return true
		}
	}
	return false
}

// A lock is a line of /proc/locks, or of a descriptor's fdinfo:
//
//	1: -> FLOCK  ADVISORY  WRITE 4250 fe:00:1311 0 EOF
type lock struct {
	waits bool
	kind  string
	// pid is who asked for it. A flock can outlive that process, and an OFD lock has none.
	pid  int
	file string // device and inode
}

func parseLock(line string) (l lock) {
	words := strings.Fields(line)
	l.waits = len(words) > 1 && words[1] == "->"
	if l.waits {
		words = words[1:]
	}
	if len(words) > 5 {
		l.kind, l.file = words[1], words[5]
		l.pid, _ = strconv.Atoi(words[4])
	}
	return l
}

// readLocks returns each lock that is held, followed by those that wait for it.
func readLocks() (locks []lock) {
	table, _ := os.ReadFile("/proc/locks")
	for line := range strings.Lines(string(table)) {
		locks = append(locks, parseLock(line))
	}
	return locks
}

// forLock finds the lock's holder in the table, or else sets isEnd, which recognizes it.
func (s *search) forLock(locks []lock) {
	p := s.waiter
	inode := ":" + strings.Join(p.fdinfo(p.Wait.fd, "ino:"), "")
	var held, blocker lock
	for _, l := range locks {
		if !l.waits {
			held = l
		} else if l.pid == p.PID || (l.pid < 0 && strings.HasSuffix(l.file, inode)) {
			blocker = held
		}
	}
	holds := func(other *Process) bool {
		for _, fd := range other.fds() {
			if !strings.HasPrefix(other.file(fd), "/") {
				continue
			}
			for _, line := range other.fdinfo(fd, "lock:") {
				l := parseLock(line)
				// Inside a PID namespace the table leaves out a lock whose taker has exited.
				unlisted := blocker.file == "" && strings.HasSuffix(l.file, inode)
				if unlisted || (l.file == blocker.file && l.kind == blocker.kind) {
					p.Wait.On = cmp.Or(p.Wait.On, other.file(fd))
					return true
				}
			}
		}
		return false
	}
	// Another user's files cannot be seen, and then the table's word has to do.
	if taker := readProcess(blocker.pid); taker != nil && (holds(taker) || len(taker.fds()) == 0) {
		s.found = []int{taker.PID}
		return
	}
	s.isEnd = func(other *Process) bool { return other != p && holds(other) }
}
