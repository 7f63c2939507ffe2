package inspect

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

// A call is a family of system calls that block alike.
type call string

const (
	callRunning call = "running"
	callRead    call = "read"
	callWrite   call = "write"
	callOpen    call = "open"
	callLock    call = "lock"
	callChild   call = "wait"
	callSleep   call = "sleep"
	callFutex   call = "futex"
	callPoll    call = "poll"
	callSelect  call = "select"
	callEpoll   call = "epoll"
)

// wchans are parts of the names that kernels have had for the places where they
// sleep. The first that matches counts.
var wchans = []struct {
	part string
	call call
}{
	{"lock_inode_wait", callLock}, {"lock_file_wait", callLock}, {"setlk", callLock}, {"flock", callLock},
	{"wait_for_partner", callOpen}, {"fifo_open", callOpen},
	{"pipe_write", callWrite}, {"pipe_read", callRead}, {"pipe_wait", callRead},
	{"tty_read", callRead}, {"wait_woken", callRead}, {"sk_wait_data", callRead},
	{"do_wait", callChild}, {"sigsuspend", callChild}, {"nanosleep", callSleep}, {"futex", callFutex},
	{"ep_poll", callEpoll}, {"epoll", callEpoll}, {"select", callSelect}, {"poll", callPoll},
}

func callOf(wchan string) call {
	for _, known := range wchans {
		if strings.Contains(wchan, known.part) {
			return known.call
		}
	}
	return ""
}

// A thread is where one thread sleeps.
type thread struct {
	// call is empty for one that is not in the table, such as a restarted one.
	call  call
	args  [3]uint64
	wchan string
	// hidden means that the host does not show the call.
	hidden bool
}

func (th thread) String() string {
	if th.call != "" && th.wchan != "" {
		return string(th.call) + " in " + th.wchan
	}
	return "in " + cmp.Or(string(th.call), th.wchan, "a call that the kernel does not name")
}

// readCall is a variable so that tests can stand in for a host that refuses it.
var readCall = os.ReadFile

// readThreads returns the main thread first.
func readThreads(pid int) (threads []thread) {
	const most = 64
	tids := []int{pid}
	for _, tid := range numbersIn(path(pid, "task")) {
		if tid != pid && len(tids) < most {
			tids = append(tids, tid)
		}
	}
	for _, tid := range tids {
		dir := path(pid, "task/"+strconv.Itoa(tid))
		wchan, err := os.ReadFile(dir + "/wchan")
		line, refusal := readCall(dir + "/syscall")
		if errors.Is(err, fs.ErrNotExist) && errors.Is(refusal, fs.ErrNotExist) {
			continue
		}
		th := thread{wchan: strings.TrimPrefix(string(wchan), "0"), hidden: refusal != nil}
		if words := strings.Fields(string(line)); len(words) == 1 {
			th.call = callRunning
		} else if len(words) > len(th.args) {
			number, _ := strconv.Atoi(words[0])
			th.call = calls[number]
			for i := range th.args {
				th.args[i], _ = strconv.ParseUint(words[1+i], 0, 64)
			}
		}
		threads = append(threads, th)
	}
	return threads
}

// peek reads what a call's argument points to. It returns less at the end of a mapping.
func peek(pid int, address uint64, size int) []byte {
	memory, err := os.Open(path(pid, "mem"))
	if err != nil {
		return nil
	}
	defer memory.Close()
	data := make([]byte, size)
	n, _ := memory.ReadAt(data, int64(address))
	return data[:n]
}

// openedPath returns the path in an open or an openat, or nothing.
func (th thread) openedPath(pid int) string {
	address := th.args[0]
	if int32(address) == -100 || address < maxFiles { // A folder's descriptor comes first.
		address = th.args[1]
	}
	name, _, whole := bytes.Cut(peek(pid, address, 512), []byte{0})
	if !whole {
		return ""
	}
	return string(name)
}

// polled returns the descriptors that a poll of any sort waits to read.
func (th thread) polled(pid int) (fds []int, known bool) {
	const readable = 1 // POLLIN and EPOLLIN
	if th.hidden {
		return nil, false
	}
	switch cmp.Or(th.call, callOf(th.wchan)) {
	case callPoll:
		size := 8 * int(min(th.args[1], maxFiles))
		data := peek(pid, th.args[0], size)
		for entry := data; len(entry) >= 8; entry = entry[8:] {
			fd := int(int32(binary.NativeEndian.Uint32(entry)))
			// A connect waits to write, and its socket tells as much as a reader's.
			if binary.NativeEndian.Uint16(entry[4:])&readable != 0 || fd > 2 {
				fds = append(fds, fd)
			}
		}
		return fds, len(data) == size
	case callSelect:
		count := int(min(th.args[0], maxFiles))
		data := peek(pid, th.args[1], (count+7)/8)
		for fd := range min(count, 8*len(data)) {
			if data[fd/8]&(1<<(fd%8)) != 0 {
				fds = append(fds, fd)
			}
		}
		return fds, len(data) == (count+7)/8
	}
	info, err := os.ReadFile(path(pid, "fdinfo/"+strconv.FormatUint(th.args[0], 10)))
	for line := range strings.Lines(string(info)) {
		if words := strings.Fields(line); len(words) >= 4 && words[0] == "tfd:" && len(fds) < maxFiles {
			fd, _ := strconv.Atoi(words[1])
			if events, _ := strconv.ParseUint(words[3], 16, 32); events&readable != 0 || fd > 2 {
				fds = append(fds, fd)
			}
		}
	}
	return fds, err == nil
}
