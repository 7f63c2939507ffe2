package control

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// A Task is work of the supervisor's own that has taken over a second, such as a large checkpoint or undo.
// The zero Task means that there is none.
type Task struct {
	// What is for people to read, and may change between versions. It may quote a name.
	What string
	// Done counts the items so far, of Total. Either is zero if it is unknown.
	Done, Total int
}

// Tasks groups the requests about the supervisor's slow work.
type Tasks struct{ rpc *rpcClient }

// Watch yields a sandbox's task whenever it has changed, a few times a second at most. It starts no supervisor.
func (t Tasks) Watch(ctx context.Context, sandbox string) iter.Seq2[Task, error] {
	return stream[Task](ctx, t.rpc, request{op: wire.OpTasks, sandbox: sandbox, direct: true}, wire.None{})
}

// OnWait sets a function that shows why a request is slow. Once any request of this client's has waited for a second, tell
// gets each task of that request's sandbox, and the zero Task before the request returns. It gets none while the
// request's own command runs. The calls may come from other goroutines.
func (t Tasks) OnWait(tell func(Task)) { t.rpc.onTask.Store(&tell) }

// idleFor returns a channel that fires once a sandbox has shown no task for limit. After ctx has ended, no task puts that off.
func (t Tasks) idleFor(ctx context.Context, sandbox string, limit time.Duration) <-chan time.Time {
	idle := time.NewTimer(limit)
	go t.whileAny(ctx, sandbox, func() { idle.Reset(limit) })
	return idle.C
}

// whileAny calls atWork about once a second while a sandbox has a task, until ctx ends.
// It asks anew each time, since an open watch cannot tell steady work from a stopped supervisor.
func (t Tasks) whileAny(ctx context.Context, sandbox string, atWork func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(firstLook):
		}
		for _, err := range t.Watch(ctx, sandbox) { // The first that it yields is never the zero Task.
			if err == nil {
				atWork()
			}
			break
		}
	}
}

// followTasks serves [Tasks.OnWait] for one request, until stop is called.
func (c *rpcClient) followTasks(ctx context.Context, r request) (stop func()) {
	listener := c.onTask.Load()
	if listener == nil || r.sandbox == "" || slices.Contains(endless, r.op) {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var mu sync.Mutex
	var told Task
	tell := func(task Task) {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() != nil || (r.running != nil && r.running()) {
			task = Task{}
		}
		if task != told {
			told = task
			(*listener)(task)
		}
	}
	timer := time.AfterFunc(firstLook, func() {
		for task := range (Tasks{c}).Watch(ctx, r.sandbox) { // A failure comes with the zero Task, and is the request's to report.
			tell(task)
		}
	})
	return func() {
		timer.Stop()
		cancel()
		tell(Task{})
	}
}
