// Package e2e tests the real binary as a user would: by its command line, and
// through a PTY. It lives here so that it can read that PTY with the emulator.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/config"
)

const (
	moduleRoot = "../../.."
	// patience only bounds a failure. No test waits for it to pass.
	patience   = 60 * time.Second
	systemPath = "/usr/bin:/bin"
	consent    = "--unsafe-allow-host-commands"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "baton-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	_ = os.Unsetenv("SSH_AUTH_SOCK") // Or else each observer would be a login with the developer's keys.
	m.Run()
}

// build makes the binary, with the race detector if the tests have it.
var build = sync.OnceValues(func() ([]byte, error) {
	// Looking at the sources makes the test cache depend on them.
	err := filepath.WalkDir(moduleRoot, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	args := []string{"build", "-o", filepath.Join(binDir, "baton")}
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	return exec.Command("go", append(args, moduleRoot)...).CombinedOutput()
})

// A user has a baton home, a project folder and a temporary folder of their own.
type user struct {
	testing.TB
	paths    config.Paths
	project  string
	temp     string
	env      []string
	observer *control.Client
	// prefix comes before every baton command, and afterwards follows the last.
	prefix     []string
	afterwards func()
}

func newUser(t testing.TB) *user {
	t.Helper()
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	if out, err := build(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	u := &user{TB: t, paths: config.PathsIn(filepath.Join(dir, "home")), project: filepath.Join(dir, "project"), temp: filepath.Join(dir, "tmp")}
	u.must(err)
	u.must(os.Mkdir(u.project, 0o755))
	u.must(os.Mkdir(u.temp, 0o755))
	u.observer = control.NewClient(control.Options{Paths: u.paths})
	u.env = []string{
		"BATON_HOME=" + u.paths.Home, "HOME=" + dir, "TMPDIR=" + u.temp, "PATH=" + binDir + ":" + os.Getenv("PATH"),
		"SHELL=/bin/sh", "PS1=prompt> ", "LANG=C.UTF-8", "TERM=xterm-256color", "GORACE=atexit_sleep_ms=0",
		"DOCKER_HOST=unix://" + filepath.Join(dir, "no-engine"),
	}
	t.Cleanup(u.leave)
	return u
}

// leave checks that stopping leaves no process behind, and that the supervisor
// had nothing to complain of.
func (u *user) leave() {
	if u.afterwards != nil {
		defer u.afterwards()
	}
	sandboxes, _ := u.observer.List(context.Background())
	for _, sb := range sandboxes {
		u.ok("rm", sb.Name, "--force")
	}
	u.ok("server", "stop")
	u.eventually("every process to end", func() bool { return len(proc.WithEnv(u.env[0])) == 0 })
	if log, _ := os.ReadFile(filepath.Join(u.paths.StateDir, "server.log")); len(log) > 0 {
		u.Errorf("the supervisor logged:\n%s", log)
	}
	u.must(os.RemoveAll(u.paths.SocketDir()))
}

// withSandbox makes the sandbox "api" on the project, with some writers.
func withSandbox(t testing.TB, agents ...string) *user {
	t.Helper()
	u := newUser(t)
	u.ok("new", "api", consent)
	for _, agent := range agents {
		u.ok("attach", "api", agent)
	}
	return u
}

func (u *user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) need(programs ...string) {
	u.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			u.Skipf("%s is not installed", program)
		}
	}
}

func (u *user) command(args ...string) *exec.Cmd {
	words := slices.Concat(u.prefix, []string{filepath.Join(binDir, "baton")}, args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = u.project, u.env
	return cmd
}

// runsBinary has the user run another baton. The prefix drops the one that command names.
func (u *user) runsBinary(path string) {
	u.prefix = []string{"sh", "-c", `shift; exec "$0" "$@"`, path}
}

// inProject runs a script of the user's own, which must succeed, and returns what it printed.
func (u *user) inProject(script string, args ...string) string {
	u.Helper()
	return u.succeeds(u.project, slices.Concat([]string{"sh", "-ec", script, "sh"}, args)...)
}

// inHome is inProject in the folder above the project.
func (u *user) inHome(script string) {
	u.Helper()
	u.succeeds(filepath.Dir(u.project), "sh", "-ec", script)
}

// inShell is inProject behind the prefix, and so in the namespaces that the user's baton commands have.
func (u *user) inShell(script string) {
	u.Helper()
	u.succeeds(u.project, slices.Concat(u.prefix, []string{"sh", "-ec", script})...)
}

func (u *user) succeeds(dir string, words ...string) string {
	u.Helper()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env = dir, u.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// A job is a baton command in the background, in a process group of its own.
type job struct {
	*exec.Cmd
	user           *user
	stdout, stderr bytes.Buffer
}

func (u *user) start(stdin string, args ...string) *job {
	u.Helper()
	j := &job{Cmd: u.command(args...), user: u}
	j.Stdin, j.Stdout, j.Stderr = strings.NewReader(stdin), &j.stdout, &j.stderr
	j.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	u.must(j.Start())
	return j
}

// exits waits for the job, and checks its exit code and what it said on stderr.
func (j *job) exits(code int, saying ...string) string {
	j.user.Helper()
	stuck := time.AfterFunc(patience, func() { _ = syscall.Kill(-j.Process.Pid, syscall.SIGKILL) })
	defer stuck.Stop()
	_ = j.Wait()
	if got := j.ProcessState.ExitCode(); got != code {
		j.user.Fatalf("baton %q exited %d, want %d\n%s", j.Args[1:], got, code, &j.stderr)
	}
	j.user.contains(j.stderr.String(), saying...)
	return j.stdout.String()
}

func (u *user) ok(args ...string) string {
	u.Helper()
	return u.start("", args...).exits(0)
}

func (u *user) contains(text string, parts ...string) {
	u.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (u *user) show() (sb control.Sandbox) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.ok("show", "api", "--json")), &sb))
	return sb
}

// await waits until the sandbox "api" is in some state.
func (u *user) await(what string, reached func(control.Sandbox) bool) {
	u.Helper()
	var last control.Sandbox
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for update, err := range u.observer.Watch(ctx) {
		if err != nil {
			break
		}
		for _, sb := range update.Changed {
			if sb.Name == "api" {
				if last = sb; reached(sb) {
					return
				}
			}
		}
	}
	u.Fatalf("waited in vain for %s: %+v", what, last)
}

// awaitLine waits for a holder, or nobody, and then exactly these waiters.
func (u *user) awaitLine(holder string, queue ...string) {
	u.Helper()
	u.await(fmt.Sprintf("holder %q and queue %q", holder, queue), func(sb control.Sandbox) bool {
		held := sb.Turn != nil && sb.Turn.Holder == holder && sb.Turn.Phase == control.PhaseRun
		return (held || (sb.Turn == nil && holder == "")) && slices.Equal(sb.Queue, queue)
	})
}

// keepAwake opens a shell in a sandbox with a short TTL, which on a busy machine may have expired since the last command.
func (u *user) keepAwake(pane string) {
	u.Helper()
	u.eventually("a pane to open before the sandbox expires", func() bool {
		said, err := u.command("pane", "open", "api", pane).CombinedOutput()
		if err != nil && u.show().State != control.SandboxExpired {
			u.Fatalf("%v: %s", err, said)
		} else if err != nil {
			u.ok("start", "api")
		}
		return err == nil
	})
}

// eventually is for files and processes, which tell nobody when they change.
func (u *user) eventually(what string, reached func() bool) {
	u.Helper()
	for began := time.Now(); !reached(); {
		waited := time.Since(began)
		if waited > patience {
			u.Fatalf("waited in vain for %s", what)
		}
		time.Sleep(min(max(waited/20, 5*time.Millisecond), 50*time.Millisecond)) // What is slow needs the cores.
	}
}

func (u *user) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(u.project, name))
	return string(data)
}

func (u *user) write(name, content string) {
	u.Helper()
	u.must(os.WriteFile(filepath.Join(u.project, name), []byte(content), 0o644))
}

// settings replaces the user's config.toml.
func (u *user) settings(text string) {
	u.Helper()
	u.must(os.MkdirAll(u.paths.Home, 0o700))
	u.must(os.WriteFile(u.paths.ConfigFile, []byte(text), 0o600))
}

// writeProgram leaves the writing to a child, since a fork in another test could hold the file open and make it unrunnable.
func (u *user) writeProgram(path, script string) {
	u.Helper()
	u.must(os.MkdirAll(filepath.Dir(path), 0o755))
	u.must(exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, path, script).Run())
}

// onlyMatch returns the one path that a pattern matches.
func (u *user) onlyMatch(pattern ...string) string {
	u.Helper()
	found, err := filepath.Glob(filepath.Join(pattern...))
	if len(found) != 1 {
		u.Fatalf("%s matches %q: %v", filepath.Join(pattern...), found, err)
	}
	return found[0]
}

func (u *user) awaitFile(name, content string) {
	u.Helper()
	u.eventually(fmt.Sprintf("%s to hold %q", name, content), func() bool { return u.read(name) == content })
}

// pidIn waits for a script to write a pid to a file.
func (u *user) pidIn(name string) (pid int) {
	u.Helper()
	u.eventually("a pid in "+name, func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(u.read(name)))
		return pid != 0
	})
	return pid
}

// alive is false for a zombie, which some containers' init leaves for long.
func alive(pid int) bool { return slices.Contains(proc.Descendants(0), pid) }

// untilFile is a script that goes on once the test writes a file.
func untilFile(name string) string { return "while [ ! -e " + name + " ]; do sleep 0.02; done" }

// hold starts a turn of coder's whose command and its detached child note their pids, and then wait.
func (u *user) hold() (j *job, command, child int) {
	u.Helper()
	j = u.start("", "turn", "api", "coder", "--", "sh", "-c", "(sleep 999 & echo $! >child); echo $$ >command; exec sleep 999")
	return j, u.pidIn("command"), u.pidIn("child")
}
