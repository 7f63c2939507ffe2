package backend

import (
	"errors"
	"fmt"

	"github.com/baton/baton/sandbox"
)

// Advise adds the fix to a container's error, unless that has its own. name is the user's for the sandbox.
func Advise(err error, name string) error {
	var ended interface{ ContainerEnded() }
	switch {
	case errors.As(err, &ended):
		return fmt.Errorf("%w; `baton start %s` brings the sandbox back", err, name)
	case errors.Is(err, sandbox.ErrOutOfMemory):
		return fmt.Errorf("%w: make a sandbox with more --memory", err)
	}
	return err
}
