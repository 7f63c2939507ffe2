package profile

import (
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
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// cliQueryTimeout bounds a run of a CLI that only asks it something, ahead of its launch.
const cliQueryTimeout = time.Minute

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

// readOnly reports whether the CLI gets only its reading tools. In a draft it has all, since a reader's draft never lands.
func (s *start) readOnly() bool { return s.Mode == workspace.ReadOnly && !s.Draft }

// unattended reports whether the agent writes with nobody there to approve its edits.
func (s *start) unattended() bool { return s.Task != "" && !s.readOnly() }

// deniedTools returns the tools that a read-only agent must not have: writing, and the CLI's shell unless that is allowed.
func (s *start) deniedTools(writing ...string) []string {
	if s.AllowShell {
		return writing
	}
	return slices.Concat(writing, s.def.shell)
}

// write makes a file in this launch's scratch folder.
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
			notify(control.Signal{Kind: control.SignalTrouble, Text: text}, signalTimeout) // The CLI is about to clear the screen.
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
	reportUsage(readMeter(s.meterFile(), s.def.transcript), signalTimeout)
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

// makeScratch makes this launch's scratch folder in dir. It also removes those of dead launches:
// a launch replaces itself with its CLI, so it cannot clean up.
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
