package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
)

// A HostCommander is a [Sandbox] whose commands can be started by somebody else,
// such as a process that is to outlive the caller.
type HostCommander interface {
	// HostCommand returns what to run on this host so that cmd runs in the
	// sandbox. It leaves cmd's streams and time-out to whoever runs the result, who
	// also holds the sandbox meanwhile, and ends the processes.
	HostCommand(ctx context.Context, cmd Command) (HostCommand, error)
}

// HostCommand is a command line for this host.
type HostCommand struct {
	Args []string
	// Env is the complete environment, with each name once.
	Env []string
	Dir string
	// Contained means that it only wraps the command, which has processes and a session
	// of its own. Args end with the command's. It must not be given a controlling terminal,
	// and all in it ends when it does, or when the thread that started it does.
	Contained bool
}

// LookPath finds the program as a shell would, by the command's own PATH and Dir
// and not by this process's. A missing program is [exec.ErrNotFound].
func (h HostCommand) LookPath() (string, error) {
	if len(h.Args) == 0 || h.Args[0] == "" {
		return "", errors.New("no program is named")
	}
	name := h.Args[0]
	if strings.Contains(name, "/") {
		path, err := exec.LookPath(h.absolute(name))
		if errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("program %q: %w", name, noProgramError("there is no such file; a relative path starts in "+h.Dir))
		}
		if err != nil {
			return "", fmt.Errorf("program %q is not an executable file: check its permissions", name)
		}
		return path, nil
	}
	search := "/usr/local/bin:/usr/bin:/bin"
	for _, entry := range h.Env {
		if value, ok := strings.CutPrefix(entry, "PATH="); ok {
			search = value
		}
	}
	for _, dir := range filepath.SplitList(search) {
		if path, err := exec.LookPath(h.absolute(filepath.Join(dir, name))); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("program %q: %w", name, noProgramError("not found in PATH; install it or give its full path"))
}

func (h HostCommand) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(h.Dir, path)
}

// noProgramError is exec.ErrNotFound with words that fit the case.
type noProgramError string

func (e noProgramError) Error() string      { return string(e) }
func (noProgramError) Is(target error) bool { return target == exec.ErrNotFound }
