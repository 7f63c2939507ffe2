package engine

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestASharedJobRunsOnceAndOnlyWhileItHasUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int32
		job := sharedJob{run: func(ctx context.Context) {
			running.Add(1)
			<-ctx.Done()
			running.Add(-1)
		}}
		want := func(count int32, when string) {
			synctest.Wait()
			if got := running.Load(); got != count {
				t.Errorf("%s, it runs %d times", when, got)
			}
		}
		for range 2 {
			leaveFirst, leaveSecond := job.join(), job.join()
			want(1, "with two users")
			leaveFirst()
			want(1, "with one user left")
			leaveSecond()
			want(0, "with no user")
		}
	})
}
