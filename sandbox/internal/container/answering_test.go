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

func TestWorkLastsAsLongAsItsEngineAnswers(t *testing.T) {
	for takes, want := range map[time.Duration]error{time.Second: nil, time.Minute: sandbox.ErrUnavailable} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			err := whileAnswering(t.Context(), probed{takes: takes}, func(ctx context.Context) error { return pass(ctx, time.Hour) })
			if took := time.Since(began); !errors.Is(err, want) || (err != nil && took != checkEvery+statePatience) {
				t.Errorf("with probes of %v, got %v after %v", takes, err, took)
			}
		})
	}
}
