package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// The exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
	exitTimeout = 124
	// exitRefused is for the commands that otherwise exit with their program's code.
	exitRefused = 125
	exitSignal  = 128
)

type usageError struct{ message string }

func (e usageError) Error() string { return e.message }

func usagef(format string, args ...any) error { return usageError{fmt.Sprintf(format, args...)} }

// exitError chooses the exit code. With no cause it prints nothing.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func report(cmd *cobra.Command, err error) int {
	if err == nil {
		return 0
	}
	code, advice := exitFailure, ""
	exit, chosen := errors.AsType[exitError](err)
	switch {
	case chosen && exit.cause == nil:
		return exit.code
	case chosen:
		code = exit.code
	case errors.As(err, new(usageError)):
		code, advice = exitUsage, fmt.Sprintf("See '%s --help'.\n", cmd.CommandPath())
	case errors.Is(err, control.ErrInvalid):
		code = exitUsage
	case errors.Is(err, control.ErrTimeout):
		code = exitTimeout
	}
	fmt.Fprintf(os.Stderr, "baton: %s\n%s", plain.Line(err.Error()), advice)
	return code
}

// untilSignal returns a context that SIGTERM, SIGHUP or one of also cancels. Its
// cause is then the exit that a shell expects.
func untilSignal(ctx context.Context, also ...os.Signal) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	received := make(chan os.Signal, 1)
	signal.Notify(received, append(also, syscall.SIGTERM)...)
	if !signal.Ignored(syscall.SIGHUP) { // As under nohup.
		signal.Notify(received, syscall.SIGHUP)
	}
	go func() {
		select {
		case got := <-received:
			number, _ := got.(syscall.Signal)
			cancel(exitError{code: exitSignal + int(number)})
		case <-ctx.Done():
		}
	}()
	return ctx, func() {
		signal.Stop(received)
		cancel(nil)
	}
}
