package hostproc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"time"

	"github.com/baton/baton/sandbox"
)

// Args returns a command's program and arguments, with shell for a Script.
func Args(cmd sandbox.Command, shell string) ([]string, error) {
	if (len(cmd.Args) == 0) == (cmd.Script == "") {
		return nil, errors.New("a command needs either Args or Script")
	}
	if cmd.Script != "" {
		return []string{shell, "-c", cmd.Script}, nil
	}
	return cmd.Args, nil
}

// WithTimeout applies a command's Timeout, of which zero is none.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("%w after %v", sandbox.ErrTimeout, timeout))
}

// CheckSize refuses what no terminal can be.
func CheckSize(size sandbox.Size) error {
	if min(size.Cols, size.Rows) < 1 || max(size.Cols, size.Rows) > math.MaxUint16 {
		return fmt.Errorf("a PTY cannot be %dx%d", size.Cols, size.Rows)
	}
	return nil
}

// NoProgram is [exec.ErrNotFound] with words that fit the case.
type NoProgram string

func (e NoProgram) Error() string { return string(e) }

// Is matches [exec.ErrNotFound].
func (NoProgram) Is(target error) bool { return target == exec.ErrNotFound }
