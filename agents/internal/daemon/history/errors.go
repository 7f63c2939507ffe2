package history

import (
	"cmp"
	"errors"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
)

// NoSuchTurn is the answer to a request about a turn that the named sandbox has not had.
func NoSuchTurn(sandbox string, number int) error {
	return wire.NotFound.Withf("%s has no turn %d: see `baton turns %[1]s`", sandbox, number)
}

func errStillGoingOn(sandbox string, number int) error {
	return wire.Refused.Withf("turn %d is still going on: wait for it, or end it with `baton release %s`", number, sandbox)
}

func errNoCheckpointYet(sandbox string) error {
	return wire.Refused.Withf("%s has no checkpoint yet: run `baton start %[1]s`", sandbox)
}

// ErrStopped means that there are no files to take a checkpoint of.
var ErrStopped = errors.New("the sandbox is not running")

func errNoCheckpoints(row ledger.Turn) error {
	why := cmp.Or(row.Problem, "they have expired: see [checkpoints] in config.toml")
	return wire.Refused.Withf("turn %d has no checkpoints: %s", row.Number, why)
}

func errOutside(stored ledger.Sandbox, at string) error {
	return wire.Invalid.Withf("%s is outside %s: give a path from the top of its folder", at, stored.Name)
}
