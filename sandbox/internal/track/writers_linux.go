package track

import (
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// patience bounds a look at the processes, since one that is stuck in a page fault does not show its mappings.
const patience = 2 * time.Second

// writers remembers each process by its number. A write through a mapping changes a file's
// times only in a page fault, so a process that has had none since need not be read again.
var writers struct {
	// reading is held during a look.
	reading sync.Mutex
	known   map[string]writer
	// overdue counts the looks that have outlasted their patience, and still wait.
	overdue atomic.Int32
}

var errStuck = errors.New("a process that is stuck does not show which files it has open")

type writer struct {
	faults faults
	inodes []uint64
}

// faults tells one moment of a process from another, as /proc/PID/stat writes the numbers.
type faults struct{ minor, major, started string }

// openForWriting returns the numbers of the inodes, on any device, that a process has open
// for writing or shares a mapping of. It leaves out the processes that are closed to this one.
// Those that do not matter may have been closed since.
func openForWriting(matters func(inode uint64) bool) ([]uint64, error) {
	if writers.overdue.Load() > 0 {
		return nil, errStuck
	}
	var inodes []uint64
	done := make(chan error, 1)
	go func() {
		var err error
		inodes, err = readWriters(matters)
		done <- err
	}()
	select {
	case err := <-done:
		return inodes, err
	case <-time.After(patience):
		writers.overdue.Add(1)
		go func() {
			<-done
			writers.overdue.Add(-1)
		}()
		return nil, errStuck
	}
}

func readWriters(matters func(inode uint64) bool) (inodes []uint64, _ error) {
	writers.reading.Lock()
	defer writers.reading.Unlock()
	proc, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer proc.Close()
	pids, err := proc.Readdirnames(-1)
	if err != nil {
		return nil, err
	}
	r, now := procReader{dir: int(proc.Fd()), user: uint32(os.Geteuid())}, map[string]writer{}
	for _, pid := range pids {
		if pid[0] < '1' || pid[0] > '9' || !r.mayBeOpen(pid) {
			continue
		}
		w := writers.known[pid]
		if faults, zombie := r.faults(pid); faults != w.faults || slices.ContainsFunc(w.inodes, matters) {
			w = writer{faults: faults}
			threads := []string{pid}
			if zombie { // Its main thread shows nothing any more, but others may run on.
				threads = r.names(pid + "/task")
			}
			for _, thread := range threads { // A file is open before it is mapped, so in this order it shows in one of the two.
				w.inodes = r.appendMapped(r.appendOpened(w.inodes, thread), thread)
			}
		}
		now[pid], inodes = w, append(inodes, w.inodes...)
	}
	if r.err == nil {
		writers.known = now
	}
	return inodes, r.err
}

// A procReader finds nothing in a process that has gone or is closed to it, and keeps any other failure.
type procReader struct {
	dir  int
	user uint32
	err  error
}

func (r *procReader) open(name string) (fd int, ok bool) {
	fd, err := unix.Openat(r.dir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ESRCH) && !errors.Is(err, os.ErrPermission) {
		r.err = &os.PathError{Op: "open", Path: "/proc/" + name, Err: err}
	}
	return fd, err == nil
}

// start returns the start of a file. It spares the system calls of an os.File, since it is called for every process.
func (r *procReader) start(name string) string {
	fd, ok := r.open(name)
	if !ok {
		return ""
	}
	defer unix.Close(fd)
	var buffer [1024]byte
	n, _ := unix.Read(fd, buffer[:])
	return string(buffer[:max(n, 0)])
}

// mayBeOpen rules out the processes of other users, in one call each.
func (r *procReader) mayBeOpen(pid string) bool {
	var stat unix.Stat_t
	return r.user == 0 || (unix.Fstatat(r.dir, pid, &stat, 0) == nil && stat.Uid == r.user)
}

func (r *procReader) names(folder string) []string {
	fd, ok := r.open(folder)
	if !ok {
		return nil
	}
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	names, _ := file.Readdirnames(-1)
	return names
}

func (r *procReader) faults(pid string) (_ faults, zombie bool) {
	const state, minor, major, started = 0, 7, 9, 19 // Counted from the end of the command's name, which may hold anything.
	stat := r.start(pid + "/stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= started {
		return faults{}, false
	}
	return faults{fields[minor], fields[major], fields[started]}, fields[state] == "Z"
}

// appendOpened touches none of the files, since one on a dead server would not answer.
func (r *procReader) appendOpened(inodes []uint64, pid string) []uint64 {
	for _, fd := range r.names(pid + "/fd") {
		at := pid + "/fd/" + fd
		var first [1]byte
		var link unix.Stat_t
		// Sockets and pipes have no path, and a link's own mode says how its file is open.
		_, _ = unix.Readlinkat(r.dir, at, first[:])
		if first[0] != '/' ||
			unix.Fstatat(r.dir, at, &link, unix.AT_SYMLINK_NOFOLLOW) != nil || link.Mode&unix.S_IWUSR == 0 {
			continue
		}
		info := r.start(pid + "/fdinfo/" + fd)
		if _, rest, found := strings.Cut(info, "\nino:\t"); found {
			number, _, _ := strings.Cut(rest, "\n")
			inodes = appendInode(inodes, number)
		} else if info != "" {
			r.err = errors.New("this kernel does not show which files are open: that needs Linux 5.14")
		}
	}
	return inodes
}

func (r *procReader) appendMapped(inodes []uint64, pid string) []uint64 {
	const inode = 3 // Counted from the end of the addresses.
	fd, ok := r.open(pid + "/maps")
	if !ok {
		return inodes
	}
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	maps, _ := io.ReadAll(file) // It fails only for a process that has gone.
	for line := range strings.Lines(string(maps)) {
		if _, rest, _ := strings.Cut(line, " "); len(rest) > len("rw-s") && rest[len("rw-")] == 's' {
			if fields := strings.Fields(rest); len(fields) > inode {
				inodes = appendInode(inodes, fields[inode])
			}
		}
	}
	return inodes
}

func appendInode(inodes []uint64, number string) []uint64 {
	if inode, err := strconv.ParseUint(number, 10, 64); err == nil {
		return append(inodes, inode)
	}
	return inodes
}
