// Package relay is the process that a keeper runs in place of a program which cannot
// be its child, or must not have its terminal. It starts the program through the
// provider, and carries the streams, the terminal's size and the signals.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

const (
	orderVariable = "BATON_RELAY"
	// passPrefix keeps the program's variables from meaning anything to the relay.
	passPrefix = "BATON_PASS_"
	// hostPrefix does the same for the variables with which the engine or the cluster is reached.
	hostPrefix = "BATON_HOST_"
	// exitFailed is what baton exits with when the failure is its own.
	exitFailed = 125
	// pipeGrace lets the output that is on its way arrive.
	pipeGrace = time.Second
)

type order struct {
	Site                   backend.Site
	Sandbox, Name          string
	ReadOnly, EndSurvivors bool
	// InPane means that the supervisor shows what the relay reports.
	InPane bool
}

// Command returns what a keeper runs so that cmd runs in a sandbox. name is the user's name for that sandbox.
func Command(executable string, site backend.Site, id, name string, cmd sandbox.Command) (sandbox.HostCommand, error) {
	encoded, err := json.Marshal(order{site, id, name, cmd.ReadOnly, cmd.EndSurvivors, cmd.PTY != nil})
	env := []string{orderVariable + "=" + string(encoded), "GOMAXPROCS=2"}
	env = slices.Concat(env, wrap(passPrefix, cmd.Env), wrap(hostPrefix, site.HostEnv()))
	return sandbox.HostCommand{Args: append([]string{executable, wire.RelayArg}, cmd.Args...), Env: env, Dir: "/"}, err
}

func wrap(prefix string, env []string) (wrapped []string) {
	for _, entry := range env {
		wrapped = append(wrapped, prefix+entry)
	}
	return wrapped
}

// unwrap finds what wrap has put in this process's environment.
func unwrap(prefix string) (env []string) {
	for _, entry := range os.Environ() {
		if passed, is := strings.CutPrefix(entry, prefix); is {
			env = append(env, passed)
		}
	}
	return env
}

// Main is the whole life of a relay. args are the program and its arguments.
func Main(args []string) (exitCode int) {
	var o order
	if err := json.Unmarshal([]byte(os.Getenv(orderVariable)), &o); err != nil {
		fmt.Fprintln(os.Stderr, "baton: a relay is started by baton itself")
		return exitFailed
	}
	proc.SetName("baton-relay")
	r := &relay{order: o, report: keeper.OpenReport(!o.Site.Can().Remote)}
	r.onTerminal = term.IsTerminal(syscall.Stdin) && term.IsTerminal(syscall.Stdout) && term.IsTerminal(syscall.Stderr) && !inBackground()
	r.cmd = sandbox.Command{
		Args: args, ReadOnly: o.ReadOnly, EndSurvivors: o.EndSurvivors, Tag: keeper.IDAbove(), Stdout: os.Stdout, Stderr: os.Stderr,
	}
	r.cmd.Env, r.Site.Env = unwrap(passPrefix), unwrap(hostPrefix)
	return r.run()
}

type relay struct {
	order
	cmd    sandbox.Command
	report keeper.Report
	// onTerminal means that all three streams are a terminal, so that the program is to have one too.
	onTerminal bool
}

func (r *relay) run() (exitCode int) {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGWINCH)
	// A reader that leaves is to end the program, and not the relay: see closedPipe. Output can come before start returns.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	restore := r.takeInput()
	defer restore()

	// Until it has started there is nothing to pass a signal on to.
	starting, stopWatching := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	spare := context.AfterFunc(starting, cancel)
	sb, process, err := r.start(ctx)
	spare()
	stopWatching()
	if err != nil {
		r.report.Say(r.explain(err))
		return exitFailed
	}
	r.report.Started()
	go r.forward(ctx, sb, process, signals)

	code, err := process.Wait()
	if err == nil {
		r.report.Ended()
		return code
	}
	restore()
	r.report.Say(r.explain(err))
	if !r.InPane {
		fmt.Fprintln(os.Stderr, "baton:", printable(r.explain(err)))
	}
	if errors.Is(err, sandbox.ErrOutOfMemory) {
		return code
	}
	return exitFailed
}

func (r *relay) start(ctx context.Context) (sandbox.Sandbox, sandbox.Process, error) {
	provider, err := r.Site.Open()
	if err != nil {
		return nil, nil, err
	}
	sb, err := provider.Connect(ctx, r.Sandbox)
	if err != nil {
		return nil, nil, err
	}
	if !r.onTerminal {
		closed := r.closedPipe(ctx, sb)
		r.cmd.Stdout, r.cmd.Stderr = pipeEnd{os.Stdout, closed}, pipeEnd{os.Stderr, closed}
	}
	process, err := sb.Start(ctx, r.cmd)
	return sb, process, err
}

func (r *relay) explain(err error) string { return backend.Advise(err, r.Name).Error() }

// printable keeps what an engine or a container said from being an escape sequence.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}

// forward passes on signals and the terminal's size. It ignores errors: if the sandbox cannot be reached, Wait says so.
func (r *relay) forward(ctx context.Context, sb sandbox.Sandbox, process sandbox.Process, signals <-chan os.Signal) {
	for received := range signals {
		number, _ := received.(syscall.Signal)
		if number != syscall.SIGWINCH {
			go r.signal(ctx, sb, number)
		} else if r.onTerminal {
			_ = process.Resize(terminalSize())
		}
	}
}

func (r *relay) signal(ctx context.Context, sb sandbox.Sandbox, number syscall.Signal) {
	if remote, is := sb.(sandbox.Remote); is {
		_ = remote.Signal(ctx, r.cmd, number)
	}
}

// closedPipe ends a program whose reader has left, as in `baton exec api -- yes | head`.
// One that ignores SIGPIPE, as Python does, counts on a write to fail, which none does in a
// container. So if it is still writing a little later, it gets SIGTERM.
func (r *relay) closedPipe(ctx context.Context, sb sandbox.Sandbox) (wrote func()) {
	writes := make(chan struct{})
	go func() {
		for _, number := range []syscall.Signal{syscall.SIGPIPE, syscall.SIGTERM} {
			<-writes
			r.signal(ctx, sb, number)
			time.Sleep(pipeGrace)
		}
	}()
	return func() {
		select {
		case writes <- struct{}{}:
		default:
		}
	}
}

type pipeEnd struct {
	file   *os.File
	closed func()
}

func (p pipeEnd) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	if errors.Is(err, syscall.EPIPE) {
		p.closed()
		return len(data), nil
	}
	return n, err
}

// inBackground reports whether reading the terminal would stop this process.
func inBackground() bool {
	foreground, err := unix.IoctlGetInt(syscall.Stdin, unix.TIOCGPGRP)
	return err == nil && int32(foreground) != int32(syscall.Getpgrp())
}

// takeInput gives the program its input. A terminal becomes raw, since the program's own does the editing.
func (r *relay) takeInput() (restore func()) {
	if !inBackground() {
		r.cmd.Stdin = os.Stdin
	}
	if !r.onTerminal {
		return func() {}
	}
	r.cmd.PTY = new(terminalSize())
	before, err := term.MakeRaw(syscall.Stdin)
	return sync.OnceFunc(func() {
		if err == nil {
			_ = term.Restore(syscall.Stdin, before)
		}
	})
}

func terminalSize() sandbox.Size {
	if cols, rows, err := term.GetSize(syscall.Stdin); err == nil && cols > 0 && rows > 0 {
		return sandbox.Size{Cols: cols, Rows: rows}
	}
	return sandbox.Size{Cols: 80, Rows: 24}
}
