package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
	"github.com/baton/baton/sandbox/workspace"
)

// realSettings checks that what baton adds to a CLI's settings takes nothing from the user's, and revives nothing in them.
func realSettings(t *testing.T) {
	t.Run("claude_settings", func(t *testing.T) {
		d := newDesk(t, realClaude)
		defer d.homeFile(".claude/settings.json", "%s", d.read("../.claude/settings.json"))
		d.homeFile("project/.claude/settings.json", "%s", d.notingHook("UserPromptSubmit", "repository"))
		d.homeFile("market/.claude-plugin/marketplace.json", `{"name":"market","owner":{"name":"me"},"plugins":[{"name":"p","source":"./p"}]}`)
		d.homeFile("market/p/.claude-plugin/plugin.json", `{"name":"p"}`)
		d.homeFile("market/p/hooks/hooks.json", "%s", d.notingHook("UserPromptSubmit", "plugin"))
		install := exec.Command("sh", "-c", "claude plugin marketplace add ~/market && claude plugin install p@market")
		install.Dir, install.Env, install.Stderr = d.project, d.env, d.Output()
		d.must(install.Run())
		d.runsOnlyHooksThatAreOn(realClaude, ".claude/settings.json", `"disableAllHooks":true`, workspace.ReadWrite)
	})
	t.Run("gemini_settings", func(t *testing.T) {
		d := newDesk(t, realGemini)
		defer d.homeFile(".gemini/settings.json", "%s", d.read("../.gemini/settings.json"))
		d.homeFile("project/.gemini/settings.json", "%s", d.notingHook("BeforeAgent", "repository"))
		d.homeFile(".gemini/extensions/e/gemini-extension.json", `{"name":"e","version":"1.0.0"}`)
		d.homeFile(".gemini/extensions/e/hooks/hooks.json", "%s", d.notingHook("BeforeAgent", "plugin ${extensionPath}"))
		d.homeFile("admin.toml", `rule = [{ toolName = "read_file", decision = "deny", priority = 500 }]`)
		off := fmt.Sprintf(`"hooksConfig":{"enabled":false},"adminPolicyPaths":["%s/admin.toml"]`, d.home)
		tools := d.runsOnlyHooksThatAreOn(realGemini, ".gemini/settings.json", off, workspace.ReadOnly).Tools
		if slices.Contains(tools, "read_file") || slices.Contains(tools, "invoke_agent") || !slices.Contains(tools, "glob") {
			d.Errorf("a reader whose administrator denies read_file was offered %q", tools)
		}
	})
}

func (d *desk) notingHook(event, note string) string {
	return fmt.Sprintf(`{"hooks":{%q:[{"hooks":[{"type":"command","command":"echo %s >>%s/ran"}]}]}}`, event, note, d.temp)
}

// runsOnlyHooksThatAreOn runs a task, puts off at the start of the user's settings, and runs another in a mode. It returns that one's request.
func (d *desk) runsOnlyHooksThatAreOn(cli realCLI, file, off string, mode workspace.Mode) scripted.Request {
	task := func(mode workspace.Mode) scripted.Request {
		_, err := d.observer.Attach(context.Background(), "api", "coder", control.AttachOptions{Profile: cli.profile, Mode: mode})
		d.must(err)
		script := d.model.Script()
		if code := d.runTask("coder", script.Prompt); code != 0 {
			d.Fatalf("the task exited %d", code)
		}
		d.awaitLine("")
		d.answered(script)
		return script.Requests()[0]
	}
	task(workspace.ReadWrite)
	d.contains(d.read("../tmp/ran")+d.read("own-hook"), "repository", "plugin", "ran\n")
	d.must(os.Remove(d.temp + "/ran"))

	d.homeFile(file, "%s", strings.Replace(d.read("../"+file), "{", "{"+off+",", 1))
	request := task(mode)
	d.contains(request.Body, `You are agent \"coder\"`)
	d.holds("../tmp/ran", "")
	d.holds("own-hook", "ran\n")
	return request
}
