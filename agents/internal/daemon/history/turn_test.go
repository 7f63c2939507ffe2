package history

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

func TestOutsideChangesGrowOneEntryUntilTheNextTurn(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.write("a", "1")
		s.expect("outside: a")
		s.write("a", "22")
		s.expect("outside: a")
		equal(t, "news of the same file", s.logged("changed outside any turn"), 1)
		s.write("b", "1")
		s.turn("ann", "c", "1")
		s.write("d", "1")
		s.expect("outside: a b", "ann: c", "outside: d")
		equal(t, "news of the turn's end", s.logged("ended turn 2 after 0s: ok; 1 file changed"), 1)
	})
}

func TestPausedTurnKeepsOnlyItsOwnChanges(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		held := s.begin("ann")
		s.write("a", "ann\n")
		pause(held)
		s.turn(control.Operator, "b", "1")
		s.write("c", "1")
		resume(held)
		s.write("d", "1")
		s.end(held)
		s.expect("ann: a d", "operator: b", "outside: c")
		equal(t, "the problem", s.entries()[0].Problem, "")
	})
}

func TestPausedTurnAdmitsToTheOperatorsEditOfItsLines(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		held := s.begin("ann")
		s.write("README", "ann\n")
		pause(held)
		s.turn(control.Operator, "README", "the operator\n")
		resume(held)
		s.end(held)
		const want = "its changes to README include those that the operator made while it was paused"
		equal(t, "the problem", s.entries()[0].Problem, want)
	})
}

func TestNextCheckpointStandsInForOneThatFailed(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		t.Run(fmt.Sprint("crashes=", crashes), func(t *testing.T) {
			inShop(t, "", func(t *testing.T, s *shop) {
				held := s.begin("ann")
				s.write("a", "1")
				s.failing(sandbox.ErrUnavailable, func() { equal(t, "a fresh checkpoint", held.End(), false) })
				s.finish(held)
				if crashes {
					s.crash()
				}
				<-s.TakeMissing(t.Context())
				s.write("b", "1")
				s.expect("ann: a", "outside: b")
				failsWith(t, errors.New(s.entries()[0].Problem), "a checkpoint failed")
			})
		})
	}
}

func TestTurnThatBeginsWithNoCheckpointTakesOverWhatWasOwed(t *testing.T) {
	for _, crashes := range []bool{false, true} {
		t.Run(fmt.Sprint("crashes=", crashes), func(t *testing.T) {
			inShop(t, "", func(_ *testing.T, s *shop) {
				var next *Turn
				held := s.begin("ann")
				s.write("a", "1")
				s.failing(sandbox.ErrUnavailable, func() {
					s.end(held)
					next = s.begin("bob")
				})
				if crashes {
					next = s.Adopt(s.crash()[0])
				}
				s.end(next)
				s.write("b", "1")
				s.expect("ann: ", "bob: a", "outside: b")
			})
		})
	}
}

func TestAbandonedTurnGetsItsChangesAndAPlaceInLineIsForgotten(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.begin("ann")
		s.queue("bob", turn.Held)
		s.write("a", "1")
		for _, row := range s.crash() {
			s.Abandon(row, "its keeper died")
		}
		s.expect("ann: a")
		equal(t, "the outcome", s.entries()[0].Outcome, control.OutcomeInterrupted)
		equal(t, "open turns", len(s.crash()), 0)
	})
}

func TestTurnWhoseEndWasNeverStoredEndsAtTheNext(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.begin("ann").End()
		s.begin("bob")
		open := s.crash()
		equal(t, "open turns", len(open), 1)
		equal(t, "the holder", open[0].Agent, "bob")
		equal(t, "news", s.logged("its end was not recorded at the time"), 1)
	})
}

func TestShortageRefusesATurn(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.write("a", "1")
		refused := s.queue("ann", turn.Held)
		s.failing(fmt.Errorf("%w: %w", sandbox.ErrUnavailable, syscall.EMFILE), func() {
			err := refused.Prepare(t.Context(), false)
			failsWith(t, err, "too many files open")
			equal(t, "a refusal", errors.Is(err, wire.Refused), true)
		})
		s.end(refused)
		s.expect("ann: ", "outside: a")
	})
}

func TestHandOverWaitsOnlyOnceForASlowCheckpoint(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		answer := make(chan struct{})
		s.disk.fault.Store(new(func(ctx context.Context) error {
			<-answer
			return ctx.Err()
		}))
		reader := s.catchUpAside(t.Context())
		time.Sleep(time.Second)
		equal(t, "busy", s.Busy(), true)

		began := time.Now()
		held := s.begin("ann")
		s.write("a", "1")
		held.End()
		equal(t, "the wait of two hand-overs", time.Since(began), checkpointPatience)
		s.finish(held)
		close(answer)
		<-reader
		s.turn("bob", "b", "1")
		s.expect("ann: a", "bob: b")
		equal(t, "the next turn's problem", s.entries()[1].Problem, "")
		equal(t, "complaints", s.logged(errSlow.Error()), 1)
	})
}

func TestWaitingTurnSharesTheLastCheckpoint(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		held, next := s.begin("ann"), s.queue("bob", turn.Held)
		equal(t, "a fresh checkpoint", held.End(), true)
		next.FollowAtOnce()
		s.finish(held)
		s.failing(sandbox.ErrUnavailable, func() { s.grant(next) })
		s.end(next)
		equal(t, "the problem", s.entries()[1].Problem, "")
	})
}

func TestTurnsGoOnWithCheckpointsSwitchedOff(t *testing.T) {
	inShop(t, "enabled = false", func(t *testing.T, s *shop) {
		s.turn("ann", "a", "1")
		s.expect("ann: ")
		_, err := s.Changes(t.Context(), control.Span{Turn: 1})
		failsWith(t, err, "switched off")
		equal(t, "complaints", s.logged("checkpoint"), 0)
	})
}

func TestReadersDoNotDisturbTurns(t *testing.T) {
	inShop(t, "keep = '2s'", func(t *testing.T, s *shop) {
		var want []string
		for i := range 8 {
			var readers sync.WaitGroup
			for range 3 {
				readers.Go(func() {
					_, turnsErr := s.Turns(t.Context(), control.TurnsOptions{})
					_, changesErr := s.Changes(t.Context(), control.Span{})
					if err := errors.Join(turnsErr, changesErr); err != nil {
						t.Error(err)
					}
				})
			}
			s.turn("ann", fmt.Sprint(i), "1")
			readers.Wait()
			want = append(want, fmt.Sprint("ann: ", i))
		}
		s.expect(want...)
	})
}
