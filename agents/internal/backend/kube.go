package backend

import (
	"cmp"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/kube"
)

var kubeDriver = driver{
	complete: func(s *Setup, wanted config.Provider, env []string) (err error) {
		getenv := func(name string) string { return environ.Get(env, name) }
		s.Image, s.RuntimeClass, s.StartTimeout = cmp.Or(wanted.Image, docker.DefaultImage), wanted.RuntimeClass, wanted.StartTimeout
		s.Cluster, err = kube.Cluster{
			Kubeconfig: InHome(wanted.Kubeconfig, getenv("HOME")), Context: wanted.Context, Namespace: wanted.Namespace,
			Path: getenv("PATH"), Home: getenv("HOME"),
		}.Complete(getenv)
		return err
	},
	open: func(s Site) (sandbox.Provider, error) {
		return kube.New(kube.Options{
			RootsDir: s.RootsDir, StateDir: s.stateDir(), GenerateID: s.generateID(),
			Cluster: s.Cluster, HostEnv: s.HostEnv, Image: s.Image, Report: report,
			RuntimeClass: s.RuntimeClass, StartTimeout: s.StartTimeout,
		})
	},
	place: func(s Setup) string { return s.Cluster.Context + "/" + s.Cluster.Namespace },
}
