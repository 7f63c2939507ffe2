package scripted

import "slices"

// A kit is one agent's tools. In their arguments, each %s stands for a value.
type kit struct {
	api dialect
	// mark is a tool by which the agent is known among those of its API, even when it is read-only.
	mark string
	// background is empty if the shell has to do that, and dispatch if it is the same as delegate.
	read, write, shell, background, delegate, dispatch call
}

func template(name, arguments string) call { return call{name: name, arguments: arguments} }

func (c call) with(values ...string) *call {
	c.arguments = fill(c.arguments, values...)
	return &c
}

// kits are tried in order.
var kits = []kit{
	{ // Claude Code
		api:        messages,
		read:       template("Read", `{"file_path":%s}`),
		write:      template("Write", `{"file_path":%s,"content":%s}`),
		shell:      template("Bash", `{"command":%s,"run_in_background":false}`),
		background: template("Bash", `{"command":%s,"run_in_background":true}`),
		delegate:   template("Agent", `{"description":"help","prompt":%s,"subagent_type":"general-purpose","run_in_background":false}`),
		dispatch:   template("Agent", `{"description":"help","prompt":%s,"subagent_type":"general-purpose","run_in_background":true}`),
	},
	{ // Codex, which reads with baton's tool and writes with a patch
		api:        responses,
		read:       template("read_file", `{"path":%s}`),
		shell:      template("exec_command", `{"cmd":%s,"yield_time_ms":30000}`),
		background: template("exec_command", `{"cmd":%s,"yield_time_ms":250}`),
		delegate:   template("spawn_agent", `{"message":%s}`),
	},
	{ // Gemini CLI
		api:        gemini,
		read:       template("read_file", `{"file_path":%s}`),
		write:      template("write_file", `{"file_path":%s,"content":%s}`),
		shell:      template("run_shell_command", `{"command":%s,"is_background":false}`),
		background: template("run_shell_command", `{"command":%s,"is_background":true}`),
		delegate:   template("invoke_agent", `{"agent_name":"generalist","prompt":%s}`),
	},
	{ // GitHub Copilot CLI
		api: chat, mark: "view",
		read:       template("view", `{"path":%s}`),
		write:      template("create", `{"path":%s,"file_text":%s}`),
		shell:      template("bash", `{"command":%s,"description":"run"}`),
		background: template("bash", `{"command":%s,"description":"start","mode":"async"}`),
		delegate:   template("task", `{"description":"help","name":"help","prompt":%s,"agent_type":"general-purpose","mode":"sync"}`),
		dispatch:   template("task", `{"description":"help","name":"help","prompt":%s,"agent_type":"general-purpose","mode":"background"}`),
	},
	{ // Qwen Code
		api: chat, mark: "grep_search",
		read:       template("read_file", `{"file_path":%s}`),
		write:      template("write_file", `{"file_path":%s,"content":%s}`),
		shell:      template("run_shell_command", `{"command":%s,"is_background":false}`),
		background: template("run_shell_command", `{"command":%s,"is_background":true}`),
		delegate:   template("agent", `{"description":"help","prompt":%s,"subagent_type":"general-purpose","run_in_background":false}`),
		dispatch:   template("agent", `{"description":"help","prompt":%s,"subagent_type":"general-purpose","run_in_background":true}`),
	},
	{ // Kimi Code
		api: chat, mark: "Read",
		read:       template("Read", `{"path":%s}`),
		write:      template("Write", `{"path":%s,"content":%s}`),
		shell:      template("Bash", `{"command":%s}`),
		background: template("Bash", `{"command":%s,"description":"start","run_in_background":true}`),
		delegate:   template("Agent", `{"description":"help","prompt":%s,"subagent_type":"coder"}`),
		dispatch:   template("Agent", `{"description":"help","prompt":%s,"subagent_type":"coder","run_in_background":true}`),
	},
	{ // opencode
		api: chat, mark: "glob",
		read:     template("read", `{"filePath":%s}`),
		write:    template("write", `{"filePath":%s,"content":%s}`),
		shell:    template("bash", `{"command":%s,"description":"run"}`),
		delegate: template("task", `{"description":"help","prompt":%s,"subagent_type":"general","run_in_background":false}`),
		dispatch: template("task", `{"description":"help","prompt":%s,"subagent_type":"general","background":true}`),
	},
	{ // pi, which has no subagents
		api: chat, mark: "read",
		read:  template("read", `{"path":%s}`),
		write: template("write", `{"path":%s,"content":%s}`),
		shell: template("bash", `{"command":%s}`),
	},
	{ // baton's own agent
		api:   chat,
		read:  template("read_file", `{"path":%s}`),
		write: template("write_file", `{"path":%s,"content":%s}`),
		shell: template("execute", `{"command":%s}`),
	},
}

func kitOf(api dialect, offered []tool) kit {
	return kits[slices.IndexFunc(kits, func(k kit) bool {
		return k.api == api && (k.mark == "" || slices.ContainsFunc(offered, func(t tool) bool { return t.Name == k.mark }))
	})]
}
