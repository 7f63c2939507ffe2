package profile

import (
	"context"
	"errors"
)

func runCLI(Launch) error { return errors.ErrUnsupported }

// Hook is the whole life of a hook process. args follow the hidden argument.
func Hook(args []string) (exitCode int) { return len(args) }

// LooksIdle reports whether a terminal title says that the agent awaits a prompt.
func LooksIdle(base Base, title string) bool { return false }

// ConfirmIdle is asked once the title has looked idle for a moment. pid is the pane's program.
func ConfirmIdle(ctx context.Context, base Base, pid int, session string) bool { return false }
