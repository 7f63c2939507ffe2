package profile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// Main turns this process into an agent. args is the file that holds its Launch.
// It runs in the workspace, under the pane's keeper, in the user's environment.
func Main(args []string) error {
	if len(args) != 1 {
		return errors.New("an agent is started by baton itself")
	}
	data, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	_ = os.Remove(args[0])
	var launch Launch
	if err := json.Unmarshal(data, &launch); err != nil {
		return err
	}
	switch def := definitionOf(launch.Profile.Base); {
	case def.run != nil:
		return def.run(launch)
	case def.prepare != nil:
		return runCLI(def, launch)
	}
	command, err := launch.Profile.PlainCommand(launch.Task)
	if err != nil {
		return err
	}
	return become(command)
}

// A start is a launch while its command line is put together. What the CLI needs
// in its environment goes into this process's own.
type start struct {
	Launch
	def  *definition
	args []string
	// baton is this binary, and scratch a folder for this launch alone.
	baton, scratch string
}

func (s *start) add(args ...string) { s.args = append(s.args, args...) }

// readOnly means that the CLI gets only its reading tools.
func (s *start) readOnly() bool { return s.Mode == workspace.ReadOnly && !s.Draft }

// unattended means that nobody is there to approve a writer's edits.
func (s *start) unattended() bool { return s.Task != "" && !s.readOnly() }

// write makes a file for this launch.
func (s *start) write(name string, content []byte) (path string, err error) {
	path = filepath.Join(s.scratch, name)
	return path, os.WriteFile(path, content, 0o600)
}

// runCLI turns this process into the agent CLI, or for a task runs that as its child.
func runCLI(def *definition, launch Launch) error {
	s := &start{Launch: launch, def: def, args: slices.Clone(launch.Profile.Command)}
	var err error
	if s.baton, err = os.Executable(); err != nil {
		return err
	}
	if s.scratch, err = makeScratch(scratchBase(launch.Dir, launch.Isolated)); err != nil {
		return err
	}
	if s.Session != "" && (def.saved == nil || !def.saved(s, s.Session)) {
		if !s.Unprompted {
			text := fmt.Sprintf("%s has no saved conversation %q to resume here, so it starts a new one", s.Profile.Base, s.Session)
			fmt.Fprintln(os.Stderr, "baton:", text)
			// The CLI is about to clear the screen.
			ctx, cancel := context.WithTimeout(context.Background(), briefWait)
			_, _ = send(ctx, control.Signal{Kind: control.SignalTrouble, Text: text})
			cancel()
		}
		s.Session = ""
	}
	if err := def.prepare(s); err != nil {
		return fmt.Errorf("prepare %s: %w", s.Profile.Base, err)
	}
	if s.Task != "" {
		return s.runTask()
	}
	return become(s.args)
}

// become replaces this process with a program. It returns only if that cannot be run.
func become(args []string) error {
	path, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	return fmt.Errorf("run %s: %w", path, syscall.Exec(path, args, os.Environ()))
}

// runTask runs the CLI as a child, because it may exit 0 although its prompt was refused or interrupted.
// The task goes on stdin, where it cannot be too long or be taken for a flag.
func (s *start) runTask() error {
	defer os.RemoveAll(s.scratch)
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT) // The CLI gets it too.
	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(s.Task), os.Stdout, os.Stderr
	err := cmd.Run()
	// Claude Code writes its cost as it exits, and a failure may have had no hook.
	report(withMeter(s.meterFile(), s.def.transcript, func(*meter) {}), briefWait)
	if err != nil {
		return fmt.Errorf("%s failed: %w", s.Profile.Base, err)
	}
	if len(interrupts) > 0 {
		return fmt.Errorf("%s was interrupted", s.Profile.Base)
	}
	if reason, _ := os.ReadFile(s.failureFile()); len(reason) > 0 {
		return fmt.Errorf("%s failed: %s", s.Profile.Base, reason)
	}
	return nil
}

func (s *start) failureFile() string { return filepath.Join(s.scratch, "failure") }

func (s *start) meterFile() string { return filepath.Join(s.scratch, "meter.json") }

const scratchPrefix = "run-"

// scratchBase returns the folder for scratch folders, which are named by pid. Isolated launches
// may all have the same pid, so each uses its own /dev/shm.
func scratchBase(dir string, isolated bool) string {
	if isolated {
		return "/dev/shm"
	}
	return dir
}

func scratchOf(dir string, pid int) string {
	return filepath.Join(dir, scratchPrefix+strconv.Itoa(pid))
}

// makeScratch makes this launch's folder. It also removes those of dead launches, which became their CLI and so could not.
func makeScratch(dir string) (string, error) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		number, isScratch := strings.CutPrefix(entry.Name(), scratchPrefix)
		pid, _ := strconv.Atoi(number)
		if isScratch && pid > 0 && (pid == os.Getpid() || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)) {
			_ = os.RemoveAll(scratchOf(dir, pid))
		}
	}
	scratch := scratchOf(dir, os.Getpid())
	return scratch, os.MkdirAll(scratch, 0o700)
}

// userDir is where a CLI keeps the user's files: a variable's value, or else a folder in their home.
func userDir(variable, inHome string) string {
	dir := os.Getenv(variable)
	if dir == "" {
		home, _ := os.UserHomeDir()
		dir = filepath.Join(home, inHome)
	}
	dir, _ = filepath.Abs(dir)
	return dir
}

// isHere reports whether dir is the folder that the CLI starts in.
func isHere(dir string) bool {
	there, missing := os.Stat(dir)
	here, err := os.Stat(".")
	return missing == nil && err == nil && os.SameFile(here, there)
}

// beganHere reports whether the JSON that opens a conversation's file has this folder as its cwd.
func beganHere(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var first struct{ Cwd string }
	return json.NewDecoder(file).Decode(&first) == nil && isHere(first.Cwd)
}

// filesIn matches a pattern below dir, whose own name is no pattern.
func filesIn(dir, pattern string) []string {
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)
	files, _ := filepath.Glob(filepath.Join(escape.Replace(dir), pattern))
	return files
}

// has reports whether the command has one of these flags already.
func (s *start) has(flags ...string) bool {
	return slices.ContainsFunc(s.args[1:], func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(flags, name)
	})
}

// drop takes flags that have no value out of the command.
func (s *start) drop(flags ...string) {
	s.args = slices.DeleteFunc(s.args, func(arg string) bool { return slices.Contains(flags, arg) })
}

// take takes flags out of the command, and returns the last one's value.
func (s *start) take(flags ...string) (value string) {
	kept := s.args[:1]
	for i := 1; i < len(s.args); i++ {
		switch name, attached, isAttached := strings.Cut(s.args[i], "="); {
		case !slices.Contains(flags, name):
			kept = append(kept, s.args[i])
		case isAttached:
			value = attached
		case i+1 < len(s.args) && !strings.HasPrefix(s.args[i+1], "-"):
			i++
			value = s.args[i]
		}
	}
	s.args = kept
	return value
}
