package docker_test

import (
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/providertest"
)

func options(t testing.TB) docker.Options {
	return docker.Options{
		Endpoint: docker.Endpoint{Host: enginetest.Setting(t, "BATON_TEST_DOCKER")}, Image: enginetest.Image,
		StateDir: t.TempDir(), RootsDir: t.TempDir(),
	}
}

func open(t testing.TB, opts docker.Options) *docker.Provider {
	t.Helper()
	p, err := docker.New(opts)
	enginetest.Must(t, err)
	return p
}

func TestDockerConformance(t *testing.T) {
	for _, inPlace := range []bool{true, false} {
		t.Run(map[bool]string{true: "InPlace", false: "Copy"}[inPlace], func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Backend {
				var clock enginetest.Clock
				opts := options(t)
				if opts.Now = clock.Now; inPlace {
					opts.RootDir = t.TempDir()
				}
				return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
			})
		})
	}
}
