// Package hostenv is the user's environment, as a provider needs it to reach an engine or a cluster.
// The libraries of Docker and Kubernetes read only their own process's, which in the supervisor is empty.
package hostenv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/baton/baton/sandbox"
)

// An Env is a list of NAME=value entries. Of two with one name, the last wins.
type Env []string

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Absolute returns a path that means the same in any folder. An empty one stays empty.
func Absolute(path string, getenv func(string) string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(getenv("PWD"), path)
}

// Proxy returns the proxy for an http or https address, or nil if it is reached directly.
func (e Env) Proxy(address *url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(e.Get(name), e.Get(strings.ToLower(name))) }
	config := httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
	return config.ProxyFunc()(address)
}

// A Program is one of the user's, such as ssh or a credential plugin.
type Program struct {
	*exec.Cmd
	stderr tail
}

// Program finds a program by this PATH. It gets no terminal, since the one at hand may be a pane's.
func (e Env) Program(ctx context.Context, name string, args ...string) (*Program, error) {
	path, err := sandbox.HostCommand{Args: []string{name}, Env: e, Dir: "/"}.LookPath()
	if err != nil {
		return nil, err
	}
	p := &Program{Cmd: exec.CommandContext(ctx, path, args...)}
	p.Env, p.Stderr, p.SysProcAttr = append([]string{}, e...), &p.stderr, &syscall.SysProcAttr{Setsid: true}
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	p.WaitDelay = time.Second // It may leave a daemon behind, which has its streams.
	return p, nil
}

// Input gives the program its stdin.
func (p *Program) Input(stdin io.Reader) { p.Stdin = stdin }

// Output runs the program, and returns its stdout even if it fails.
func (p *Program) Output() ([]byte, error) {
	var stdout bytes.Buffer
	p.Stdout = &stdout
	if err := p.Start(); err != nil {
		return nil, err
	}
	err := p.Wait()
	return stdout.Bytes(), err
}

// Wait returns a failure with the program's last words.
func (p *Program) Wait() error {
	err := p.Cmd.Wait()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	if said := strings.Join(strings.Fields(string(p.stderr)), " "); said != "" {
		return fmt.Errorf("%w: %s", err, said)
	}
	return err
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const most = 400
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-most, 0):]
	return len(p), nil
}
