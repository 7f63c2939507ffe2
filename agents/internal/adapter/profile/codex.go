package profile

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var codex = definition{
	name: "codex", title: "Codex", program: "codex", install: "npm install -g @openai/codex",
	prepare: prepareCodex, observe: observeCodex, input: codexInput, greetsLate: true, transcript: &codexTranscript,
	muster: musterCodex, threadEnded: codexThreadEnded,
	saved: func(_ *start, session string) bool {
		return len(filesIn(userDir("CODEX_HOME", ".codex"), "sessions/*/*/*/rollout-*"+session+"*")) > 0
	},
	events: map[string]event{
		"SessionStart":      {kind: control.SignalSession},
		"UserPromptSubmit":  {kind: control.SignalStart},
		"PreToolUse":        {kind: control.SignalTool},
		"PermissionRequest": {kind: control.SignalPermission},
		"PostToolUse":       {kind: control.SignalWorking},
		"SubagentStart":     {kind: control.SignalUsage},
		"SubagentStop":      {kind: control.SignalUsage},
		"Stop":              {kind: control.SignalEnd},
		"Interrupt":         {kind: control.SignalEnd, outcome: control.OutcomeInterrupted},
	},
	// exec and wait are its code mode, whose scripts can do nothing but call other tools.
	reading: []string{
		"mcp__baton__*", "view_image", "web_search", "update_plan", "request_user_input*", "send_message_to_user*", "tool_search",
		"exec", "wait",
	},
	shell: []string{"Bash", "write_stdin"},
	traces: environ.Traces{
		Session: []string{
			"CODEX_THREAD_ID", "CODEX_SESSION_ID", "CODEX_TOOL_CALL_ID", "CODEX_CI", "CODEX_VERSION", "CODEX_MANAGED_BY_*",
			"CODEX_MANAGED_PACKAGE_ROOT", "CODEX_PERMISSION_PROFILE", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED",
		},
		Forced: []string{
			"NO_COLOR=1", "PAGER=cat", "GIT_PAGER=cat", "GH_PAGER=cat", "LC_ALL=C.UTF-8", "LC_CTYPE=C.UTF-8",
			"CODEX_APPLY_PATCH_PRESERVE_LINE_ENDINGS=1",
		},
	},
}

type codexServer struct {
	Command  string            `toml:"command"`
	Args     []string          `toml:"args"`
	Env      map[string]string `toml:"env"`
	Required bool              `toml:"required"`
	Approval string            `toml:"default_tools_approval_mode"`
}

// override returns the flag that sets one of Codex's settings.
func override[T any](key string, value T) []string {
	var text bytes.Buffer
	_ = toml.NewEncoder(&text).SetTablesInline(true).Encode(map[string]T{"v": value})
	return []string{"-c", key + "=" + strings.TrimSpace(strings.TrimPrefix(text.String(), "v = "))}
}

func prepareCodex(s *start) error {
	s.add("--enable", "hooks")
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(s.def.events)) {
		command := s.hookCommand(name, entries(s.hookEnv()), time.Second)
		lines = append(lines, command.Command)
		s.add(override("hooks."+name, []hookGroup{command.group()})...)
	}
	trust, err := codexTrust(s.args, lines)
	if err != nil {
		return err
	}
	s.add(override("hooks.state", trust)...)

	if err := carryCodexTrust(s); err != nil {
		return err
	}

	switch chosen := s.has("-s", "--sandbox", "--approve-for-me", "--yolo", "--dangerously-bypass-approvals-and-sandbox"); {
	case s.readOnly() && !chosen:
		s.add("--sandbox", "read-only")
	case s.unattended() && !chosen:
		s.add("--sandbox", "workspace-write")
	}
	if s.readOnly() && !s.AllowShell {
		// It reads files with its shell, so it needs other tools for that.
		s.add("--disable", "shell_tool")
		s.add(override("mcp_servers.baton", codexServer{
			Command: s.baton, Args: []string{"mcp", s.Sandbox, s.Agent}, Env: s.hookEnv(), Required: true, Approval: "approve",
		})...)
	}

	if s.Task != "" {
		s.add("exec", "--skip-git-repo-check", "-")
		return nil
	}
	// Its shared daemon would run the tools, outside the gate.
	s.drop("--no-daemon")
	s.add("--no-daemon")
	s.add(override("tui.terminal_title", []string{"run-state", "activity"})...)
	// A pane brackets its pastes. Codex's guess at them goes by when it handles each key, so after
	// a stall it takes an Enter for a pasted line break, however late that was pressed.
	s.add(override("disable_paste_burst", true)...)
	if s.Session != "" {
		// It would ask where to work, if the conversation began in a draft at another path, or has moved to one.
		s.add(override("tui.resume_cwd", "current")...)
		s.add("resume", s.Session)
	}
	return nil
}

type codexProject struct {
	Trust string `toml:"trust_level"`
}

// carryCodexTrust gives a draft at another path the trust that the user has given the checkout, or its repository.
func carryCodexTrust(s *start) error {
	if s.Checkout == "" {
		return nil
	}
	draft, err := os.Getwd()
	if err != nil {
		return err
	}
	var config struct {
		Projects map[string]codexProject `toml:"projects"`
	}
	text, _ := os.ReadFile(filepath.Join(userDir("CODEX_HOME", ".codex"), "config.toml"))
	_ = toml.Unmarshal(text, &config) // Codex itself says what is wrong with it.
	for _, dir := range []string{s.Checkout, repositoryOf(s.Checkout)} {
		if project := config.Projects[dir]; project.Trust != "" {
			s.add(override("projects", map[string]codexProject{draft: project})...)
			break
		}
	}
	return nil
}

func musterCodex(threads roster, h hook, p payload) {
	switch thread := cmp.Or(p.Subagent, p.Session); {
	case h.kind == control.SignalEnd || h.name == "SubagentStop":
		threads.leave(thread)
	case h.waits() || h.name == "SubagentStart":
		threads.enter(thread, p.Transcript)
	}
}

// codexThreadEnded is for a thread that has failed or was closed, of which no hook tells.
func codexThreadEnded(end []byte) bool {
	last := func(event string) int { return bytes.LastIndex(end, []byte(`"payload":{"type":"`+event+`"`)) }
	return max(last("task_complete"), last("turn_aborted")) > last("task_started")
}

// observeCodex reads the title that prepareCodex asks for, which is about the thread on view alone.
func observeCodex(sight Sight) Activity {
	if sight.Title == "Ready" {
		if sight.hasThreads(codexThreadEnded) {
			return Busy
		}
		return Idle
	}
	if strings.Contains(sight.Title, "Action Required") {
		return Asking
	}
	for _, state := range []string{"Working", "Thinking", "Waiting"} {
		if strings.Contains(sight.Title, state) {
			return Busy
		}
	}
	return Unknown
}

// askPatience bounds a question to a CLI before it is launched.
const askPatience = time.Minute

type codexHookState struct {
	Hash string `toml:"trusted_hash"`
}

type codexHook struct {
	Key, Source, Command, CurrentHash string
}

// codexTrust returns the setting that trusts baton's hooks and no others. Codex skips
// a hook without a word unless it is given the hash that it works out for it.
func codexTrust(command, lines []string) (map[string]codexHookState, error) {
	hooks, err := listCodexHooks(command)
	if err != nil {
		const advice = "Check that it runs by itself, and is up to date"
		return nil, fmt.Errorf("`%s app-server` did not list its hooks: %w. %s", command[0], err, advice)
	}
	trust := map[string]codexHookState{}
	for _, hook := range hooks {
		if hook.Source == "sessionFlags" && slices.Contains(lines, hook.Command) {
			trust[hook.Key] = codexHookState{hook.CurrentHash}
		}
	}
	if len(trust) != len(lines) {
		const advice = "update it, and check that no policy forbids hooks"
		return nil, fmt.Errorf("it took %d of baton's %d hooks, and could not signal its turns: %s", len(trust), len(lines), advice)
	}
	return trust, nil
}

func listCodexHooks(command []string) ([]codexHook, error) {
	ctx, cancel := context.WithTimeout(context.Background(), askPatience)
	defer cancel()
	// The server takes settings, and refuses some of the flags that a session takes.
	server := start{args: slices.Clone(command)}
	server.take("-p", "--profile")
	server.drop("--no-daemon", "--worktree")
	cmd := exec.CommandContext(ctx, command[0], append(server.args[1:], "app-server")...)
	var complaints bytes.Buffer
	cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = &complaints, time.Second, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	hooks, err := askCodex(in, json.NewDecoder(out))
	in.Close()
	defer time.AfterFunc(briefWait, cancel).Stop()
	_ = cmd.Wait()
	if said := strings.TrimSpace(complaints.String()); err != nil && said != "" {
		err = errors.New(said)
	}
	return hooks, err
}

func askCodex(requests io.Writer, answers *json.Decoder) ([]codexHook, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	const initialize, list = 1, 2
	fmt.Fprintf(requests, `{"id":%d,"method":"initialize","params":{"clientInfo":{"name":"baton","version":"1"}}}`+"\n", initialize)
	for {
		var answer struct {
			ID     int
			Error  *struct{ Message string }
			Result struct{ Data []struct{ Hooks []codexHook } }
		}
		switch err := answers.Decode(&answer); {
		case err != nil:
			return nil, err
		case answer.Error != nil:
			return nil, errors.New(answer.Error.Message)
		case answer.ID == initialize:
			fmt.Fprintln(requests, `{"method":"initialized"}`)
			fmt.Fprintf(requests, `{"id":%d,"method":"hooks/list","params":{"cwds":[%s]}}`+"\n", list, encode(dir))
		case answer.ID == list:
			var hooks []codexHook
			for _, folder := range answer.Result.Data {
				hooks = append(hooks, folder.Hooks...)
			}
			return hooks, nil
		}
	}
}

// codexInput goes by the hint, which only an empty box shows. Its menus hide the cursor.
func codexInput(c vt.Caret) Input {
	y, text := signOf(c, 0)
	if !c.Visible || !strings.HasPrefix(text, "›") {
		return NoInput
	}
	return emptyIf(y == c.Y && c.X == 2 && c.Hint)
}

// codexTranscript leaves the token_count events alone: they are sums over the whole thread, and wait for a call's tools to end.
var codexTranscript = transcript{
	marks: []string{`"type":"token_usage_record"`},
	parse: func(data []byte) entry {
		var line struct {
			Timestamp time.Time
			Payload   struct {
				ID    string `json:"response_id"`
				Usage struct {
					Input  int64 `json:"input_tokens"`
					Output int64 `json:"output_tokens"`
				}
			}
		}
		_ = json.Unmarshal(data, &line)
		return entry{at: line.Timestamp, call: modelCall{line.Payload.ID, line.Payload.Usage.Input, line.Payload.Usage.Output}}
	},
}
