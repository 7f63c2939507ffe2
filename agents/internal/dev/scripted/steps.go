package scripted

import (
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
	after <-chan struct{}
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

// Write calls the agent's own tool for writing a file, whether or not it was offered.
// The file gets one line.
func Write(path, line string) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		switch content := line + "\n"; api {
		case messages:
			return &call{name: "Write", arguments: fill(`{"file_path":%s,"content":%s}`, path, content)}
		case gemini:
			return &call{name: "write_file", arguments: fill(`{"file_path":%s,"content":%s}`, path, content)}
		case chat:
			if _, batons := find(tools, "write_file"); batons {
				return &call{name: "write_file", arguments: fill(`{"path":%s,"content":%s}`, path, content)}
			}
			return &call{name: "write", arguments: fill(`{"filePath":%s,"content":%s}`, path, content)}
		}
		patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", path, line)
		if _, offered := find(tools, "apply_patch"); offered {
			return &call{name: "apply_patch", arguments: patch, freeform: true}
		}
		return &call{name: "exec_command", arguments: fill(`{"cmd":%s}`, "apply_patch <<'END'\n"+patch+"END")}
	}}
}

// Read calls the agent's own tool for reading a file, or else baton's.
func Read(path string) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		switch api {
		case messages:
			return &call{name: "Read", arguments: fill(`{"file_path":%s}`, path)}
		case gemini:
			return &call{name: "read_file", arguments: fill(`{"file_path":%s}`, path)}
		case chat:
			return &call{name: "read", arguments: fill(`{"filePath":%s}`, path)}
		}
		t, _ := find(tools, "read_file")
		return &call{name: t.Name, namespace: t.namespace, arguments: fill(`{"path":%s}`, path)}
	}}
}

// Delegate gives an errand to a subagent. Codex goes on at once, and the others wait for it.
func Delegate(errand *Script) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		const task = `{"description":"help","prompt":%s,"subagent_type":%s,"run_in_background":false}`
		switch api {
		case messages:
			return &call{name: "Agent", arguments: fill(task, errand.Prompt, "general-purpose")}
		case gemini:
			return &call{name: "invoke_agent", arguments: fill(`{"agent_name":"generalist","prompt":%s}`, errand.Prompt)}
		case chat:
			return &call{name: "task", arguments: fill(task, errand.Prompt, "general")}
		}
		t, _ := find(tools, "spawn_agent")
		return &call{name: t.Name, namespace: t.namespace, arguments: fill(`{"message":%s}`, errand.Prompt)}
	}}
}

// Code runs JavaScript in Codex's code mode, where that is the only way to its tools.
func Code(source string) Step {
	return Step{call: func(dialect, []tool) *call { return &call{name: "exec", arguments: source, freeform: true} }}
}

// Shell runs a command in the agent's own shell, and waits for it.
func Shell(command string) Step { return shell(command, false) }

// Background starts a command in the agent's own shell, and leaves it running.
func Background(command string) Step { return shell(command, true) }

func shell(command string, background bool) Step {
	return Step{call: func(api dialect, tools []tool) *call {
		switch flag := fmt.Sprint(background); api {
		case messages:
			return &call{name: "Bash", arguments: fill(`{"command":%s,"run_in_background":`+flag+`}`, command)}
		case gemini:
			return &call{name: "run_shell_command", arguments: fill(`{"command":%s,"is_background":`+flag+`}`, command)}
		case chat:
			if _, batons := find(tools, "execute"); batons {
				return &call{name: "execute", arguments: fill(`{"command":%s}`, command)}
			}
			if background {
				return &call{name: "bash", arguments: fill(`{"command":%s,"description":"start"}`, "("+command+") >/dev/null 2>&1 &")}
			}
			return &call{name: "bash", arguments: fill(`{"command":%s,"description":"run"}`, command)}
		}
		if background {
			return &call{name: "exec_command", arguments: fill(`{"cmd":%s,"yield_time_ms":250}`, command)}
		}
		return &call{name: "exec_command", arguments: fill(`{"cmd":%s,"yield_time_ms":30000}`, command)}
	}}
}

// find allows for the prefixes that agents give to MCP tools.
func find(tools []tool, name string) (t tool, offered bool) {
	if i := slices.IndexFunc(tools, func(t tool) bool { return strings.HasSuffix(t.Name, name) }); i >= 0 {
		return tools[i], true
	}
	return tool{Name: name}, false
}
