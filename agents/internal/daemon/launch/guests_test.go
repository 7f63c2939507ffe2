package launch

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

func (s *shop) socket(agent string) string {
	dir, err := s.Listen(agent)
	must(s.t, err)
	return filepath.Join(dir, filepath.Base(wire.ServerSocket(config.PathsIn(wire.GuestHome))))
}

// callerAt connects to a socket, and returns whom the supervisor takes the caller for.
func (s *shop) callerAt(socket string) Guest {
	client, err := net.Dial("unix", socket)
	must(s.t, err)
	defer client.Close()
	conn, err := s.host.Guests().Accept()
	must(s.t, err)
	defer conn.Close()
	return conn.(GuestConn).Guest
}

func TestSocketSaysWhoAGuestIs(t *testing.T) {
	s := newShop(t, "")
	ann, operator := s.socket("ann"), s.socket("")
	equal(t, "the agent", s.callerAt(ann), Guest{Sandbox: "shop", Agent: "ann"})
	equal(t, "the operator's program", s.callerAt(operator), Guest{Sandbox: "shop"})

	must(t, os.Remove(ann))
	equal(t, "the socket that is made anew", s.socket("ann"), ann)
	equal(t, "the agent again", s.callerAt(ann).Agent, "ann")

	s.CloseSockets()
	equal(t, "the folder exists after a stop", exists(filepath.Dir(ann)), false)
	equal(t, "the agent after a start", s.callerAt(s.socket("ann")).Agent, "ann")
}

func TestEndNoteIsTakenOnce(t *testing.T) {
	s := newShop(t, "")
	must(t, os.MkdirAll(s.AgentDir("ann"), 0o700))
	must(t, os.WriteFile(filepath.Join(s.AgentDir("ann"), wire.EndNoteFor(string(control.OutcomeFailed))), []byte("why"), 0o600))
	take := func(outcome control.Outcome) string {
		report, found := s.TakeEndNote("ann", outcome)
		return fmt.Sprintf("%q %v", report, found)
	}
	equal(t, "another outcome", take(control.OutcomeOK), `"" false`)
	must(t, os.Symlink(wire.EndNoteFor(string(control.OutcomeFailed)), filepath.Join(s.AgentDir("ann"), wire.EndNote)))
	equal(t, "a link", take(control.OutcomeOK), `"" true`)
	equal(t, "its outcome", take(control.OutcomeFailed), `"why" true`)
	equal(t, "a second time", take(control.OutcomeFailed), `"" false`)
}
