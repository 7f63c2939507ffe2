package profile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
)

var gemini = definition{
	name: "gemini", title: "Gemini CLI", program: "gemini", install: "npm install -g @google/gemini-cli",
	prepare: prepareGemini, saved: savedByGemini, observe: observeGemini, abandonsWaits: true, noAnswer: "[no response text]",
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
			"GIT_CONFIG_SYSTEM=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		},
		GitConfig: []string{
			"credential.helper", "core.fsmonitor", "core.hooksPath", "core.sshCommand", "core.pager", "core.editor", "sequence.editor",
		},
	},
}

const geminiHomeVariable = "GEMINI_CLI_HOME"

// savedByGemini looks for a prompt too, since it will not resume a conversation without one.
func savedByGemini(_ *start, session string) bool {
	files := filesIn(userDir(geminiHomeVariable, ""), fmt.Sprintf(".gemini/tmp/*/chats/session-*-%.8s.json*", session))
	return slices.ContainsFunc(files, func(file string) bool {
		data, _ := os.ReadFile(file)
		return bytes.Contains(data, []byte(session)) && bytes.Contains(data, []byte(`"type":"user"`))
	})
}

func prepareGemini(s *start) error {
	theirs, ours := userDir(geminiHomeVariable, ""), filepath.Join(s.Dir, "gemini")
	file := filepath.Join(theirs, ".gemini", "settings.json")
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	merged, err := parseSettings(text)
	if err != nil {
		return fmt.Errorf("%s is not a JSON object: %w", file, err)
	}
	// The agent's launches share these settings, so each one's values come from its
	// own environment, which Gemini CLI expands.
	references, env := map[string]string{}, s.hookEnv()
	for name := range env {
		references[name] = "${BATON_HOOK_" + name + "}"
		_ = os.Setenv("BATON_HOOK_"+name, env[name])
	}
	for name := range s.def.events {
		command := s.hookCommand(name, nil, time.Millisecond)
		command.Name, command.Env = "baton", references
		merged.push(encode(command.group()), "hooks", name)
	}
	merged.set(encode(true), "hooksConfig", "enabled")
	merged.set(encode(true), "ui", "dynamicWindowTitle")
	merged.set(encode(false), "ui", "hideWindowTitle")
	if err := carryGeminiHome(theirs, ours, encode(merged)); err != nil {
		return err
	}
	_ = os.Setenv(geminiHomeVariable, ours)
	if trusted := "GEMINI_CLI_TRUSTED_FOLDERS_PATH"; os.Getenv(trusted) == "" {
		_ = os.Setenv(trusted, filepath.Join(theirs, ".gemini", "trustedFolders.json"))
	}

	if s.readOnly() {
		// Unlike --policy, this leaves the user's own policies in force.
		policy, err := s.write("read-only.toml", geminiPolicy(s))
		if err != nil {
			return err
		}
		s.add("--admin-policy=" + policy)
	}
	if s.unattended() && !s.has("--approval-mode", "--yolo", "-y") {
		s.add("--approval-mode=auto_edit")
	}
	if s.Session != "" {
		s.take("--resume", "-r", "--session-id")
		s.add("--resume=" + s.Session)
	}
	return nil
}

// geminiPolicy names what is denied. Denying everything would take a rule that allows
// the rest, which would outrank the user's own rules about those tools.
func geminiPolicy(s *start) []byte {
	denied := []string{"write_file", "replace", "invoke_agent", "activate_skill", "enter_plan_mode", "mcp_*"}
	if !s.AllowShell {
		denied = append(denied, s.def.shell...)
	}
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
