package panel

import (
	"context"
	"io"
	"os"
	"os/signal"

	tea "charm.land/bubbletea/v2"
)

// lendTerminal leaves the screen while use runs, and then acts on after. Meanwhile Ctrl-C ends use's context, and not the workbench.
func (s *Scene) lendTerminal(after Step, use func(ctx context.Context)) tea.Cmd {
	run := func() {
		s.Lent.Store(true)
		defer s.Lent.Store(false)
		ctx, stop := signal.NotifyContext(s.Context, os.Interrupt)
		defer stop()
		use(ctx)
	}
	return tea.Exec(borrower(run), func(err error) tea.Msg {
		if err != nil {
			return Complain("the terminal could not be handed over: " + err.Error())
		}
		return after
	})
}

// A borrower uses the process's own streams, since the workbench's output is a filter and no terminal.
type borrower func()

func (b borrower) Run() error        { b(); return nil }
func (borrower) SetStdin(io.Reader)  {}
func (borrower) SetStdout(io.Writer) {}
func (borrower) SetStderr(io.Writer) {}
