package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/terminal/vt"
	"github.com/baton/baton/agents/internal/wire"
)

var kimi = definition{
	name: "kimi", title: "Kimi Code", program: "kimi", install: "npm install -g @moonshot-ai/kimi-code",
	prepare: prepareKimi, saved: savedByKimi, observe: observeKimi, input: kimiInput, neverGreets: true, transcript: &kimiTranscript,
	read: readKimi, refuse: refuseKimi, muster: musterKimi, threadEnded: kimiThreadEnded, hookLimit: 10 * time.Minute,
	brief: func(role string) []byte { return encode(map[string]string{"message": role}) },
	// Stop also comes for a subagent, and does not say so. The supervisor lets an end wait while the CLI is busy or has threads.
	events: map[string]event{
		"SessionStart":      {kind: control.SignalSession},
		"UserPromptSubmit":  {kind: control.SignalStart},
		"PreToolUse":        {kind: control.SignalTool},
		"PermissionRequest": {kind: control.SignalPermission},
		"PermissionResult":  {kind: control.SignalWorking},
		"Stop":              {kind: control.SignalEnd},
		"StopFailure":       {kind: control.SignalEnd, outcome: control.OutcomeFailed},
		"Interrupt":         {kind: control.SignalEnd, outcome: control.OutcomeInterrupted},
	},
	reading: []string{"Read", "ReadMediaFile", "Glob", "Grep", "FetchURL", "WebSearch", "AskUserQuestion", "TodoList"},
	shell:   []string{"Bash", "TaskList", "TaskOutput", "TaskStop", "WaitFor"},
	traces:  environ.Traces{Session: []string{kimiMark}, Forced: []string{"NO_COLOR=1", "GIT_TERMINAL_PROMPT=0"}},
}

const (
	kimiHomeVariable = "KIMI_CODE_HOME"
	// kimiMark is set by baton, since Kimi Code sets no variable that tells its commands that they run under it.
	kimiMark = "BATON_UNDER_KIMI"
)

func kimiHome() string { return userDir(kimiHomeVariable, ".kimi-code") }

// kimiSession returns a conversation's folder, or nothing.
func kimiSession(session string) string {
	if dirs := filesIn(kimiHome(), "sessions/*/"+session); session != "" && len(dirs) > 0 {
		return dirs[0]
	}
	return ""
}

// savedByKimi counts only a conversation that began in the current folder, since Kimi Code resumes no other.
func savedByKimi(_ *start, session string) bool {
	dir := kimiSession(session)
	return dir != "" && beganHere(filepath.Join(dir, "state.json"))
}

func prepareKimi(s *start) error {
	ours := filepath.Join(s.Dir, "kimi")
	home := standInHome{
		theirs: kimiHome(), ours: ours, records: ours, settings: "config.toml",
		folders: []string{"sessions", "credentials", "oauth", "workspace-trust", "user-history"}, files: []string{"session_index.jsonl"},
	}
	merged, err := kimiSettings(s, filepath.Join(home.theirs, home.settings))
	if err != nil {
		return err
	}
	if err := home.carry(merged); err != nil {
		return err
	}
	// The agent's launches share those settings, so each one's hooks inherit its files.
	for _, name := range []string{meterVariable, failureVariable} {
		err = errors.Join(err, os.Setenv(name, s.hookEnv()[name]))
	}
	if s.Session != "" {
		s.drop("--continue", "-c")
		s.take("--session", "-S", "--agent", "--agent-file") // A conversation keeps the agent that it began with.
		s.add("--session=" + s.Session)
	}
	if s.Task != "" {
		// Linux limits one argument to 128 KiB, with its closing zero.
		const longestWord = 128<<10 - len("--prompt=") - 1
		if len(s.Task) > longestWord {
			return fmt.Errorf("it takes a task of %d bytes at most, and this has %d: put the rest in a file", longestWord, len(s.Task))
		}
		s.drop("--yolo", "-y", "--auto") // It refuses them here, and asks nothing anyway.
		s.add("--prompt=" + s.Task)
	}
	return errors.Join(err, os.Setenv(kimiHomeVariable, ours), os.Setenv(kimiMark, "1"), askForProgress())
}

// A tomlTable is settings of which baton understands only what it adds.
type tomlTable = map[string]any

// kimiSettings returns the user's settings with baton's hooks, and the mode's limits.
func kimiSettings(s *start, file string) ([]byte, error) {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	merged := tomlTable{}
	if err := toml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &merged); err != nil {
		return nil, fmt.Errorf("%s is not TOML: %w", file, err)
	}
	hooks, _ := merged["hooks"].([]any)
	// Under another agent's Kimi Code, the user's settings are baton's copy for that one.
	hooks = slices.DeleteFunc(hooks, func(hook any) bool { return strings.Contains(fmt.Sprint(hook), "'"+wire.HookArg+"'") })
	for _, name := range slices.Sorted(maps.Keys(s.def.events)) {
		hooks = append(hooks, tomlTable{"event": name, "command": s.hookLine(name, nil), "timeout": int(s.def.timeout().Seconds())})
	}
	merged["hooks"] = hooks
	if s.readOnly() {
		tools, _ := merged["tools"].(tomlTable)
		if tools == nil {
			tools = tomlTable{}
		}
		disabled, _ := tools["disabled"].([]any)
		denied := s.deniedTools("Write", "Edit", "Agent", "AgentSwarm", "Skill", "CronCreate", "CreateGoal", "EnterPlanMode", "mcp__*")
		for _, tool := range denied {
			disabled = append(disabled, tool)
		}
		tools["disabled"], merged["tools"] = disabled, tools
	}
	return toml.Marshal(merged)
}

// readKimi converts a hook's JSON. It drops turn ids, since the start and end hooks have none.
func readKimi(_ hook, data []byte) (payload, error) {
	given, err := decode[struct {
		Session string `json:"session_id"`
		Dir     string `json:"cwd"`
		Prompt  []struct{ Text string }
		Tool    string          `json:"tool_name"`
		Input   json.RawMessage `json:"tool_input"`
		Failure string          `json:"error_message"`
	}](data)
	p := payload{Session: given.Session, Dir: given.Dir, Tool: given.Tool, Input: given.Input, Message: given.Failure}
	for _, part := range given.Prompt {
		p.Prompt += part.Text
	}
	if dir := kimiSession(p.Session); dir != "" {
		p.Transcript = filepath.Join(dir, "agents", "main", "wire.jsonl")
	}
	return p, err
}

func refuseKimi(kind control.SignalKind, reason string) (exitCode int) {
	if kind == control.SignalStart && os.Getenv(failureVariable) == "" {
		reason += "\n\nKimi Code will hold your next prompt in its queue. Press ctrl+s then, to send it."
	}
	return refuseByExit(reason)
}

// musterKimi enters the subagents that are still at work when a thread ends. No hook names them, so it goes by their transcripts.
func musterKimi(threads roster, h hook, p payload) {
	if h.kind != control.SignalEnd || p.Transcript == "" {
		return
	}
	since := readMeter(os.Getenv(meterVariable), h.def.transcript).Since
	for _, file := range filesIn(h.def.transcript.subagents(p), "*/wire.jsonl") {
		thread := filepath.Base(filepath.Dir(file))
		info, err := os.Stat(file)
		isOurSubagent := err == nil && file != p.Transcript && !info.ModTime().Before(since)
		if isOurSubagent && kimiEndOf(proc.ReadUntrustedEnd(file, threadTail)).IsZero() {
			threads.enter(thread, file)
		} else {
			threads.leave(thread)
		}
	}
}

// kimiEndOf returns when a thread has stopped, from the end of its transcript. That is zero while it is at work.
func kimiEndOf(end []byte) time.Time {
	at := bytes.LastIndex(end, []byte(`{"type":"turn.ended"`))
	var line struct{ Time int64 }
	if at <= bytes.LastIndex(end, []byte(`{"type":"turn.prompt"`)) || json.NewDecoder(bytes.NewReader(end[at:])).Decode(&line) != nil {
		return time.Time{}
	}
	return time.UnixMilli(line.Time)
}

// kimiThreadEnded counts a subagent as ended only after a pause, in which its parent takes up the report with no start hook.
func kimiThreadEnded(end []byte) bool {
	const handover = 3 * time.Second
	ended := kimiEndOf(end)
	return !ended.IsZero() && time.Since(ended) > handover
}

// observeKimi goes by the progress that Kimi Code reports. That stops during a question too, which shows by the missing input box.
func observeKimi(sight Sight) Activity {
	switch c := sight.Caret(); {
	case c.Progress == vt.InProgress:
		return Busy
	case c.Progress == vt.NoProgress:
		return Unknown
	case kimiInput(c) == NoInput && sight.MidPrompt:
		return Asking
	case sight.hasThreads(kimiThreadEnded):
		return Busy
	case kimiInput(c) != NoInput:
		return Idle
	}
	return Unknown
}

// kimiInput goes by the cursor, which is in the box although it is hidden.
func kimiInput(c vt.Caret) Input {
	top, foot, found := rowsAround(c, " ╭", " ╰")
	switch {
	case !found:
		return NoInput
	case strings.Contains(c.Rows[top], "↑"): // The box is too low for its text, whose first row is out of view.
		return Draft
	case !strings.HasPrefix(c.Rows[top+1], " │ >"):
		return NoInput
	}
	return emptyIf(foot == top+2 && c.X == 5 && strings.Trim(c.After, " │") == "")
}

var kimiTranscript = transcript{
	marks: []string{`"type":"usage.record"`, `"type":"content.part"`, `"type":"step.end"`}, lags: true, ownsAnswer: true,
	subagents: func(p payload) string { return filepath.Dir(filepath.Dir(p.Transcript)) },
	parse: func(data []byte) entry {
		var line struct {
			Type, AgentID string
			Time          int64
			Usage         struct{ InputOther, InputCacheRead, InputCacheCreation, Output int64 }
			Event         struct {
				FinishReason string
				Part         struct{ Text string }
			}
		}
		_ = json.Unmarshal(data, &line)
		e := entry{at: time.UnixMilli(line.Time), said: line.Event.Part.Text, final: line.Event.FinishReason == "end_turn"}
		if used := line.Usage; line.Type == "usage.record" {
			input := used.InputOther + used.InputCacheRead + used.InputCacheCreation
			e.call = modelCall{fmt.Sprint(line.AgentID, "@", line.Time), input, used.Output}
		}
		return e
	},
}
