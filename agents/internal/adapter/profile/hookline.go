package profile

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

const (
	// turnWait is the longest that a hook waits for the turn. A CLI runs the prompt regardless
	// once its hook times out, so it is told to allow hookMargin more.
	turnWait   = 24 * time.Hour
	hookMargin = time.Minute
	// signalTimeout bounds a signal that does not wait for the turn.
	signalTimeout = 5 * time.Second
)

// timeout is how long the CLI is told to allow a hook that waits.
func (d *definition) timeout() time.Duration { return cmp.Or(d.hookLimit, turnWait+hookMargin) }

// keeperVariable and pathVariables lead a process to its keeper and its supervisor.
const keeperVariable = "BATON_KEEPER"

var pathVariables = []string{config.HomeVariable, "XDG_CONFIG_HOME", "XDG_STATE_HOME", "HOME"}

// failureVariable names a file in which a hook says why a headless run has failed.
const failureVariable = "BATON_FAILURE_FILE"

// hookEnv is given to hooks and MCP servers by name, since CLIs filter what those inherit.
func (s *start) hookEnv() map[string]string {
	env := map[string]string{keeperVariable: os.Getenv(keeperVariable), failureVariable: "", meterVariable: s.meterFile()}
	for _, name := range pathVariables {
		env[name] = os.Getenv(name)
	}
	if s.Task != "" {
		env[failureVariable] = s.failureFile()
	}
	return env
}

// hookWords is the command that runs a hook, up to the event's name.
func (s *start) hookWords() []string { return []string{s.baton, wire.HookArg, string(s.Profile.Base)} }

// hookLine is the shell command for an event. env are NAME=value entries.
func (s *start) hookLine(name string, env []string) string {
	words := append(append(s.hookWords(), name), env...)
	for i, word := range words {
		// The empty quotes keep a CLI from expanding what looks like a variable.
		words[i] = "'" + strings.NewReplacer(`'`, `'\''`, `$`, `$''`).Replace(word) + "'"
	}
	if s.def.events[name].waits() {
		// With no shell in between, the signal that cancels the hook reaches it.
		return "exec " + strings.Join(words, " ")
	}
	// Exit 2 would continue the turn, and is also how Go's runtime crashes.
	return strings.Join(words, " ") + " || exit 1"
}

// A hookGroup is how most CLIs write a hook.
type hookGroup struct {
	Matcher string        `json:"matcher,omitempty" toml:"-"`
	Hooks   []hookCommand `json:"hooks" toml:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type" toml:"type"`
	Command string `json:"command" toml:"command"`
	// Timeout is in the CLI's own unit.
	Timeout   int64             `json:"timeout,omitempty" toml:"timeout,omitempty"`
	OnFailure string            `json:"onFailure,omitempty" toml:"-"`
	Name      string            `json:"name,omitempty" toml:"-"`
	Env       map[string]string `json:"env,omitempty" toml:"-"`
}

// hookCommand returns the settings entry for an event's hook. unit is what the CLI counts timeouts in.
func (s *start) hookCommand(name string, env []string, unit time.Duration) hookCommand {
	command := hookCommand{Type: "command", Command: s.hookLine(name, env)}
	if s.def.events[name].waits() {
		command.Timeout, command.OnFailure = int64(s.def.timeout()/unit), s.def.onHookFailure
	}
	return command
}

func (c hookCommand) group() hookGroup { return hookGroup{Hooks: []hookCommand{c}} }

// addHooks puts all of the CLI's hooks in its settings.
func (s *start) addHooks(to settings, unit time.Duration) {
	for name, event := range s.def.events {
		if name == statusEvent {
			continue
		}
		group := s.hookCommand(name, envEntries(s.hookEnv()), unit).group()
		group.Matcher = event.only
		to.push(encode(group), "hooks", name)
	}
}

// envEntries returns NAME=value entries, sorted.
func envEntries(env map[string]string) (list []string) {
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}
