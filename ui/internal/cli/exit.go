package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/charmbracelet/x/ansi"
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

func (e exitError) Unwrap() error { return e.cause }

// report prints the failure of the command line args, if any, and returns the exit code.
func report(cmd *cobra.Command, args []string, err error) int {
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
	if asksForJSON(cmd, args) {
		_ = writeJSON(os.Stderr, failure{Code: failureCode(err), Message: err.Error()})
	} else {
		fmt.Fprintf(os.Stderr, "baton: %s\n%s", harmless(err), advice)
	}
	return code
}

// harmless words err for a terminal. Only a failed check keeps its lines, since it ends with what that has printed.
func harmless(err error) string {
	if !errors.Is(err, control.ErrCheckFailed) {
		return plain.Line(err.Error())
	}
	return plain.Text(ansi.Strip(err.Error()))
}

// asksForJSON reports whether the command line has --json. It also searches args, since parsing stops at the first bad flag.
func asksForJSON(cmd *cobra.Command, args []string) bool {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	return cmd.Flag("json") != nil && (wantsJSON(cmd) || slices.Contains(args, "--json"))
}

// failure is what a command that was asked for JSON prints when it fails.
type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// failureCode names the class of err. Scripts rely on these words.
func failureCode(err error) string {
	switch {
	case errors.As(err, new(usageError)), errors.Is(err, control.ErrInvalid):
		return "invalid"
	case errors.Is(err, control.ErrConflict):
		return "conflict"
	case errors.Is(err, control.ErrCheckFailed):
		return "check_failed"
	case errors.Is(err, control.ErrNotFound):
		return "not_found"
	case errors.Is(err, control.ErrRefused):
		return "refused"
	case errors.Is(err, control.ErrTimeout):
		return "timeout"
	case errors.Is(err, control.ErrNoServer), errors.Is(err, control.ErrServerStopped):
		return "no_server"
	}
	return "failed"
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
