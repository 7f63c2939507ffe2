package keeper

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/unixsock"
)

const (
	// sendTimeout is how long a keeper waits for a reader that has stopped.
	sendTimeout = 2 * time.Second
	// sendAtOnce is how long a request may hold its sender up. The rest goes in the background.
	sendAtOnce = 20 * time.Millisecond
)

// ErrNoTerminal means that the link works, but this process had no descriptor free for the PTY.
var ErrNoTerminal = fmt.Errorf("receive a pane's terminal: %w", syscall.EMFILE)

// A Link is a connection to a keeper. Requests have no answer and report no
// error: their effect arrives as a Status, and a dead keeper as an error of Next.
// A keeper that is stopped gets them all once it goes on.
type Link struct {
	conn     *os.File
	statuses *bufio.Reader

	sending sync.Mutex
	// unsent is what the keeper has not taken yet.
	unsent []byte
}

// Greeting waits until the keeper is up, and returns the non-blocking master of
// its PTY, if it has one. Call it once, before Next.
func (l *Link) Greeting() (terminal *os.File, err error) {
	first, err := unixsock.Receive(l.conn)
	if err != nil {
		return nil, err
	}
	if len(first.Files) > 0 {
		terminal = os.NewFile(uintptr(first.Files[0]), "pty")
	}
	if first.Byte != version {
		terminal.Close()
		return nil, fmt.Errorf("the keeper speaks version %d, not %d", first.Byte, version)
	}
	l.statuses = bufio.NewReaderSize(l.conn, 512)
	if first.Lost {
		return nil, ErrNoTerminal
	}
	return terminal, nil
}

// AwaitTerminal follows [ErrNoTerminal]. It asks the keeper at socket for its PTY until
// that arrives, and returns nil if the keeper has gone.
func AwaitTerminal(socket string) *os.File {
	terminal, _ := proc.Patiently(func() (*os.File, error) {
		link, err := Dial(socket)
		if err != nil {
			return nil, err
		}
		defer link.Close()
		return link.Greeting()
	})
	return terminal
}

// Next waits for the keeper's status.
func (l *Link) Next() (Status, error) {
	for {
		line, err := l.statuses.ReadBytes('\n')
		if err != nil {
			return Status{}, err
		}
		// A keeper gives up in the middle of a line if its reader is stopped for long.
		var status Status
		if json.Unmarshal(line, &status) == nil {
			return status, nil
		}
	}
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
	line, _ := json.Marshal(r) // A request holds nothing that could fail.
	line = append(line, '\n')
	l.sending.Lock()
	defer l.sending.Unlock()
	if len(l.unsent) > 0 {
		l.unsent = append(l.unsent, line...)
		return
	}
	_ = l.conn.SetWriteDeadline(time.Now().Add(sendAtOnce))
	if n, err := l.conn.Write(line); os.IsTimeout(err) {
		l.unsent = line[n:]
		go l.sendRest()
	}
}

func (l *Link) sendRest() {
	l.sending.Lock()
	defer l.sending.Unlock()
	_ = l.conn.SetWriteDeadline(time.Time{})
	for len(l.unsent) > 0 {
		rest := l.unsent
		l.sending.Unlock()
		n, err := l.conn.Write(rest)
		l.sending.Lock()
		l.unsent = l.unsent[n:]
		if err != nil {
			l.unsent = nil
		}
	}
}

const (
	// relistenPatience is how long a keeper gets to make its socket anew.
	relistenPatience = time.Second
	redialEvery      = 10 * time.Millisecond
)

// ErrDead is proof of a keeper's death. No other error is: ending a keeper's processes
// over a lack of descriptors, say, would kill an agent at work.
var ErrDead = errors.New("its keeper is dead")

// Dial connects to a keeper's socket.
func Dial(socket string) (*Link, error) {
	conn, err := unixsock.Dial(socket)
	if err != nil {
		return nil, err
	}
	return &Link{conn: conn}, nil
}

// Reach connects to a keeper that ran as pid when it was last heard of. If its socket has
// been deleted, it has the keeper make that anew.
func Reach(socket string, pid int) (*Link, error) {
	for deadline := time.Now().Add(relistenPatience); ; time.Sleep(redialEvery) {
		link, err := Dial(socket)
		switch {
		case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED):
			return link, err
		case !Lives(socket, pid):
			return nil, ErrDead
		case time.Now().After(deadline):
			return nil, fmt.Errorf("the keeper with pid %d is alive, but its socket %s is gone", pid, socket)
		}
		AskToListen(pid)
	}
}

// AskToListen has a keeper make its socket anew, if that is missing. Keepers of the first release ignore it.
func AskToListen(pid int) { proc.Signal([]int{pid}, syscall.SIGUSR1, syscall.SIGCONT) }

// Lives reports whether pid is the keeper that belongs to socket. Its command line names
// the socket, so a reused pid cannot pass for it.
func Lives(socket string, pid int) bool {
	args := proc.Args(pid)
	return slices.Contains(args, Arg) && slices.Contains(args, socket)
}
