//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A host runs panes of 120x40 with 10,000 lines of history.
type host interface {
	open(pane, script string)
	enter(pane string)
	screen(pane string) string
	viewer(pane string) *exec.Cmd
	pids() []int
	close()
}

func run(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%q: %w: %s", cmd.Args, err, out))
	}
	return string(out)
}

type baton struct{ dir string }

func batonPath() string { return filepath.Join(scratch, "baton") }

func newBaton(dir string) host {
	b, root := baton{dir}, filepath.Join(dir, "root")
	check(os.Mkdir(root, 0o700))
	run(b.command("new", "s", root, "--unsafe-allow-host-commands"))
	return b
}

func (b baton) command(args ...string) *exec.Cmd {
	cmd := exec.Command(batonPath(), args...)
	cmd.Env = append(os.Environ(), "BATON_HOME="+b.dir, "TERM=xterm-256color")
	return cmd
}

func (b baton) open(pane, script string) {
	run(b.command("pane", "open", "s", pane, "--", "sh", "-c", script))
}
func (b baton) enter(pane string)            { run(b.command("pane", "send", "s", pane, "", "--enter")) }
func (b baton) screen(pane string) string    { return run(b.command("pane", "read", "s", pane)) }
func (b baton) viewer(pane string) *exec.Cmd { return b.command("open", "s", pane) }

func (b baton) close() {
	run(b.command("rm", "s", "--force"))
	run(b.command("server", "stop"))
}

func (baton) pids() (pids []int) {
	all, err := procfs.AllProcs()
	check(err)
	for _, process := range all {
		if exe, _ := process.Executable(); exe == batonPath() {
			pids = append(pids, process.PID)
		}
	}
	return pids
}

type tmux struct{ dir string }

func newTmux(dir string) host {
	t := tmux{dir}
	run(t.command("start-server", ";", "set", "-g", "exit-empty", "off", ";", "set", "-g", "history-limit", "10000"))
	return t
}

func (t tmux) command(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(t.dir, "socket")}, args...)...)
	cmd.Env = append(os.Environ(), "TMUX=", "TERM=xterm-256color")
	return cmd
}

func (t tmux) open(pane, script string) {
	run(t.command("new-session", "-d", "-s", pane, "-x", "120", "-y", "40", "sh", "-c", script))
}
func (t tmux) enter(pane string) { run(t.command("send-keys", "-t", "="+pane+":", "Enter")) }
func (t tmux) screen(pane string) string {
	return run(t.command("capture-pane", "-p", "-t", "="+pane+":"))
}
func (t tmux) viewer(pane string) *exec.Cmd { return t.command("attach-session", "-t", "="+pane) }
func (t tmux) close()                       { run(t.command("kill-server")) }

func (t tmux) pids() []int {
	pid, err := strconv.Atoi(strings.TrimSpace(run(t.command("display-message", "-p", "#{pid}"))))
	check(err)
	return []int{pid}
}

// cpu is the time that all of a host's threads have run.
func cpu(h host) (used time.Duration) {
	for _, pid := range h.pids() {
		threads, _ := procfs.AllThreads(pid)
		for _, thread := range threads {
			stat, _ := thread.Schedstat()
			used += time.Duration(stat.RunningNanoseconds)
		}
	}
	return used
}

// memory shares each page among the processes that map it.
func memory(h host) (bytes uint64) {
	for _, pid := range h.pids() {
		if process, err := procfs.NewProc(pid); err == nil {
			rollup, _ := process.ProcSMapsRollup()
			bytes += rollup.Pss
		}
	}
	return bytes
}
