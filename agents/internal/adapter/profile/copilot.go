package profile

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var copilot = definition{
	name: "copilot", title: "GitHub Copilot CLI", program: "copilot", install: "npm install -g @github/copilot",
	prepare: prepareCopilot, observe: observeCopilot, input: copilotInput, neverGreets: true, transcript: &copilotTranscript,
	read: readCopilot, refuse: refuseCopilot, undoSigns: []string{"Enter Restore · Esc Back"},
	brief: func(role string) []byte { return encode(map[string]string{"additionalContext": role}) },
	saved: func(_ *start, session string) bool { return sizeOf(copilotEvents(session)) > 0 },
	// The case of a hook's first letter picks the form of its JSON. With a capital, tools would have Claude Code's names.
	// ErrorOccurred is no end, since it does not say whether a retry follows.
	events: map[string]event{
		"SessionStart":       {kind: control.SignalSession},
		"UserPromptSubmit":   {kind: control.SignalStart},
		"preToolUse":         {kind: control.SignalTool},
		"notification":       {kind: control.SignalPermission, only: "permission_prompt|elicitation_dialog"},
		"postToolUse":        {kind: control.SignalWorking},
		"postToolUseFailure": {kind: control.SignalWorking},
		"Stop":               {kind: control.SignalEnd},
	},
	reading: []string{"view", "grep", "rg", "glob", "web_fetch", "web_search", "ask_user", "fetch_copilot_cli_documentation"},
	shell:   []string{"bash", "read_bash", "stop_bash", "list_bash"},
	traces: environ.Traces{
		Session: []string{
			"COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_LOADER_PID", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR",
		},
		Forced:    []string{"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=", "GCM_INTERACTIVE=Never", "GIT_OPTIONAL_LOCKS=0"},
		GitConfig: []string{"safe.bareRepository", "credential.interactive", "core.fsmonitor"},
	},
}

// copilotEvents returns the path of a conversation's transcript.
func copilotEvents(session string) string {
	return filepath.Join(userDir("COPILOT_HOME", ".copilot"), "session-state", session, "events.jsonl")
}

func prepareCopilot(s *start) error {
	hooks := settings{}
	s.addHooks(hooks, time.Second)
	if _, err := s.write("hooks.json", encode(hooks)); err != nil {
		return err
	}
	if _, err := s.write("plugin.json", []byte(`{"name":"baton","hooks":"hooks.json"}`)); err != nil {
		return err
	}
	s.add("--plugin-dir=" + s.scratch)
	if s.readOnly() {
		s.add("--available-tools=" + strings.Join(s.def.tools(s.AllowShell), ","))
	}
	if s.unattended() {
		s.add("--allow-tool=write")
	}
	if s.Session != "" {
		freeCopilotSession(s.Session)
		s.drop("--continue")
		s.take("--resume", "-r", "--session-id")
		s.add("--resume=" + s.Session)
		// It would go back to the conversation's folder, which after a move to or from a draft may be another.
		if here, err := os.Getwd(); err == nil && !s.has("-C") {
			s.add("-C", here)
		}
	}
	return askForProgress()
}

// freeCopilotSession removes the claims of ended runs on a conversation. Copilot CLI goes by their pids, which
// in bubblewrap the next run may have again, and would ask whether to resume. A live run holds a lock on its claim.
func freeCopilotSession(session string) {
	for _, hold := range filesIn(filepath.Dir(copilotEvents(session)), "inuse.*.hold") {
		lock := flock.New(hold)
		if free, _ := lock.TryLock(); free {
			_ = os.Remove(strings.TrimSuffix(hold, ".hold") + ".lock")
			_ = os.Remove(hold)
		}
		lock.Close()
	}
}

// readCopilot takes the session only from the main agent's events: each subagent has one of its own.
func readCopilot(h hook, data []byte) (payload, error) {
	given, err := decode[struct {
		payload
		ToolName string
	}](data)
	p := given.payload
	p.Prompt = copilotPrompt(p.Prompt)
	p.Tool = given.ToolName
	switch {
	case p.Subagent != "" && h.kind == control.SignalEnd:
		return p, errIgnoredEvent
	case p.Subagent != "":
		p.Session = ""
	case p.Session != "":
		p.Transcript = copilotEvents(p.Session)
	}
	return p, err
}

// copilotPrompt leaves out what its plan mode puts before a prompt, and what its autopilot tells itself.
func copilotPrompt(prompt string) string {
	if _, own, found := strings.Cut(prompt, "\n\nMy request: "); found && strings.HasPrefix(prompt, "[[PLAN]] ") {
		return own
	}
	if strings.HasPrefix(prompt, "You have not yet marked the task as complete") {
		return wentOn
	}
	return prompt
}

// refuseCopilot says no in JSON, since a prompt runs whatever its hook's exit code.
func refuseCopilot(kind control.SignalKind, reason string) (exitCode int) {
	answer := map[string]string{"decision": "block", "reason": reason}
	if kind == control.SignalTool {
		answer = map[string]string{"permissionDecision": "deny", "permissionDecisionReason": reason}
	}
	if _, err := os.Stdout.Write(encode(answer)); err != nil {
		return refuseByExit(reason)
	}
	return 0
}

// observeCopilot goes by the progress that Copilot CLI reports. That stays on during a question, which hides the cursor,
// and while anything runs in the background. A subagent there keeps the turn. A command does not, since it may be a server.
func observeCopilot(sight Sight) Activity {
	switch c := sight.Caret(); {
	case c.Progress == vt.NoProgress:
		return Unknown
	case c.Progress == vt.ProgressOver || strings.HasSuffix(sight.Title, "Waiting for background shells - GitHub Copilot"):
		return Idle
	case c.Visible:
		return Busy
	}
	return Asking
}

// copilotInput knows both forms of the input box: a frame where the terminal has the colours for one, and otherwise
// two rules. In shell mode the second begins with "!", while a frame says so only in the row below it.
func copilotInput(c vt.Caret) Input {
	top, foot, found := rowsAround(c, "╻▄", "╹▀")
	if !found {
		top, foot, found = rowsAround(c, "─", "─")
	}
	shellBelow := foot+1 < len(c.Rows) && strings.Contains(c.Rows[foot+1], " Shell ·")
	if !found || !c.Visible || strings.HasPrefix(c.Rows[top+1], "!") || shellBelow {
		return NoInput
	}
	return emptyIf(foot == top+2 && c.X == 2 && c.After == "")
}

var copilotTranscript = transcript{
	marks: []string{`"type":"session.usage_record"`, `"type":"assistant.message"`}, lags: true, ownsAnswer: true,
	parse: func(data []byte) entry {
		var line struct {
			Type, ID, AgentID string
			Timestamp         time.Time
			Data              struct {
				Content      string
				ToolRequests []struct{}
				Usage        struct{ InputTokens, OutputTokens int64 }
			}
		}
		_ = json.Unmarshal(data, &line)
		e := entry{at: line.Timestamp, sideline: line.AgentID != ""}
		switch line.Type {
		case "session.usage_record":
			e.call = modelCall{line.ID, line.Data.Usage.InputTokens, line.Data.Usage.OutputTokens}
		case "assistant.message":
			e.said, e.final = line.Data.Content, len(line.Data.ToolRequests) == 0
		}
		return e
	},
}
