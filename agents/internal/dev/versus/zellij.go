//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

// zellijConfig is zellij at its lightest: with no plugins, bars, frames, saved sessions or web server.
const zellijConfig = `scroll_buffer_size %d
default_layout %q
default_mode "locked"
pane_frames false
load_plugins {
}
session_serialization false
disable_session_metadata true
show_startup_tips false
show_release_notes false
web_server false
web_sharing "disabled"
`

// zellij has one session, with a tab for each pane.
type zellij struct{ dir string }

func newZellij(dir string) host { return zellij{dir} }

func (z zellij) socketSetting() string { return "ZELLIJ_SOCKET_DIR=" + z.dir }

func (z zellij) command(args ...string) *exec.Cmd {
	cmd := command(z.dir, "zellij", args...)
	cmd.Env = append(cmd.Env, z.socketSetting(), "ZELLIJ_CONFIG_DIR="+z.dir, "TMPDIR="+z.dir)
	return cmd
}

// open has a viewer come and go, since only that gives a session its size.
func (z zellij) open(panes ...pane) {
	var tabs string
	for i, p := range panes {
		tabs += fmt.Sprintf("tab focus=%t { pane command=\"sh\" { args \"-c\" %q; }; }\n", i == 0, p.program())
	}
	layout := filepath.Join(z.dir, "layout.kdl")
	check(os.WriteFile(layout, []byte("layout {\n"+tabs+"}\n"), 0o600))
	check(os.WriteFile(filepath.Join(z.dir, "config.kdl"), fmt.Appendf(nil, zellijConfig, historyLines, layout), 0o600))
	t := sitDown(z.command("--session", "s"))
	defer t.leave()
	go t.lookOn()
	for _, p := range panes {
		p.awaitReady()
	}
}

func (z zellij) viewer() *exec.Cmd { return z.command("attach", "s") }

// processes leaves out the panes' programs, and any zellij of the user's.
func (z zellij) processes() []procfs.Proc {
	binary, err := filepath.EvalSymlinks(z.command().Path)
	check(err)
	return slices.DeleteFunc(running(binary), func(process procfs.Proc) bool {
		env, _ := process.Environ()
		return !slices.Contains(env, z.socketSetting())
	})
}

// close does not ask, since a server that is behind with a flood takes long to answer.
func (z zellij) close() {
	for _, process := range z.processes() {
		_ = syscall.Kill(process.PID, syscall.SIGKILL)
	}
}
