package bwrap_test

import (
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/providertest"
)

func open(t testing.TB, opts bwrap.Options) *bwrap.Provider {
	t.Helper()
	p, err := bwrap.New(opts)
	enginetest.Must(t, err)
	return p
}

func options(t testing.TB) bwrap.Options {
	t.Helper()
	opts := bwrap.Options{StateDir: t.TempDir(), RootDir: t.TempDir()}
	if err := open(t, opts).Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	return opts
}

func TestConformance(t *testing.T) {
	for _, inPlace := range []bool{true, false} {
		t.Run(map[bool]string{true: "InPlace", false: "TemporaryRoot"}[inPlace], func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Backend {
				var clock enginetest.Clock
				opts := options(t)
				if opts.Now = clock.Now; !inPlace {
					opts.RootDir = ""
				}
				return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
			})
		})
	}
}
