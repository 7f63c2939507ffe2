package keeper

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/unixsock"
	"github.com/baton/baton/sandbox/mountns"
)

// Stdio is the streams for a command that has no PTY of its own. Nil is /dev/null.
type Stdio struct {
	In, Out, Err *os.File
}

// GiveTo sets cmd's streams. It skips nil files, which exec would take for closed streams.
func (s Stdio) GiveTo(cmd *exec.Cmd) {
	if s.In != nil {
		cmd.Stdin = s.In
	}
	if s.Out != nil {
		cmd.Stdout = s.Out
	}
	if s.Err != nil {
		cmd.Stderr = s.Err
	}
}

// Options says how a keeper is launched.
type Options struct {
	// Stdio keeps it in the caller's process group, so that the command shares the
	// caller's terminal. Without, it makes a PTY and a session of its own.
	Stdio *Stdio
	// Detached gives one with Stdio a session of its own all the same.
	Detached bool
	// Gated gives it a namespace, for a gate or a draft.
	Gated bool
}

// A Child is a keeper that this process launched.
type Child struct {
	*Link
	ID  string
	cmd *exec.Cmd
}

// Paths says where an installation has its sockets. Package config has one, and is too heavy for a keeper.
type Paths interface{ SocketDir() string }

// Socket returns where the keeper with this id listens.
func Socket(paths Paths, id string) string {
	return filepath.Join(paths.SocketDir(), socketPrefix+filepath.Base(id))
}

// Above reports whether this process runs under a keeper of that installation, and within its reach.
func Above(paths Paths) bool { return filepath.Dir(os.Getenv(marker)) == paths.SocketDir() }

// IDAbove returns the id of the keeper that this process runs under.
func IDAbove() string { return idOf(os.Getenv(marker)) }

func idOf(socket string) string { return strings.TrimPrefix(filepath.Base(socket), socketPrefix) }

const socketPrefix = "k-"

// Launch starts a keeper from a baton binary.
func Launch(executable string, paths Paths, opts Options) (*Child, error) {
	id := strings.ToLower(rand.Text()[:14])
	socket := Socket(paths, id)
	child, err := launch(executable, socket, opts)
	if err != nil {
		_ = os.Remove(socket)
		return nil, fmt.Errorf("start a keeper: %w", err)
	}
	child.ID = id
	return child, nil
}

func launch(executable, socket string, opts Options) (*Child, error) {
	// Listening before the keeper runs means that a dial never comes too early.
	listening, err := unixsock.Listen(socket)
	if err != nil {
		return nil, err
	}
	defer listening.Close()
	ours, theirs, err := unixsock.Pair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()

	command := func() *exec.Cmd { return opts.command(executable, socket, theirs, listening) }
	cmd := command()
	if opts.Gated {
		if cmd, err = mountns.Start(command); err != nil {
			err = fmt.Errorf("%w: to run without the gate, attach the agent with `--gate off`", err)
		}
	} else {
		err = cmd.Start()
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return &Child{Link: &Link{conn: ours}, cmd: cmd}, nil
}

// frugal is the environment of a keeper's runtime. Its program gets [Spec.Env], and none of this.
func frugal() []string {
	return []string{
		"GOMAXPROCS=1",
		// The first collection comes at 1 MB of heap instead of 4. Any lower, and it would come at the start, and cost more than it frees.
		"GOGC=25",
		// Nobody profiles a keeper, or changes its processors.
		"GODEBUG=memprofilerate=0,profstackdepth=0,updatemaxprocs=0,containermaxprocs=0",
		// A build with cgo has glibc, which would give each thread an arena.
		"MALLOC_ARENA_MAX=1",
	}
}

func (o Options) command(executable, socket string, files ...*os.File) *exec.Cmd {
	cmd := &exec.Cmd{
		Path: executable, Args: []string{"baton", Arg, modePTY, socket}, Dir: "/",
		Env:        append(frugal(), marker+"="+os.Getenv(marker)),
		ExtraFiles: files, SysProcAttr: &syscall.SysProcAttr{Setsid: o.Stdio == nil || o.Detached},
	}
	if o.Stdio != nil {
		cmd.Args[2] = modeStdio
		o.Stdio.GiveTo(cmd)
	}
	if o.Gated {
		cmd.Args[2] += gatedSuffix
	}
	return cmd
}

// PID returns the keeper's process id.
func (c *Child) PID() int { return c.cmd.Process.Pid }

// Reap waits for the keeper to exit. Its exit code says nothing.
func (c *Child) Reap() { _ = c.cmd.Wait() }

// Bury kills what a dead keeper left running: whatever has its marker, and all
// below that. program is its program's pid if that was alive a moment ago, or zero.
// namespace is a gated keeper's own, or nil.
func Bury(socket string, program int, namespace *os.File) {
	remains := proc.Freeze(func() []int {
		roots := append(proc.WithEnv(marker+"="+socket), proc.InMountNamespace(namespace)...)
		if program > 1 && !slices.Contains(roots, program) {
			roots = append(roots, program)
		}
		return append(roots, proc.Descendants(roots...)...)
	})
	proc.Signal(remains, syscall.SIGKILL)
	// One that is in the middle of a write finishes that first.
	for deadline := time.Now().Add(sendTimeout); slices.ContainsFunc(remains, proc.Alive) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_ = os.Remove(socket)
}

// Sweep removes the sockets of keepers that were killed, or never started, before any
// supervisor knew of them. A young one may be about to listen.
func Sweep(paths Paths) {
	for _, socket := range Sockets(paths) {
		if info, err := os.Stat(socket); err != nil || time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if link, err := Dial(socket); err == nil {
			link.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			Bury(socket, 0, nil)
		}
	}
}

// Sockets returns where an installation's keepers listen, or did until they were killed.
func Sockets(paths Paths) (sockets []string) {
	entries, _ := os.ReadDir(paths.SocketDir())
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), socketPrefix) {
			sockets = append(sockets, filepath.Join(paths.SocketDir(), entry.Name()))
		}
	}
	return sockets
}

// Yield tells the keeper above this process that its agent's turn is over, for the
// next supervisor to find. It closes the gate meanwhile.
func Yield(paths Paths, outcome string, report []byte) (told bool) {
	if !Above(paths) {
		return false
	}
	link, err := Dial(os.Getenv(marker))
	if err != nil {
		return false
	}
	defer link.Close()
	terminal, err := link.Greeting()
	terminal.Close()
	link.send(request{Op: opYield, Text: outcome, Data: report})
	_ = link.conn.SetReadDeadline(time.Now().Add(sendTimeout))
	for status := (Status{}); err == nil && !status.Yielded; {
		status, err = link.Next()
	}
	return err == nil
}
