package engine

import (
	"context"
	"sync"
)

// A sharedJob is work in the background that runs once for all who need it, and only while somebody does.
type sharedJob struct {
	// run does the work until its context ends.
	run func(context.Context)

	mu    sync.Mutex
	users int
	stop  context.CancelFunc
}

// join starts the job unless it is running. The last user's call of leave stops it.
func (j *sharedJob) join() (leave func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.users == 0 {
		ctx, stop := context.WithCancel(context.Background())
		j.stop = stop
		go j.run(ctx)
	}
	j.users++
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.users--
		if j.users == 0 {
			j.stop()
		}
	}
}
