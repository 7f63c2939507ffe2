package profile

import (
	"fmt"
	"os"

	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// Activity is what a CLI shows of itself apart from its hooks.
type Activity int

// The activities. Unknown is never a reason to end a turn, or to keep one.
const (
	Unknown Activity = iota
	// Busy includes running hooks.
	Busy
	// Asking is waiting for the user's permission, or another answer.
	Asking
	// Idle is awaiting a prompt.
	Idle
)

// Working reports whether the CLI is in the middle of a prompt.
func (a Activity) Working() bool { return a == Busy || a == Asking }

// A Sight is what there is to see of a running agent.
type Sight struct {
	// Title is the title of its terminal, PID that of its pane's program, and Dir its [Launch.Dir].
	Title string
	PID   int
	Dir   string
	// Isolated is as in its [Launch].
	Isolated bool
	// Caret returns its screen. It is a function because that takes a copy, which few CLIs need.
	Caret func() vt.Caret
	// MidPrompt means that, going by its hooks, it may still be at work on a prompt.
	MidPrompt bool
}

// root returns the prefix under which this process finds the agent's paths. It is empty unless the agent is isolated.
func (s Sight) root() string {
	if s.Isolated {
		return fmt.Sprintf("/proc/%d/root", s.PID)
	}
	return ""
}

// scratch is the launch's scratch folder, as seen from here.
func (s Sight) scratch() string {
	return s.root() + scratchOf(scratchBase(s.Dir, s.Isolated), proc.OwnPID(s.PID))
}

// Observable reports whether [Observe] can tell anything of such an agent.
func Observable(base Base) bool { return definitionOf(base).observe != nil }

// Observe tells what an agent CLI is doing from its terminal or status file. It reads at most a few small files.
func Observe(base Base, sight Sight) Activity {
	if observe := definitionOf(base).observe; observe != nil {
		return observe(sight)
	}
	return Unknown
}

// AbandonsWaits reports whether the CLI leaves a start hook waiting when the user
// cancels the prompt, so that only its being [Idle] tells.
func AbandonsWaits(base Base) bool { return definitionOf(base).abandonsWaits }

// askForProgress makes a CLI report its progress with OSC 9;4, by posing as ConEmu, the terminal that defined that sequence.
func askForProgress() error { return os.Setenv(progressVariable, "ON") }

const progressVariable = "ConEmuANSI"
