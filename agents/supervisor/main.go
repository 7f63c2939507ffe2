package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/external"
	_ "github.com/baton/baton/agents/internal/process/keeper/entry" // A keeper begins there, and never gets to Main.
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/relay"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// minThreads lets the kernel, which is fair to keys, schedule a flooding pane
// beside them on a small machine.
const minThreads = 4

// Main runs one of baton's own background processes if args, the command line
// without the program's name, asks for one. Otherwise handled is false. A binary
// can serve as an Executable if it calls Main first. As a keeper it does not get
// that far: that process lives and exits during package initialisation.
func Main(args []string, version string) (exitCode int, handled bool) {
	if len(args) == 0 {
		return 0, false
	}
	var err error
	switch args[0] {
	case wire.HookArg:
		return profile.Hook(args[1:]), true
	case wire.RelayArg:
		return relay.Main(args[1:]), true
	case wire.VisitArg:
		return external.Visit(args[1:]), true
	case wire.AgentArg:
		err = profile.Main(args[1:])
	case wire.ServerArg:
		if err = serveDetached(args[1:], version); errors.Is(err, errRunning) {
			err = nil // Any supervisor will do for the client.
		} else if err != nil {
			fmt.Print(err) // For the client, if it is still waiting.
		}
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "baton:", err)
		return 1, true
	}
	return 0, true
}

// serveDetached closes stdout to tell the client that started it that it is ready.
func serveDetached(args []string, version string) error {
	if len(args) != 3 {
		return errors.New("the supervisor is started by baton itself")
	}
	executable, err := proc.Self()
	if err != nil {
		return err
	}
	proc.SetName("baton-server")
	proc.CloseInherited()
	slog.SetLogLoggerLevel(slog.LevelWarn) // The library's news, such as a wait for a folder, is in the sandbox's own log.
	syscall.Umask(0o022)                   // Not the first client's: each request brings its own.
	runtime.MemProfileRate = 0             // Nothing reads the samples.
	runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), minThreads))
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return Serve(ctx, Options{
		Paths:      config.Paths{Home: args[0], ConfigFile: args[1], StateDir: args[2]},
		Executable: executable, Version: version, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Ready: func() { _ = unix.Dup2(int(os.Stderr.Fd()), int(os.Stdout.Fd())) },
		exit:  func() { os.Exit(0) },
	})
}
