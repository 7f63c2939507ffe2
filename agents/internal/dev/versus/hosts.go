//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A host runs panes, and keeps all its files in a folder of its own.
type host interface {
	// open is called once, and returns when the panes are ready.
	open(panes ...pane)
	// viewer shows the first pane, and types in it.
	viewer() *exec.Cmd
	processes() []procfs.Proc
	close()
}

func run(cmd *exec.Cmd) string {
	out, err := cmd.CombinedOutput()
	if err != nil {
		check(fmt.Errorf("%q: %w: %s", cmd.Args, err, out))
	}
	return string(out)
}

// command gives every host the same surroundings, and nothing of the user's but PATH.
func command(home, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TERM=xterm-256color", "COLORTERM=truecolor", "LC_ALL=C.UTF-8"}
	return cmd
}

// running returns the processes of a binary.
func running(binary string) []procfs.Proc {
	all, err := procfs.AllProcs()
	check(err)
	return slices.DeleteFunc(all, func(process procfs.Proc) bool {
		exe, _ := process.Executable()
		return exe != binary
	})
}

// cpu is the time that all of a host's threads have run.
func cpu(h host) (used time.Duration) {
	for _, process := range h.processes() {
		threads, _ := procfs.AllThreads(process.PID)
		for _, thread := range threads {
			stat, _ := thread.Schedstat()
			used += time.Duration(stat.RunningNanoseconds)
		}
	}
	return used
}

type baton struct{ dir, first string }

func batonPath() string { return filepath.Join(scratch, "baton") }

func newBaton(dir string) host {
	b, root := &baton{dir: dir}, filepath.Join(dir, "root")
	check(os.Mkdir(root, 0o700))
	run(b.command("new", "s", root, "--unsafe-allow-host-commands"))
	return b
}

func (b *baton) command(args ...string) *exec.Cmd {
	cmd := command(b.dir, batonPath(), args...)
	cmd.Env = append(cmd.Env, "BATON_HOME="+filepath.Join(b.dir, "home"))
	return cmd
}

func (b *baton) open(panes ...pane) {
	b.first = panes[0].name
	for _, p := range panes {
		run(b.command("pane", "open", "s", p.name, "--size", fmt.Sprint(cols, "x", rows), "--", "sh", "-c", p.program()))
		p.awaitReady()
	}
}

func (b *baton) viewer() *exec.Cmd      { return b.command("open", "s", b.first) }
func (*baton) processes() []procfs.Proc { return running(batonPath()) }

func (b *baton) close() {
	run(b.command("rm", "s", "--force"))
	run(b.command("server", "stop"))
}

type tmux struct{ dir, first string }

func newTmux(dir string) host {
	t := &tmux{dir: dir}
	run(t.command("start-server", ";", "set", "-g", "exit-empty", "off", ";", "set", "-g", "history-limit", strconv.Itoa(historyLines)))
	return t
}

func (t *tmux) command(args ...string) *exec.Cmd {
	return command(t.dir, "tmux", append([]string{"-u", "-f", os.DevNull, "-S", filepath.Join(t.dir, "socket")}, args...)...)
}

func (t *tmux) open(panes ...pane) {
	t.first = panes[0].name
	for _, p := range panes {
		run(t.command("new-session", "-d", "-s", p.name, "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows), "sh", "-c", p.program()))
		p.awaitReady()
	}
}

func (t *tmux) viewer() *exec.Cmd { return t.command("attach-session", "-t", "="+t.first) }
func (t *tmux) close()            { run(t.command("kill-server")) }

func (t *tmux) processes() []procfs.Proc {
	pid, err := strconv.Atoi(strings.TrimSpace(run(t.command("display-message", "-p", "#{pid}"))))
	check(err)
	server, err := procfs.NewProc(pid)
	check(err)
	return []procfs.Proc{server}
}
