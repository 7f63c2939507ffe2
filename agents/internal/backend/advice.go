package backend

import (
	"errors"
	"fmt"

	"github.com/baton/baton/sandbox"
)

// Ended tells a container that takes a start to bring back from an engine that is out of reach.
func Ended(err error) bool {
	var ended interface{ ContainerEnded() }
	return errors.As(err, &ended)
}

// Advise adds the fix to a container's error, unless that has its own. name is the user's for the sandbox.
func Advise(err error, name string) error {
	switch {
	case Ended(err):
		return fmt.Errorf("%w; `baton start %s` brings the sandbox back", err, name)
	case errors.Is(err, sandbox.ErrOutOfMemory):
		return fmt.Errorf("%w: make a sandbox with more --memory", err)
	}
	return err
}
