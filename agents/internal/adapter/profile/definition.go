package profile

import (
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// builtIn lists the built-in profiles, in the order in which users see them. To add one, write its
// definition in a file of its own, and name it here and in [config.ProfileNames].
var builtIn = []*definition{&claude, &codex, &gemini, &opencode, &copilot, &qwen, &pi, &kimi, &builtin}

// A Base is the name of a built-in profile. A profile with none is run as it is, and signals its own turns.
type Base string

// A definition is all that baton knows of one built-in profile. Other code asks it what
// an agent can do, and never tests the name.
type definition struct {
	name Base
	// title is the maker's name for an agent CLI, program its command, and install the command that gets it.
	title, program, install string

	// run is the agent's whole life, for one that is a part of baton's own binary.
	run func(Launch) error
	// usesEndpoint means that the agent has no program, and needs the settings url and model.
	usesEndpoint bool
	// stopsWithTurn means that no hook holds back its tools, so a prompt whose turn has been ended must be cancelled with Esc.
	stopsWithTurn bool
	// input reads its input box from the screen. Without that, it is never given a queued prompt.
	input func(vt.Caret) Input

	// The other fields are for an agent CLI, which signals its turns through hooks.

	// prepare adds the hooks and the mode's limits to the command line.
	prepare func(*start) error
	// saved reports whether the CLI still has a conversation, and so can resume it. It is nil if the CLI never can.
	saved func(s *start, session string) bool
	// events says what each of its hooks means, by the hook's name.
	events map[string]event
	// read is for hooks whose JSON is no [payload]. It returns errIgnoredEvent for an event that says nothing of a turn.
	read func(h hook, data []byte) (payload, error)
	// brief returns what a start hook prints to give the model its role, and refuse ends a hook that says no.
	// Both are nil for a CLI that follows Claude Code in that.
	brief  func(role string) []byte
	refuse func(kind control.SignalKind, reason string) (exitCode int)
	// hookLimit is the longest that it lets a hook run, if it has such a limit.
	hookLimit time.Duration
	// onHookFailure is the value of a hook's onFailure that stops the prompt or tool if the hook fails. Not every CLI has one.
	onHookFailure string
	// noAnswer is the response that its end hook carries if the model never answered.
	noAnswer string
	// transcript is where its token counts come from. It is nil if its hooks bring them, or there are none.
	transcript *transcript
	// reading are the tools that a read-only agent may use, and shell those that
	// AllowShell adds. Both are patterns for [filepath.Match].
	reading, shell []string
	// observe tells what it is doing without its hooks. It is nil if the end hook never fails to come.
	observe func(Sight) Activity
	// muster updates the [roster] of its threads from a hook. It is nil if its end hook comes only once all threads have ended.
	muster func(roster, hook, payload)
	// threadEnded tells from the end of a transcript that a thread has stopped. It is nil if a hook always tells.
	threadEnded func(end []byte) bool
	// undoSigns are words that it shows only in the dialog in which it puts files back.
	undoSigns []string
	// makeWay creates the files that it insists on writing at its start, when its gate is still closed.
	makeWay func(workspace *os.Root)
	// abandonsWaits means that it leaves a start hook waiting when the user cancels the prompt.
	abandonsWaits bool
	// greetsLate means that no hook fires before its first prompt, so that only observe tells that it has started.
	// With neverGreets, only its input box does.
	greetsLate, neverGreets bool
	// traces are the variables that it adds for its commands, which must not reach a pane that one of those opens.
	traces environ.Traces
}

// definitionOf returns an empty definition for a name that no built-in profile has.
func definitionOf(base Base) *definition {
	if base == acpBase.name {
		return &acpBase
	}
	for _, def := range builtIn {
		if def.name == base {
			return def
		}
	}
	return &definition{}
}

// IsCLI reports whether the base is another maker's agent CLI.
func (b Base) IsCLI() bool { return definitionOf(b).prepare != nil }

// RunsInBaton reports whether the agent's process is baton's own binary.
func (b Base) RunsInBaton() bool { return definitionOf(b).run != nil }

// StopsWithTurn reports whether the agent must get an Esc when its turn is ended in the middle of a prompt.
func (b Base) StopsWithTurn() bool { return definitionOf(b).stopsWithTurn }

// MakeWay readies a workspace for an agent that is about to start in it. If that fails, the agent says what it lacks.
func MakeWay(p Profile, workspace string) {
	def := definitionOf(p.Base)
	if def == &acpBase && len(p.Command) > 0 { // It may be a known CLI.
		def = definitionOf(Base(filepath.Base(p.Command[0])))
	}
	if makeWay := def.makeWay; makeWay != nil {
		if root, err := os.OpenRoot(workspace); err == nil {
			defer root.Close()
			makeWay(root)
		}
	}
}

// PaneEnv returns a caller's environment without what describes the caller's own terminal, or
// an agent CLI that the caller runs under. A pane's program has neither.
func PaneEnv(env []string) []string {
	env = environ.WithoutTerminal(env)
	for _, def := range builtIn {
		env = def.traces.RemoveFrom(env)
	}
	return env
}
