package container

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/sandbox"
)

// probed is an engine whose probes take some time.
type probed struct {
	Engine
	takes time.Duration
}

func pass(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func (e probed) Probe(ctx context.Context) error {
	if pass(ctx, e.takes) != nil {
		return sandbox.ErrUnavailable
	}
	return nil
}

func (probed) State(context.Context, Ref) (State, error) { return State{Running: true}, nil }

func TestWorkLastsAsLongAsItsEngineAnswers(t *testing.T) {
	for takes, want := range map[time.Duration]error{time.Second: nil, time.Minute: sandbox.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := whileAnswering(t.Context(), probed{takes: takes}, Ref{}, func(ctx context.Context) error { return pass(ctx, time.Hour) })
			if took := time.Since(began); !errors.Is(err, want) || (err != nil && took != checkEvery+statePatience) {
				t.Errorf("with probes of %v, got %v after %v", takes, err, took)
			}
		})
	}
}

// hanging is an engine that starts no process.
type hanging struct{ probed }

func (hanging) Exec(ctx context.Context, _ Ref, _ Exec) (Stream, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAWatchThatCannotBeginReportsTheHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &box{remote: &remote{engine: hanging{probed{takes: time.Hour}}}}
		ctx, cancel := context.WithTimeout(t.Context(), checkEvery+statePatience+time.Second)
		defer cancel()
		var problem error
		if b.Watch(ctx, func(err error) { problem = err }); !errors.Is(problem, sandbox.ErrUnavailable) {
			t.Errorf("it reported %v", problem)
		}
	})
}

func TestWorkEndsWhenOnlyTheEngineAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := whileReachable(t.Context(), hanging{}, Ref{Owner: "owner"}, func(ctx context.Context) error { return pass(ctx, time.Hour) })
		if took := time.Since(began); !errors.Is(err, sandbox.ErrUnavailable) || took != knockEvery+knockPatience {
			t.Errorf("got %v after %v", err, took)
		}
	})
}

// slowToLearn is an engine that takes its container to be running for a moment after the end.
type slowToLearn struct {
	Engine
	learns time.Time
}

func (slowToLearn) Exec(context.Context, Ref, Exec) (Stream, error) {
	return nil, errors.New("no such process")
}

func (e slowToLearn) State(context.Context, Ref) (State, error) {
	return State{Running: time.Now().Before(e.learns), Cause: "it was deleted"}, nil
}

func TestACommandHasEndedWithItsContainer(t *testing.T) {
	for after, ended := range map[time.Duration]bool{0: true, time.Second / 10: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			r := &remote{engine: slowToLearn{learns: time.Now().Add(after)}, ref: Ref{Owner: "owner"}}
			if err := r.signal(t.Context(), sandbox.Command{Tag: "tag"}, "KILL"); (err == nil) != ended {
				t.Errorf("with an engine that learns of it after %v: %v", after, err)
			}
		})
	}
}
