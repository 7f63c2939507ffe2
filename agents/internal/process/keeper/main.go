package keeper

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/unixsock"
	"github.com/baton/baton/sandbox/mountns"
)

// keeper's fields belong to the goroutine in Main. Others post to events.
type keeper struct {
	socket        string
	master, slave *os.File // nil on the launcher's stdio
	events        chan func()
	links         map[*os.File]bool
	dismissed     bool

	withdrawal *time.Timer
	spec       *Spec
	status     Status
	tree       tree
	gate       gatekeeping
	draft      *mountns.Draft
}

// Main is the whole life of a keeper process. args follow the hidden argument.
func Main(args []string) error {
	if len(args) != 2 {
		return errors.New("a keeper is started by baton itself")
	}
	if args[0] == modeProbe {
		return probe(args[1])
	}
	stopping := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		stopping = append(stopping, syscall.SIGHUP)
	}
	child, interrupt, stop, relisten := catch(syscall.SIGCHLD), catch(syscall.SIGINT), catch(stopping...), catch(syscall.SIGUSR1)
	// A keeper has no use for these, but if it ignored them, its program would inherit that.
	catch(syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
	proc.SetName("baton-keeper")
	if err := proc.AdoptOrphans(); err != nil {
		return err
	}
	mode, gated := strings.CutSuffix(args[0], gatedSuffix)
	k := &keeper{socket: args[1], gate: gatekeeping{allowed: gated}, events: make(chan func()), links: map[*os.File]bool{}}
	k.status.GatesGit = true
	launcher, err := unixsock.Adopt(launcherFD)
	if err != nil {
		return err
	}
	defer os.Remove(k.socket)
	if mode == modePTY {
		if k.master, k.slave, err = pty.Open(); err != nil {
			k.end(CauseNoStart, "no PTY is available: "+err.Error())
		}
	}
	listener, err := unixsock.Adopt(listenerFD)
	if err != nil {
		return err
	}
	go k.accept(listener)
	k.greet(launcher, k.launcherGone)

	for !k.dismissed || !k.status.Done || k.tree.populated {
		select {
		case event := <-k.events:
			event()
		case received := <-stop:
			k.end(CauseAbandoned, "it was sent "+received.String())
		case <-interrupt:
			k.sawInterrupt()
		case <-child:
			k.reap()
		case <-relisten:
			k.listenAgain()
		}
	}
	return nil
}

// catch returns a channel for some signals alone, so that a burst of others cannot crowd them out.
func catch(signals ...os.Signal) chan os.Signal {
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, signals...)
	return caught
}

func (k *keeper) greet(link *os.File, closed func()) {
	var terminal []int
	if k.master != nil {
		fd := int(k.master.Fd())
		_ = syscall.SetNonblock(fd, true)
		terminal = []int{fd}
	}
	// A link that cannot be written cannot be read either, and is dropped below.
	_ = unixsock.Send(link, version, terminal...)
	k.links[link] = true
	k.tell(link)
	go func() {
		for requests := json.NewDecoder(link); ; {
			var r request
			if requests.Decode(&r) != nil {
				break
			}
			k.events <- func() { k.obey(r) }
		}
		k.events <- func() {
			delete(k.links, link)
			link.Close()
			closed()
		}
	}()
}

func (k *keeper) launcherGone() {
	if k.master != nil && k.spec != nil {
		return // A pane waits for the next supervisor.
	}
	k.dismissed = true
	if !k.status.Done {
		k.end(CauseAbandoned, "the process that asked for it died")
	}
}

func (k *keeper) obey(r request) {
	switch r.Op {
	case opPrepare:
		k.spec, k.status.Lands = r.Spec, r.Spec.Lands
		k.mountCopies()
		k.mountGate()
		k.mountDraft()
	case opStart:
		k.start()
	case opWithdraw:
		if k.withdrawal != nil {
			k.withdrawal.Stop()
		}
		k.withdrawal = k.after(r.Delay, func() {
			if k.tree.child == 0 {
				k.end(r.Cause, r.Text)
			}
		})
	case opEnd:
		k.end(r.Cause, r.Text)
	case opInterrupt:
		k.forwardInterrupt()
	case opPause:
		k.pause()
	case opResume:
		k.resume()
	case opOpen, opClose:
		k.setGate(r.Op == opOpen, r.Order)
	case opYield:
		k.yield(r.Text, r.Data)
	case opEvict:
		k.evict(r.PIDs)
	case opNote:
		k.status.Note = r.Text
	case opDismiss:
		k.dismissed = true
	}
}

func (k *keeper) announce() {
	for link := range k.links {
		k.tell(link)
	}
}

func (k *keeper) tell(link *os.File) {
	_ = link.SetWriteDeadline(time.Now().Add(sendTimeout))
	_ = json.NewEncoder(link).Encode(k.status)
}

// after posts an event once d has passed.
func (k *keeper) after(d time.Duration, event func()) *time.Timer {
	return time.AfterFunc(d, func() { k.events <- event })
}

// acceptAgain is how long a keeper that has run out of descriptors waits.
const acceptAgain = 100 * time.Millisecond

// listenAgain makes the socket anew if somebody has deleted it. If that fails, the
// supervisor that asked for it finds no socket, and says so.
func (k *keeper) listenAgain() {
	if _, err := os.Lstat(k.socket); !errors.Is(err, fs.ErrNotExist) {
		return
	}
	if listener, err := unixsock.Listen(k.socket); err == nil {
		go k.accept(listener)
	}
}

func (k *keeper) accept(listener *os.File) {
	for {
		link, err := unixsock.Accept(listener)
		if err != nil {
			time.Sleep(acceptAgain)
		} else {
			k.events <- func() { k.greet(link, func() {}) }
		}
	}
}
