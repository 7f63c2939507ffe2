package journal

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestOnlySlowWorkIsToldWithItsLatestStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tasks Tasks
		var told atomic.Pointer[control.Task]
		told.Store(&control.Task{})
		go func() {
			_ = tasks.Watch(t.Context(), func(task control.Task) error {
				told.Store(&task)
				return nil
			})
		}()
		after := func(d time.Duration, want control.Task) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if got := *told.Load(); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
		const almost = slowAfter - time.Millisecond
		for range 3 {
			end := tasks.Begin("quick")
			after(almost, control.Task{})
			end()
		}

		end := tasks.Begin("undo")
		after(slowAfter, control.Task{What: "undo"})
		time.Sleep(readable / 2)
		var done atomic.Int64
		endStep := tasks.Count("files", 9, func() int { return int(done.Load()) })
		after(readable, control.Task{What: "undo"})
		done.Store(4)
		after(readable, control.Task{What: "files", Done: 4, Total: 9})
		endStep()
		after(readable, control.Task{What: "undo"})
		end()
		after(0, control.Task{})

		end = tasks.Begin("its next part")
		after(readable, control.Task{What: "its next part"})
		end()
		after(readable, control.Task{})
		defer tasks.Begin("other work")()
		after(almost, control.Task{})
	})
}
