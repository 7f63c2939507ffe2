package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// checkpointPatience is how long a hand-over waits for its checkpoint.
const checkpointPatience = 30 * time.Second

var errSlow = fmt.Errorf("it took longer than %v: git-ignore the folders that need no undo", checkpointPatience)

// atHandOver runs step with the turnstile, and holds the turn up for no longer than checkpointPatience.
// It returns any failure, which it has already put in the turn's record and in the log.
func (t *Turn) atHandOver(ctx context.Context, step func(context.Context) error) error {
	r := t.recorder
	ctx, cancel := context.WithTimeoutCause(ctx, checkpointPatience, errSlow)
	defer cancel()
	defer r.opts.Journal.Tasks.Begin("Taking a checkpoint")()
	failure := r.throughTurnstile(ctx, step)
	if failure == nil {
		return nil
	}
	cause := cmp.Or(context.Cause(ctx), failure)

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case errors.Is(cause, errors.ErrUnsupported), errors.Is(cause, workspace.ErrTurnEnded):
	case errors.Is(cause, errSwitchedOff):
		t.row.Problem = cmp.Or(t.row.Problem, cause.Error())
	default:
		problem := "a checkpoint failed: " + cause.Error()
		t.row.Problem = cmp.Or(t.row.Problem, problem)
		r.slow = errors.Is(cause, errSlow) && r.Busy()
		r.store.complain(problem)
	}
	return failure
}

// throughTurnstile runs step with the turnstile. It fails at once if an earlier hand-over has
// already given up on whoever holds that, so that one slow checkpoint delays only one turn.
func (r *Recorder) throughTurnstile(ctx context.Context, step func(context.Context) error) error {
	r.mu.Lock()
	hopeless := r.slow
	r.retention.interrupt()
	r.mu.Unlock()
	if hopeless {
		return errSlow
	}
	leave, err := r.enterTurnstile(ctx)
	if err != nil {
		return err
	}
	defer leave()
	return step(ctx)
}

// shortage returns why no turn may begin, if its checkpoint failed because the machine has
// run out of something. Otherwise it returns nil.
func shortage(failure error) error {
	if advice, short := ShortageAdvice(failure); short {
		return wire.Refused.With("no turn begins that baton cannot record, and " + advice + ", and try again")
	}
	return nil
}

// ShortageAdvice says what the machine has run out of and what to do, if that is the cause of a failure.
func ShortageAdvice(failure error) (advice string, short bool) {
	for cause, fix := range map[syscall.Errno]string{
		syscall.ENOSPC: "the disk is full: free some space",
		syscall.EDQUOT: "your disk quota is used up: free some space",
		syscall.EMFILE: "the supervisor has too many files open: close some panes",
		syscall.ENFILE: "the machine has too many files open: end some programs",
		syscall.ENOMEM: "the machine is out of memory: end some programs",
	} {
		if errors.Is(failure, cause) {
			return fix, true
		}
	}
	return "", false
}
