package keeper

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// sendTimeout keeps a stopped keeper from stalling whoever talks to it.
const sendTimeout = 2 * time.Second

// A Link is a connection to a keeper. Requests have no answer and report no
// error: their effect arrives as a Status, and a dead keeper as an error of Next.
type Link struct {
	conn     *net.UnixConn
	statuses *json.Decoder
	sending  sync.Mutex
}

// Dial connects to a keeper. An error means that it is dead.
func Dial(socket string) (*Link, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	return &Link{conn: conn}, nil
}

// Greeting waits until the keeper is up, and returns the non-blocking master of
// its PTY, if it has one. Call it once, before Next.
func (l *Link) Greeting() (terminal *os.File, err error) {
	first, rights := make([]byte, 1), make([]byte, syscall.CmsgSpace(4))
	n, length, _, _, err := l.conn.ReadMsgUnix(first, rights)
	if err != nil {
		return nil, err
	}
	if messages, _ := syscall.ParseSocketControlMessage(rights[:length]); len(messages) > 0 {
		fds, err := syscall.ParseUnixRights(&messages[0])
		if err != nil {
			return nil, err
		}
		terminal = os.NewFile(uintptr(fds[0]), "pty")
	}
	if n != 1 || first[0] != version {
		terminal.Close()
		return nil, fmt.Errorf("the keeper speaks version %d, not %d", first[0], version)
	}
	l.statuses = json.NewDecoder(l.conn)
	return terminal, nil
}

// Next waits for the keeper's status.
func (l *Link) Next() (status Status, err error) {
	err = l.statuses.Decode(&status)
	return status, err
}

// Close drops the link. If it is the launcher's, a command on the launcher's
// stdio is ended.
func (l *Link) Close() { l.conn.Close() }

// Prepare says what Start will run.
func (l *Link) Prepare(spec Spec) { l.send(request{Op: opPrepare, Spec: &spec}) }

// Start runs the program, unless it has started or is done.
func (l *Link) Start() { l.send(request{Op: opStart}) }

// Withdraw is End, after a delay, for a program that has not started by then. It
// replaces an earlier Withdraw. The keeper keeps the time, as its client may be stopped.
func (l *Link) Withdraw(delay time.Duration, cause Cause, detail string) {
	l.send(request{Op: opWithdraw, Cause: cause, Text: detail, Delay: delay})
}

// End ends every process under the keeper.
func (l *Link) End(cause Cause, detail string) {
	l.send(request{Op: opEnd, Cause: cause, Text: detail})
}

// Interrupt passes on a SIGINT that the launcher got.
func (l *Link) Interrupt() { l.send(request{Op: opInterrupt}) }

// Pause stops the tree and its time-out.
func (l *Link) Pause() { l.send(request{Op: opPause}) }

// Resume undoes Pause.
func (l *Link) Resume() { l.send(request{Op: opResume}) }

// SetGate opens or closes the gate. The Status that answers has the same order.
func (l *Link) SetGate(open bool, order int64) {
	r := request{Op: opClose, Order: order}
	if open {
		r.Op = opOpen
	}
	l.send(r)
}

// Evict ends those of pids that are under the keeper.
func (l *Link) Evict(pids []int) { l.send(request{Op: opEvict, PIDs: pids}) }

// Remember stores a note for a later supervisor.
func (l *Link) Remember(note string) { l.send(request{Op: opNote, Text: note}) }

// Dismiss says that the exit is recorded. The keeper then exits with its last child.
func (l *Link) Dismiss() { l.send(request{Op: opDismiss}) }

func (l *Link) send(r request) {
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.conn.SetWriteDeadline(time.Now().Add(sendTimeout))
	if err := json.NewEncoder(l.conn).Encode(r); os.IsTimeout(err) {
		l.Close() // Half a request would garble the rest; the keeper counts as dead.
	}
}
