package kube_test

import (
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/kube"
	"github.com/baton/baton/sandbox/providertest"
)

func options(t testing.TB) kube.Options {
	return kube.Options{
		Cluster: kube.Cluster{Kubeconfig: enginetest.Setting(t, "BATON_TEST_KUBE")}, Image: enginetest.Image,
		StateDir: t.TempDir(), RootsDir: t.TempDir(),
	}
}

func open(t testing.TB, opts kube.Options) *kube.Provider {
	t.Helper()
	p, err := kube.New(opts)
	enginetest.Must(t, err)
	return p
}

func TestKubeConformance(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Backend {
		var clock enginetest.Clock
		opts := options(t)
		opts.Now = clock.Now
		return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
	})
}
