// Package kube provides sandboxes that are pods of any Kubernetes cluster, from version 1.30.
//
// A pod runs as an ordinary user, with no capabilities and no service-account token. Its
// files go in and out as tar streams, and what has been read of them is kept on this host.
// A pod that nobody uses any more ends by itself.
package kube

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
	"github.com/baton/baton/sandbox/internal/hostenv"
	"github.com/baton/baton/sandbox/internal/registry"
)

// Options configures a [Provider].
type Options struct {
	// Cluster is where pods go. What it leaves empty is found as kubectl would.
	Cluster Cluster
	// HostEnv returns the environment in which the cluster is reached: its proxies, and that of a credential
	// plugin. It is asked for each login, and no command sees it. The default is [os.Environ].
	HostEnv func() []string
	// Image defaults to debian:stable-slim.
	Image string
	// RuntimeClass names a stronger runtime of the cluster's, such as gvisor.
	RuntimeClass string
	// StartTimeout bounds the wait for a pod. The default is five minutes, which allows for a new node.
	StartTimeout time.Duration
	// Env holds NAME=value entries for every command. Nothing is inherited.
	Env []string
	// Report hears how a slow start is going, such as why a pod is pending.
	Report func(ctx context.Context, status string)

	// RootsDir holds the record of each sandbox's files. The default is the system's temporary folder.
	RootsDir string
	// StateDir holds the registry. The default is a folder in the user's state.
	StateDir string
	// DefaultTTL is the idle lifetime when Create gives none. The default is five minutes.
	DefaultTTL time.Duration
	// Grace is how long past its TTL a pod runs on if no process is left to delete it.
	// The default is ten minutes.
	Grace time.Duration

	// Now replaces the clock that idle time is measured on.
	Now func() time.Time
	// GenerateID replaces random ids. An id has up to 40 lower-case letters and digits.
	GenerateID func() string
}

// Provider makes pods. It is a [sandbox.RootKeeper] and a [sandbox.Discarder], and its
// sandboxes are [sandbox.Remote]. Providers with the same StateDir and Cluster see the
// same sandboxes, in any process.
type Provider struct{ *containers }

type containers = container.Provider

var (
	_ sandbox.Provider   = (*Provider)(nil)
	_ sandbox.RootKeeper = (*Provider)(nil)
	_ sandbox.Discarder  = (*Provider)(nil)
)

// New returns a provider. It does not call the cluster.
func New(opts Options) (*Provider, error) {
	if opts.StartTimeout < 0 {
		return nil, fmt.Errorf("StartTimeout is %v: it must be positive", opts.StartTimeout)
	}
	if opts.HostEnv == nil {
		opts.HostEnv = os.Environ
	}
	cluster, err := opts.Cluster.Complete(hostenv.Env(opts.HostEnv()).Get)
	if err != nil {
		return nil, err
	}
	if opts.Report == nil {
		opts.Report = func(context.Context, string) {}
	}
	opts.Image, opts.StartTimeout = cmp.Or(opts.Image, "debian:stable-slim"), cmp.Or(opts.StartTimeout, 5*time.Minute)
	core, err := container.New(container.Options{
		Engine: &engine{api: &api{Cluster: cluster, env: opts.HostEnv}, opts: opts}, Image: opts.Image, Env: opts.Env, Grace: opts.Grace,
		Target: cluster.Context + "\x00" + cluster.Namespace + "\x00" + cluster.Kubeconfig,
		Registry: registry.Options{
			Provider: "kube", RootsDir: opts.RootsDir, StateDir: opts.StateDir,
			DefaultTTL: opts.DefaultTTL, Now: opts.Now, GenerateID: opts.GenerateID,
		},
	})
	if err != nil {
		return nil, err
	}
	return &Provider{core}, nil
}

// Capabilities leaves out NetworkNone, which only some clusters enforce.
func (*Provider) Capabilities() sandbox.Capabilities {
	return sandbox.Capabilities{Isolated: true, Resources: true, BindingKey: true, ReadOnly: true}
}
