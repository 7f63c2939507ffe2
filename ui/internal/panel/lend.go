package panel

import (
	"context"
	"io"
	"os"
	"os/signal"
	"time"

	tea "charm.land/bubbletea/v2"
)

// lendTerminal leaves the screen while use runs, and then acts on after. Meanwhile Ctrl-C ends use's context, and not the workbench.
func (s *Scene) lendTerminal(after Step, use func(ctx context.Context)) tea.Cmd {
	s.Lent.Add(1)
	borrow := func() {
		ctx, stop := signal.NotifyContext(s.Context, os.Interrupt)
		defer stop()
		use(ctx)
	}
	return tea.Exec(borrower(func() error { return s.Lend(borrow) }), func(err error) tea.Msg {
		// The other program may have died of a Ctrl-C before this one has heard of it.
		time.AfterFunc(time.Second, func() { s.Lent.Add(-1) })
		if err != nil {
			return Complain("the terminal could not be handed over: " + err.Error())
		}
		return after
	})
}

// A borrower holds up the workbench while it runs, and uses the process's own streams.
type borrower func() error

func (b borrower) Run() error        { return b() }
func (borrower) SetStdin(io.Reader)  {}
func (borrower) SetStdout(io.Writer) {}
func (borrower) SetStderr(io.Writer) {}
