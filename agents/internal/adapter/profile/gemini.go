package profile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

var gemini = definition{
	name: "gemini", title: "Gemini CLI", program: "gemini", install: "npm install -g @google/gemini-cli",
	prepare: prepareGemini, saved: savedByGemini, observe: observeGemini, input: geminiInput,
	abandonsWaits: true, noAnswer: "[no response text]",
	transcript: &geminiTranscript, undoSigns: []string{"Cancel rewind and stay here", "Confirm Rewind"},
	events: map[string]event{
		"SessionStart": {kind: control.SignalSession},
		"BeforeAgent":  {kind: control.SignalStart},
		"BeforeTool":   {kind: control.SignalTool},
		"Notification": {kind: control.SignalPermission},
		"AfterTool":    {kind: control.SignalWorking},
		"AfterAgent":   {kind: control.SignalEnd},
	},
	reading: []string{
		"read_file", "read_many_files", "list_directory", "glob", "grep_search", "google_web_search", "web_fetch", "ask_user",
		"update_topic",
	},
	shell: []string{"run_shell_command", "list_background_processes", "read_background_output"},
	traces: environ.Traces{
		Session: []string{"GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD", "GEMINI_CLI_IDE_*"},
		Forced: []string{
			"GEMINI_CLI_NO_RELAUNCH=true", "PAGER=cat", "GIT_PAGER=cat", "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS=",
			"GH_PROMPT_DISABLED=1", "GCM_INTERACTIVE=never", "DISPLAY=", "DBUS_SESSION_BUS_ADDRESS=",
			"GIT_CONFIG_SYSTEM=/dev/null", "GIT_CONFIG_NOSYSTEM=1", geminiSandboxVariable + "=false",
		},
		GitConfig: []string{
			"credential.helper", "core.fsmonitor", "core.hooksPath", "core.sshCommand", "core.pager", "core.editor", "sequence.editor",
		},
	},
}

const geminiHomeVariable = "GEMINI_CLI_HOME"

func savedByGemini(_ *start, session string) bool { return geminiChat(session) != "" }

// geminiChat returns the file of a conversation, or "". One with no prompt does not count, since Gemini CLI will not resume it.
func geminiChat(session string) string {
	files := filesIn(userDir(geminiHomeVariable, ""), fmt.Sprintf(".gemini/tmp/*/chats/session-*-%.8s.json*", session))
	for _, file := range files {
		if data, _ := os.ReadFile(file); bytes.Contains(data, []byte(session)) && bytes.Contains(data, []byte(`"type":"user"`)) {
			return file
		}
	}
	return ""
}

// geminiResume returns the flag that takes up a conversation. One from another folder, as after
// a move to or from a draft at a path of its own, can only be imported.
func geminiResume(session string) string {
	chat := geminiChat(session)
	began, err := os.ReadFile(filepath.Join(filepath.Dir(chat), "..", ".project_root"))
	if err == nil && !isHere(strings.TrimSpace(string(began))) {
		return "--session-file=" + chat
	}
	return "--resume=" + session
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

const geminiTrustVariable = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"

// carryGeminiTrust gives a draft at another path the user's rule for the checkout, in a copy of their file.
func carryGeminiTrust(s *start) error {
	if s.Checkout == "" {
		return nil
	}
	text, _ := os.ReadFile(os.Getenv(geminiTrustVariable))
	rules, _ := parseSettings(text) // Gemini CLI itself says what is wrong with it.
	var longest string              // Of the rules that cover the checkout, the one with the longest path counts.
	for at, level := range rules {
		covered := at
		if string(level) == `"TRUST_PARENT"` {
			covered = filepath.Dir(at)
		}
		inside, err := filepath.Rel(realPath(covered), realPath(s.Checkout))
		if err == nil && filepath.IsLocal(inside) && len(at) > len(longest) {
			longest = at
		}
	}
	draft, err := os.Getwd()
	if err != nil || longest == "" {
		return err
	}
	rules[draft] = bytes.Replace(rules[longest], []byte("TRUST_PARENT"), []byte("TRUST_FOLDER"), 1)
	file, err := s.write("trusted-folders.json", encode(rules))
	return errors.Join(err, os.Setenv(geminiTrustVariable, file))
}

func prepareGemini(s *start) error {
	theirs, ours := userDir(geminiHomeVariable, ""), filepath.Join(s.Dir, "gemini")
	merged, err := readSettings(filepath.Join(theirs, ".gemini", "settings.json"))
	if err != nil {
		return err
	}
	if err := geminiSandbox(theirs).refuse(s); err != nil {
		return err
	}
	// The agent's launches share these settings, so each one's values come from its
	// own environment, which Gemini CLI expands.
	references, env := map[string]string{}, s.hookEnv()
	for name := range env {
		references[name] = "${BATON_HOOK_" + name + "}"
		_ = os.Setenv("BATON_HOOK_"+name, env[name])
	}
	hookName := keepGeminiHooksOff(merged, theirs)
	if err := addGeminiPolicy(s, merged); err != nil {
		return err
	}
	for name := range s.def.events {
		command := s.hookCommand(name, nil, time.Millisecond)
		command.Name, command.Env = hookName, references
		merged.push(encode(command.group()), "hooks", name)
	}
	merged.set(encode(true), "hooksConfig", "enabled")
	merged.set(encode(true), "ui", "dynamicWindowTitle")
	merged.set(encode(false), "ui", "hideWindowTitle")
	if err := carryGeminiHome(theirs, ours, encode(merged)); err != nil {
		return err
	}
	_ = os.Setenv(geminiHomeVariable, ours)
	if os.Getenv(geminiTrustVariable) == "" {
		_ = os.Setenv(geminiTrustVariable, filepath.Join(theirs, ".gemini", "trustedFolders.json"))
	}
	if err := carryGeminiTrust(s); err != nil {
		return err
	}

	if s.unattended() && !s.has("--approval-mode", "--yolo", "-y") {
		s.add("--approval-mode=auto_edit")
	}
	if s.Session != "" {
		s.take("--resume", "-r", "--session-id")
		s.add(geminiResume(s.Session))
	}
	return nil
}

// addGeminiPolicy adds a read-only agent's policy to the administrator's. It goes in the settings, whose lists of policies
// add up, unless the command has the flag, which replaces those lists.
func addGeminiPolicy(s *start, merged settings) error {
	if !s.readOnly() {
		return nil
	}
	policy, err := s.write("read-only.toml", geminiPolicy(s))
	if err != nil {
		return err
	}
	if s.has("--admin-policy", "--adminPolicy") {
		s.add("--admin-policy=" + policy)
		return nil
	}
	merged.push(encode("${BATON_POLICY_FILE}"), "adminPolicyPaths")
	return os.Setenv("BATON_POLICY_FILE", policy)
}

// geminiPolicy names what is denied. Denying everything would take a rule that allows
// the rest, which would outrank the user's own rules about those tools.
func geminiPolicy(s *start) []byte {
	denied := s.deniedTools("write_file", "replace", "invoke_agent", "activate_skill", "enter_plan_mode", "mcp_*")
	const rule = "[[rule]]\ntoolName = %s\ndecision = \"deny\"\npriority = 999\ndenyMessage = \"This agent is read-only.\"\n"
	return fmt.Appendf(nil, rule, encode(denied))
}

// observeGemini goes by the title's first sign, since the words may be the model's.
func observeGemini(sight Sight) Activity {
	switch sign, _, _ := strings.Cut(sight.Title, " "); sign {
	case "◇":
		return Idle
	case "✦", "⏲":
		return Busy
	case "✋":
		return Asking
	}
	return Unknown
}

// geminiLogins are linked before they exist, so that a login made in the pane is the user's.
var geminiLogins = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"}

// carryGeminiHome makes ours a home that is the user's in all but its settings file,
// which is the only place that Gemini CLI takes hooks from without root.
func carryGeminiHome(theirs, ours string, merged []byte) error {
	home := standInHome{
		theirs: filepath.Join(theirs, ".gemini"), ours: filepath.Join(ours, ".gemini"), records: ours,
		settings: "settings.json", folders: []string{"tmp"}, files: geminiLogins,
	}
	if err := home.carry(merged); err != nil {
		return err
	}
	// It also looks in the home for .env, .agents and whatever a setting calls ~.
	return linkAll(theirs, ours, ".gemini", nil)
}

// geminiInput takes "*" for a sign too, as in YOLO mode, and knows the hint of vim mode. There is no box while a conversation is resumed.
func geminiInput(c vt.Caret) Input {
	y, text := findPromptSign(c, 1)
	if !strings.HasPrefix(text, ">") && !strings.HasPrefix(text, "*") {
		return NoInput
	}
	hint := strings.HasPrefix(c.After, "  Type your message") || strings.HasPrefix(c.After, "  Press 'Esc'")
	return emptyIf(y == c.Y && c.X == 3 && hint)
}

var geminiTranscript = transcript{
	marks:     []string{`"type":"gemini"`},
	subagents: func(p payload) string { return filepath.Join(filepath.Dir(p.Transcript), p.Session) },
	parse: func(data []byte) entry {
		var line struct {
			ID, Content string
			Timestamp   time.Time
			Tokens      struct{ Input, Tool, Output, Thoughts int64 }
		}
		_ = json.Unmarshal(data, &line)
		used := line.Tokens
		return entry{at: line.Timestamp, call: modelCall{line.ID, used.Input + used.Tool, used.Output + used.Thoughts}, said: line.Content}
	},
}
