package control

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// A lender is a supervisor that grants the turn at once, and takes a while to end it.
type lender struct {
	// checkpoint is the time from the end signal to the end of the turn. With showsWork, a task shows meanwhile.
	checkpoint time.Duration
	showsWork  bool
	// dies breaks the request off after that time, instead of ending it.
	dies bool
	// deaf breaks the end signal off, and so never ends the turn.
	deaf bool

	signalled chan struct{}
	borrows   atomic.Int32
}

func (l *lender) RoundTrip(r *http.Request) (*http.Response, error) {
	body, reply := io.Pipe()
	context.AfterFunc(r.Context(), func() { reply.CloseWithError(r.Context().Err()) })
	go func() {
		defer reply.Close()
		l.serve(r, json.NewEncoder(reply))
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func (l *lender) serve(r *http.Request, reply *json.Encoder) {
	switch wire.Op(r.URL.Path) {
	case wire.OpBorrow:
		l.borrows.Add(1)
		_ = reply.Encode(wire.Item[wire.RunNews]{Value: &wire.RunNews{}})
		select {
		case <-l.signalled:
		case <-r.Context().Done():
		}
		select {
		case <-time.After(l.checkpoint):
		case <-r.Context().Done():
		}
		if !l.dies {
			_ = reply.Encode(wire.Item[wire.RunNews]{End: true})
		}
	case wire.OpSignal:
		if !l.deaf {
			close(l.signalled)
			_ = reply.Encode(Standing{})
		}
	case wire.OpTasks:
		if l.showsWork {
			_ = reply.Encode(wire.Item[Task]{Value: &Task{What: "checkpoint"}})
		}
		<-r.Context().Done()
	}
}

func TestABorrowedTurnIsAwaitedWhileTheSupervisorShowsWork(t *testing.T) {
	for name, test := range map[string]struct {
		supervisor *lender
		ctrlC      time.Duration
		waits      time.Duration
	}{
		"a quick checkpoint":     {supervisor: &lender{checkpoint: time.Millisecond}, waits: time.Millisecond},
		"a slow checkpoint":      {supervisor: &lender{checkpoint: time.Minute, showsWork: true}, waits: time.Minute},
		"no sign of work":        {supervisor: &lender{checkpoint: time.Minute}, waits: releaseTimeout},
		"Ctrl-C":                 {supervisor: &lender{checkpoint: time.Minute, showsWork: true}, ctrlC: 8 * time.Second, waits: 8 * time.Second},
		"a lost end signal":      {supervisor: &lender{deaf: true, showsWork: true}, ctrlC: time.Minute, waits: 0},
		"a supervisor that dies": {supervisor: &lender{checkpoint: 2 * time.Second, dies: true}, waits: 2 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				test.supervisor.signalled = make(chan struct{})
				client := NewClient(Options{})
				client.rpc.starting.RegisterProtocol("http", test.supervisor)
				client.rpc.direct.RegisterProtocol("http", test.supervisor)
				interrupts := make(chan os.Signal, 1)
				if test.ctrlC > 0 {
					time.AfterFunc(test.ctrlC, func() { interrupts <- os.Interrupt })
				}

				began := time.Now()
				exitCode, err := client.borrow(t.Context(), "api", RunOptions{Agent: "coder", Args: []string{"sh", "-c", "exit 3"}, Interrupts: interrupts})
				if exitCode != 3 || err != nil {
					t.Errorf("the command ended with %d, %v, want its own exit code 3", exitCode, err)
				}
				if waited := time.Since(began); waited != test.waits {
					t.Errorf("it waited for %v, want %v", waited, test.waits)
				}
				if borrows := test.supervisor.borrows.Load(); borrows != 1 {
					t.Errorf("it asked for the turn %d times, want once", borrows)
				}
			})
		})
	}
}
