package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

// watch starts a watcher. news returns what it has sent since the last call, once a rescan has had time.
func (s *shop) watch() (news func() string) {
	sent := make(chan string, 100)
	go func() {
		err := s.Watch(s.t.Context(), func(now control.TurnChanges) error {
			sent <- fmt.Sprintf("turn %d live=%v [%s]", now.Turn, now.Live, pathsOf(now.Changes))
			return nil
		})
		sent <- fmt.Sprint("returned ", err)
	}()
	return func() string {
		time.Sleep(2 * lastRescan)
		var all []string
		for len(sent) > 0 {
			all = append(all, <-sent)
		}
		return strings.Join(all, "; ")
	}
}

func TestWatchFollowsATurnAndThenOutsideChanges(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		news := s.watch()
		equal(t, "at first", news(), "turn 0 live=false []")
		held := s.begin("ann")
		equal(t, "at the grant", news(), "turn 1 live=true []")
		s.write("a", "1")
		equal(t, "after an edit", news(), "turn 1 live=true [a]")
		equal(t, "with no edit", news(), "")
		s.end(held)
		equal(t, "at the end", news(), "turn 1 live=false [a]")
		s.write("b", "1")
		s.entries()
		equal(t, "after an outside change", news(), "turn 2 live=false [b]")
	})
}

func TestWatchDoesNotFlashTheTurnBeforeAsOneEnds(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "1")
		held := s.begin("bob")
		s.write("b", "1")
		news := s.watch()
		equal(t, "at first", news(), "turn 2 live=true [b]")
		held.End()
		time.Sleep(50 * time.Millisecond) // A turn's end is stored a moment after its last checkpoint.
		s.finish(held)
		equal(t, "at the end", news(), "turn 2 live=false [b]")
	})
}

func TestWatchEndsWithItsSandbox(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		news := s.watch()
		news()
		must(t, s.opts.Journal.Remove())
		equal(t, "after the removal", news(), "returned <nil>")
	})
}
