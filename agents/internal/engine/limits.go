package engine

import (
	"fmt"

	"github.com/baton/baton/agents/internal/wire"
)

// The limits stop a script that has run away, long before the machine would.
const (
	maxSandboxes = 1000
	maxAgents    = 200
	maxPanes     = 250
	maxWaiters   = 500
)

// checkRoom refuses one more of something. fix says how to make room.
func checkRoom(has, limit int, what, fix string) error {
	if has < limit {
		return nil
	}
	return wire.Refused.With(fmt.Sprintf("there are %d %s already, which is the limit: %s", has, what, fix))
}
