package inspect

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// A socket is a TCP socket that listens on a port, or has a peer.
type socket struct {
	port int
	peer string
}

// socket returns the zero value for any other descriptor.
func (t *Tree) socket(p *Process, fd int) socket {
	digits, isSocket := strings.CutPrefix(p.file(fd), "socket:[")
	// The table is as long as the host's, so it is read only for a socket that can be in it.
	if !isSocket || p.Baton || !mayBeTCP(path(p.PID, "fd/"+strconv.Itoa(fd))) {
		return socket{}
	}
	namespace, _ := os.Readlink(path(p.PID, "ns/net"))
	if t.sockets[namespace] == nil {
		t.sockets[namespace] = readSockets(p.PID)
	}
	inode, _ := strconv.ParseUint(strings.TrimSuffix(digits, "]"), 10, 64)
	return t.sockets[namespace][inode]
}

func readSockets(pid int) map[uint64]socket {
	const listening = 10 // TCP_LISTEN
	sockets := map[uint64]socket{}
	dir, err := procfs.NewFS(path(pid, ""))
	if err != nil {
		return sockets
	}
	v4, _ := dir.NetTCP()  //nolint:staticcheck // Netlink would answer only for this process's network namespace.
	v6, _ := dir.NetTCP6() //nolint:staticcheck // As above.
	for _, line := range append(v4, v6...) {
		if line.St == listening {
			sockets[line.Inode] = socket{port: int(line.LocalPort)}
		} else {
			sockets[line.Inode] = socket{peer: net.JoinHostPort(line.RemAddr.String(), strconv.FormatUint(line.RemPort, 10))}
		}
	}
	return sockets
}

// socketsOf returns what socket says of each of a process's descriptors, and reads them only once.
func (t *Tree) socketsOf(p *Process) []socket {
	if p.sockets == nil {
		for _, fd := range p.fds() {
			p.sockets = append(p.sockets, t.socket(p, fd))
		}
	}
	return p.sockets
}

// Ports returns the TCP ports that a process listens on, in order.
func (t *Tree) Ports(p *Process) []int {
	ports := []int{}
	for _, s := range t.socketsOf(p) {
		if s.port != 0 {
			ports = append(ports, s.port)
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// Peer returns an address that a process is connected to, if any.
func (t *Tree) Peer(p *Process) string {
	for _, s := range t.socketsOf(p) {
		if s.peer != "" {
			return s.peer
		}
	}
	return ""
}
