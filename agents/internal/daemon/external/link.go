package external

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/sandbox/beacon"
)

// A link is a connection to a program, for one request. It closes when its context ends.
type link struct {
	conn     *net.UnixConn
	requests *json.Encoder
	replies  *json.Decoder
	// pid is the program's, as this host knows it.
	pid int
}

func dial(ctx context.Context, socket string, request beacon.Request) (*link, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	peer, _ := proc.PeerOf(conn) // With no pid, none of the program's is trusted.
	l := &link{conn: conn, requests: json.NewEncoder(conn), replies: json.NewDecoder(conn), pid: peer.PID}
	return l, l.requests.Encode(request)
}

func (l *link) next() (reply beacon.Reply, err error) {
	err = l.replies.Decode(&reply)
	return reply, err
}

// nextWithin is next for a reply that a program in good health gives at once.
func (l *link) nextWithin(limit time.Duration) (beacon.Reply, error) {
	defer time.AfterFunc(limit, func() { l.conn.Close() }).Stop()
	return l.next()
}

// follow yields the sandbox anew with each reply that its program sends, until that or ctx ends. A beat leaves its status as it was.
func (x Sandbox) follow(ctx context.Context, yield func(Sandbox) bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l, err := dial(ctx, x.socket, beacon.Request{Verb: beacon.Watch})
	for err == nil {
		var reply beacon.Reply
		reply, err = l.next()
		x.status = cmp.Or(reply.Status, x.status)
		if err != nil || x.status == nil {
			return
		}
		if reply.Status != nil && (l.pid == 0 || l.pid != x.PID) { // It is in a container, and its ids would name other processes here.
			x.PID, x.status.Commands = 0, nil
		}
		if !yield(x) {
			return
		}
	}
}

// ask fills in the status, if the program shows the sandbox and answers in time.
func (x *Sandbox) ask(ctx context.Context) {
	if !x.Shown() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	x.follow(ctx, func(answered Sandbox) bool {
		*x = answered
		return false
	})
	if x.status == nil && !x.listensAsItsPID(ctx) {
		x.PID = 0
	}
}

// listensAsItsPID reports whether the pid on the card is that of the process which listens on the
// socket. The kernel tells that, so it works for a program that does not answer.
func (x Sandbox) listensAsItsPID(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	l, err := dial(ctx, x.socket, beacon.Request{})
	return err == nil && l.pid == x.PID
}
