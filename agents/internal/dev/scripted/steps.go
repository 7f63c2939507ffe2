package scripted

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Failure is the message of the error that [Fail] gives. It is too short to be wrapped.
const Failure = "E4242"

// A Step is one reply. The zero value finishes the script.
type Step struct {
	call  func(dialect, []tool) *call
	text  string
	fails bool
	// overflows is a failure that does not stay.
	overflows bool
	after     <-chan struct{}
}

// call is a use of a tool. Its arguments are JSON, unless it is freeform.
type call struct {
	name, namespace, arguments string
	freeform                   bool
}

// After holds the reply back until release is closed, or the agent hangs up.
func (s Step) After(release <-chan struct{}) Step {
	s.after = release
	return s
}

// Hang never answers.
func Hang() Step { return Step{after: make(chan struct{})} }

// Fail answers with an error that is not worth a retry.
func Fail() Step { return Step{fails: true} }

// Overflow answers that the conversation is too long for the model, in words that each CLI knows.
func Overflow() Step { return Step{overflows: true} }

// Write calls the agent's own tool for writing a file, whether or not it was offered.
// The file gets one line.
func Write(path, line string) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		if api != responses {
			return kitOf(api, tools).write.with(path, line+"\n")
		}
		patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line)
		if _, offered := find(tools, "apply_patch"); offered {
			return &call{name: "apply_patch", arguments: patch, freeform: true}
		}
		return &call{name: "exec_command", arguments: fill(`{"cmd":%s}`, "apply_patch <<'END'\n"+patch+"END")}
	}}
}

// Read calls the agent's own tool for reading a file, or else baton's.
func Read(path string) Step { return use(func(k kit) call { return k.read }, path) }

// Delegate gives an errand to a subagent. Codex goes on at once, and the others wait for it.
func Delegate(errand *Script) Step { return use(func(k kit) call { return k.delegate }, errand.Prompt) }

// Shell runs a command in the agent's own shell, and waits for it.
func Shell(command string) Step { return use(func(k kit) call { return k.shell }, command) }

// Background starts a command in the agent's own shell, and leaves it running.
func Background(command string) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		k := kitOf(api, tools)
		if k.background.name == "" {
			return k.shell.with("(" + command + ") >/dev/null 2>&1 &")
		}
		return k.background.with(command)
	}}
}

// use calls one of the tools of the agent's kit.
func use(pick func(kit) call, value string) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		c := pick(kitOf(api, tools)).with(value)
		if api == responses { // Its tools may have a prefix or a namespace.
			t, _ := find(tools, c.name)
			c.name, c.namespace = t.Name, t.namespace
		}
		return c
	}}
}

// Dispatch is like [Delegate], but has the agent go on at once wherever it can.
func Dispatch(errand *Script) Step {
	return use(func(k kit) call { return cmp.Or(k.dispatch, k.delegate) }, errand.Prompt)
}

// Code runs JavaScript in Codex's code mode, where that is the only way to its tools.
func Code(source string) Step {
	return Step{call: func(dialect, []tool) *call { return &call{name: "exec", arguments: source, freeform: true} }}
}

// find allows for the prefixes that agents give to MCP tools.
func find(tools []tool, name string) (t tool, offered bool) {
	if i := slices.IndexFunc(tools, func(t tool) bool { return strings.HasSuffix(t.Name, name) }); i >= 0 {
		return tools[i], true
	}
	return tool{Name: name}, false
}
