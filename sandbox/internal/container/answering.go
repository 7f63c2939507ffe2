package container

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/sandbox"
)

// checkEvery is how long work may take before its engine is asked whether it is still there.
const checkEvery = 5 * time.Second

// A silence is the error of an engine that has let a probe run out of time, or of a paused container.
type silence struct{ error }

func (s silence) Unwrap() error { return s.error }

func paused(state State) error {
	return silence{fmt.Errorf("%w: %s", sandbox.ErrUnavailable, state.Cause)}
}

// whileAnswering gives up on work if the engine hangs, the way to it drops packets, or the
// container is paused. None of those closes a connection, and no fixed time suits every transfer.
func whileAnswering(ctx context.Context, engine Engine, ref Ref, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(checkEvery):
			}
			probing, stop := context.WithTimeout(ctx, statePatience)
			if err := engine.Probe(probing); err != nil && probing.Err() != nil {
				cancel(silence{err})
			} else if state, _ := engine.State(probing, ref); state.Paused {
				cancel(paused(state))
			}
			stop()
		}
	}()
	err := work(ctx)
	if cause := context.Cause(ctx); err != nil && isSilence(cause) {
		return cause
	}
	return err
}

func isSilence(err error) bool {
	_, is := errors.AsType[silence](err)
	return is
}
