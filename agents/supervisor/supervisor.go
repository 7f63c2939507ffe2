// Package supervisor is the background process that owns sandboxes, turns and
// panes. Programs reach it through package control.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/mcpserver"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/api"
	"github.com/baton/baton/agents/internal/daemon/engine"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/report"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

const (
	// lockWait lets a supervisor that is stopping finish.
	lockWait  = 15 * time.Second
	lockRetry = 5 * time.Millisecond
	// lastWords is how long clients get to read the end of their streams.
	lastWords = time.Second
)

// Options configures [Serve].
type Options struct {
	Paths config.Paths
	// Executable is a baton binary, for the keepers of panes.
	Executable string
	Version    string
	// Log gets the failures that no client is waiting for. Nil discards them.
	Log *slog.Logger
	// Ready is called once clients can connect.
	Ready func()

	// exit is set for a process that is nothing but a supervisor.
	exit func()
}

// Serve runs a supervisor until ctx is cancelled or a client stops it. Either way
// it ends every pane and command first.
func Serve(ctx context.Context, opts Options) error {
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	lock, err := becomeOnlySupervisor(ctx, opts.Paths)
	if err != nil {
		return err
	}
	defer lock.Close()
	lasting := context.WithoutCancel(ctx)
	core, err := engine.Open(lasting, launch.Options{Paths: opts.Paths, Executable: opts.Executable, Log: opts.Log})
	if err != nil {
		return err
	}
	listener, err := listen(opts, core.RemakeSockets)
	if err != nil {
		return errors.Join(err, core.Close())
	}

	serving, endStreams := context.WithCancelCause(lasting)
	defer endStreams(nil)
	shutdown := sync.OnceValue(func() error {
		err := core.Shutdown(lasting)
		endStreams(wire.ErrClosing)
		listener.Close()
		return errors.Join(err, core.Close(), lock.Close())
	})
	server := api.NewServer(serving, api.Options{Engine: core, Version: opts.Version, Shutdown: shutdown, Exit: opts.exit})
	server.ErrorLog = slog.NewLogLogger(opts.Log.Handler(), slog.LevelError)
	defer context.AfterFunc(ctx, func() { _ = shutdown() })()
	if opts.Ready != nil {
		opts.Ready()
	}

	go func() { _ = server.Serve(core.Host.Guests()) }() // It ends when the engine closes.
	err = server.Serve(listener)
	if errors.Is(err, net.ErrClosed) {
		err = nil
	}
	err = errors.Join(err, shutdown())
	closing, cancel := context.WithTimeout(lasting, lastWords)
	defer cancel()
	if server.Shutdown(closing) != nil {
		server.Close()
	}
	return err
}

var errRunning = errors.New("a supervisor is running already: use it, or end it with `baton server stop`")

func becomeOnlySupervisor(ctx context.Context, paths config.Paths) (*flock.Flock, error) {
	if err := paths.MakeDirs(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(wire.ServerLock(paths))
	for other := control.NewClient(control.Options{Paths: paths}); ; time.Sleep(lockRetry) {
		if locked, err := lock.TryLock(); err != nil || locked {
			return lock, err
		}
		// A client that is killed while its supervisor comes up lets the next one start a second.
		if status, _ := other.ServerStatus(ctx); status.Running {
			return nil, errRunning
		}
		if ctx.Err() != nil {
			return nil, fmt.Errorf("another supervisor holds %s but does not answer: "+
				"run `kill -9` on the process named baton-server, which ends no agent (%w)", lock.Path(), ctx.Err())
		}
	}
}

// ServeMCP is an MCP server on stdin and stdout that acts as one attached agent. It
// returns when its client disconnects or ctx ends. opts.OnChange is not called.
func ServeMCP(ctx context.Context, client *control.Client, sandbox, agent string, opts control.ToolsOptions) error {
	return mcpserver.Serve(ctx, client, sandbox, agent, opts)
}

// FindProfile describes a profile as a supervisor would, and needs none. The error is
// a mistake in the name or the settings. A program that the PATH in env lacks is
// only the profile's Problem.
func FindProfile(settings config.Settings, name string, env []string) (control.Profile, error) {
	return profile.Describe(settings, name, env)
}

// Report returns a bug report on one sandbox, as Markdown. It works from the ledger
// when no supervisor answers, and holds no environment values.
func Report(ctx context.Context, opts control.Options, sandbox, version string) (string, error) {
	return report.Write(ctx, opts, sandbox, version)
}
