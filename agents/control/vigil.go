package control

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

const (
	// A request that takes long looks at the supervisor after firstLook, and then less often.
	firstLook, lastLook = time.Second, 4 * time.Second
	// answerPatience is how long a supervisor that is running gets to show that it still answers.
	answerPatience = 5 * time.Second
)

// endless are the streams that are open for as long as a screen or a session is.
var endless = []wire.Op{wire.OpWatchChanges, wire.OpEvents, wire.OpProcesses, wire.OpToolsOpen, wire.OpTasks}

// OnUnanswered sets a function to call when a request waits for a supervisor that is stopped or
// hangs. Once that is over, it is called with an empty problem. The calls come from another goroutine.
func (c *Client) OnUnanswered(tell func(problem string)) { c.rpc.onUnanswered.Store(&tell) }

// deadlineIn returns the deadline for a limit, where zero is none.
func deadlineIn(limit time.Duration) time.Time {
	if limit <= 0 {
		return time.Time{}
	}
	return time.Now().Add(limit)
}

// A vigil watches the supervisor while one request waits for it. Waiting is normal, as for a
// turn, so it acts only once the supervisor answers nobody.
type vigil struct {
	client *rpcClient
	request
	// cancel ends the request and the vigil. end ends only the vigil.
	cancel context.CancelCauseFunc
	end    context.CancelFunc
	began  time.Time
	// hush stops the calls of the function that [Tasks.OnWait] has set.
	hush func()
	// answered is set once the response has begun.
	answered atomic.Bool
}

// beginVigil returns the context for the request, which the vigil cancels if it gives up.
func (c *rpcClient) beginVigil(ctx context.Context, r request) (context.Context, *vigil) {
	v := &vigil{client: c, request: r, began: time.Now()}
	ctx, v.cancel = context.WithCancelCause(ctx)
	watching, end := context.WithCancel(ctx)
	v.end, v.hush = end, c.followTasks(ctx, r)
	if r.op != wire.OpStatus && (c.onUnanswered.Load() != nil || !r.deadline.IsZero() || r.patience > 0) {
		go v.keep(watching)
	}
	return ctx, v
}

func (v *vigil) close() {
	v.hush()
	v.cancel(nil)
}

// follow makes the vigil last until the response's body is closed.
func (v *vigil) follow(response *http.Response) {
	v.answered.Store(true)
	if !v.streamed {
		v.hush()
	}
	if response.StatusCode == http.StatusSwitchingProtocols || slices.Contains(endless, v.op) {
		v.end()
	}
	if response.StatusCode != http.StatusSwitchingProtocols { // That body is also written to.
		response.Body = vigilBody{response.Body, v}
	}
}

type vigilBody struct {
	io.ReadCloser
	vigil *vigil
}

func (b vigilBody) Close() error {
	defer b.vigil.close()
	return b.ReadCloser.Close()
}

// keep checks now and then that the supervisor answers, until ctx ends or the request has waited too long.
func (v *vigil) keep(ctx context.Context) {
	lastHeard, told := v.began, false
	tell := func(problem string) {
		if listener := v.client.onUnanswered.Load(); listener != nil && told != (problem != "") {
			(*listener)(problem)
		}
		told = problem != ""
	}
	defer tell("")
	for pause := firstLook; v.sleep(ctx, pause); pause = min(2*pause, lastLook) {
		problem := v.look(ctx)
		now := time.Now()
		pastDeadline := !v.deadline.IsZero() && now.After(v.deadline)
		outOfPatience := v.patience > 0 && now.Sub(lastHeard) >= v.patience
		switch {
		case ctx.Err() != nil:
			return
		case problem == "":
			lastHeard = now
		case pastDeadline || outOfPatience:
			v.cancel(wire.Timeout.With("gave up waiting: " + problem))
			return
		default:
			pause = firstLook / 2
		}
		tell(problem)
	}
}

// sleep pauses, but not past the deadline. It reports false if ctx ended first.
func (v *vigil) sleep(ctx context.Context, pause time.Duration) bool {
	if left := time.Until(v.deadline); left > 0 {
		pause = min(pause, left)
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// look says what is wrong with the supervisor, if the request is waiting for it.
func (v *vigil) look(ctx context.Context) (problem string) {
	if v.atWork != nil && v.atWork() {
		return ""
	}
	status, err := v.client.status(ctx, answerPatience)
	if hang, hangs := errors.AsType[hangError](err); hangs {
		return hang.Error()
	}
	if err == nil && !status.Running && !v.answered.Load() && time.Since(v.began) > answerPatience {
		return "the supervisor has not come up yet: see " + wire.ServerLog(v.client.server.Paths)
	}
	return ""
}
