package sandbox

import (
	"context"
	"io"
	"syscall"
	"time"
)

// Command is something to run in a sandbox. Its text is never rewritten.
type Command struct {
	// Args is a program and its arguments. Set either Args or Script.
	Args []string
	// Script is a line for the provider's shell.
	Script string

	// Dir is the working folder, as a path in the sandbox.
	Dir string
	// Env holds NAME=value entries, which win over the provider's.
	Env []string
	// Timeout ends the command's whole process group. Zero means no limit.
	Timeout time.Duration

	// ReadOnly mounts the workspace read-only for the command and all that it starts.
	// A provider that cannot refuses it with [ErrUnsupported].
	ReadOnly bool
	// EndSurvivors ends what the command leaves running, as it exits.
	EndSurvivors bool
	// Tag names the command to [Remote.Signal]. It has only letters and digits.
	Tag string

	// Stdin, Stdout and Stderr default to nothing.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// PTY runs the command on a terminal of this size. Stdin is typed at it, and
	// all of its output goes to Stdout.
	PTY *Size

	// MaxOutput caps each stream that [Run] captures. Zero means DefaultMaxOutput.
	MaxOutput int
}

// DefaultMaxOutput is how many bytes of each stream [Run] keeps.
const DefaultMaxOutput = 1 << 20

// Size is a terminal's size in cells.
type Size struct {
	Cols, Rows int
}

// A Process is a command that has started.
type Process interface {
	// Wait returns once the command has exited and its output is delivered. It
	// does not wait for processes left in the background. A non-zero exit is no
	// error, and death by signal N is exit code 128+N. The error is [ErrTimeout]
	// or the context's when one of those ended the command, and [ErrOutOfMemory]
	// when the sandbox's limit did.
	Wait() (exitCode int, err error)

	// Resize changes the size of the command's PTY, at once or very soon. With none it is [ErrUnsupported].
	Resize(size Size) error
}

// Result is the outcome of [Run].
type Result struct {
	ExitCode       int
	Stdout, Stderr []byte
	// Truncated reports that a stream was cut at Command.MaxOutput.
	Truncated bool
}

// Run runs cmd to its end and captures each stream that cmd does not direct
// elsewhere. After a time-out or cancellation the result has the output so far.
func Run(ctx context.Context, sb Sandbox, cmd Command) (Result, error) {
	if cmd.MaxOutput <= 0 {
		cmd.MaxOutput = DefaultMaxOutput
	}
	stdout, stderr := capture{limit: cmd.MaxOutput}, capture{limit: cmd.MaxOutput}
	if cmd.Stdout == nil {
		cmd.Stdout = &stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	process, err := sb.Start(ctx, cmd)
	if err != nil {
		return Result{}, err
	}
	code, err := process.Wait()
	return Result{ExitCode: code, Stdout: stdout.kept, Stderr: stderr.kept, Truncated: stdout.cut || stderr.cut}, err
}

// capture accepts everything, so that a full buffer never stalls the command.
type capture struct {
	kept  []byte
	limit int
	cut   bool
}

func (c *capture) Write(p []byte) (int, error) {
	room := min(len(p), c.limit-len(c.kept))
	c.kept = append(c.kept, p[:room]...)
	c.cut = c.cut || room < len(p)
	return len(p), nil
}

// A Remote is a [Sandbox] whose commands are no children of the caller, such as
// those in a container. They go on if the caller dies.
type Remote interface {
	// Signal signals a command, whoever started it, and all that the command started.
	// It reads cmd's Tag and ReadOnly. SIGKILL and SIGSTOP have taken effect when it
	// returns. With no such command it succeeds.
	Signal(ctx context.Context, cmd Command, signal syscall.Signal) error

	// Watch calls report with an [ErrUnavailable] that gives the cause when the sandbox
	// can no longer be reached, and with nil when it can again. It returns once ctx
	// ends, and does not count as use.
	Watch(ctx context.Context, report func(error))
}
