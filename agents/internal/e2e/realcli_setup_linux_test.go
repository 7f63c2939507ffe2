package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
	"github.com/baton/baton/sandbox"
)

// A realCLI is what the tests know of one of the CLIs.
type realCLI struct {
	profile string
	// ready is on its screen when it takes a first prompt, and asks when it wants permission.
	ready, asks string
	// writing are its tools that a read-only agent must not be offered.
	writing []string
	// settle writes the user's own settings, with a hook of theirs that runs ownHook.
	settle func(*desk)

	// The rest is where it differs from most.

	// risky goes before a command to make it ask, if its settings cannot.
	risky string
	// escTwice means that one Esc does not stop it, and silentOnError that it only goes idle after an API error.
	escTwice, silentOnError bool
	// holdsItsWait means that Esc does nothing before the turn has come.
	holdsItsWait bool
	// sticks means that after a refused prompt it holds the next, until ctrl+s.
	sticks bool
	// goesOnAfterNo means that its model is told of a rejected question.
	goesOnAfterNo bool
	// elsewhere are the flags that it needs on a host with no namespaces, and distrusts is its question about a draft's folder there.
	elsewhere []string
	distrusts string
	// staysInItsFolder means that it resumes no conversation of another.
	staysInItsFolder bool
	noSubagents      bool
}

// touch is a command that the CLI asks permission for.
func (cli realCLI) touch(name string) string { return cli.risky + "touch " + name }

const madeUpKey = "made-up-key-for-the-scripted-model"

// glance spaces out polling, since the CLIs need the cores.
const glance = 40 * time.Millisecond

// ownHook is slower than baton's, and writes in the workspace.
const ownHook = "sleep 0.5; echo ran >>own-hook"

var (
	realClaude = realCLI{
		profile: "claude", ready: "Claude Code v", asks: "Do you want to", writing: []string{"Bash", "Write", "Edit"},
		settle: func(d *desk) {
			d.env = append(d.env, "ANTHROPIC_BASE_URL="+d.url, "ANTHROPIC_API_KEY="+madeUpKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
			d.homeFile(".claude.json", `{"hasCompletedOnboarding":true,"hasSeenAutoDefaultNudge":true,"customApiKeyResponses":{"approved":[%q]},"projects":{%q:{"hasTrustDialogAccepted":true}}}`,
				madeUpKey[len(madeUpKey)-20:], d.workspace)
			d.ownSettings(".claude/settings.json", `{"permissions":{"defaultMode":"acceptEdits","allow":["Bash"],"ask":["Bash(touch:*)"]},
			"hooks":{"Stop":[{"hooks":[{"type":"command","command":%q}]}]}}`, ownHook)
		},
	}
	realCodex = realCLI{
		profile: "codex", ready: "Ask Codex", asks: "Would you like to", writing: []string{"exec_command"},
		elsewhere: []string{"--", "--sandbox", "danger-full-access"}, silentOnError: true,
		settle: func(d *desk) {
			d.env = append(d.env, "SCRIPTED_KEY="+madeUpKey)
			d.homeFile(".codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="prompt")`)
			d.ownSettings(".codex/config.toml", `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
sandbox_workspace_write.exclude_slash_tmp = true # Or it leaves an empty .git in /tmp.
features = { plugins = false, apps = false }
model_providers.scripted = { name = "scripted", base_url = "%s/v1", env_key = "SCRIPTED_KEY", wire_api = "responses" }
projects.%q.trust_level = "trusted"
[[hooks.Stop]]
hooks = [{ type = "command", command = %q }]
[hooks.state."%s/.codex/config.toml:stop:0:0"]
trusted_hash = %q
`, d.url, d.workspace, ownHook, d.home, codexOwnHookHash)
		},
	}
	realGemini = realCLI{
		profile: "gemini", ready: "Type your message", asks: "Allow execution", writing: []string{"run_shell_command", "write_file", "replace"},
		settle: func(d *desk) {
			// The key stands for a login, which has to be found through the home that baton makes.
			d.env = append(d.env, "GOOGLE_GEMINI_BASE_URL="+d.url)
			d.homeFile(".gemini/.env", "GEMINI_API_KEY=%s\n", madeUpKey)
			d.homeFile(".gemini/policies/own.toml", `rule = [{ toolName = "run_shell_command", commandPrefix = "sh", decision = "allow", priority = 100 }]`)
			d.homeFile(".gemini/trustedFolders.json", `{%q:"TRUST_FOLDER"}`, d.workspace)
			d.ownSettings(".gemini/settings.json", `{ // A comment.
			"security":{"auth":{"selectedType":"gemini-api-key"}},"privacy":{"usageStatisticsEnabled":false},"model":{"name":"gemini-2.5-flash"},
			"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"defaultApprovalMode":"auto_edit"},
			"hooks":{"AfterAgent":[{"hooks":[{"type":"command","command":%q}]}]}}`, ownHook)
		},
	}
	realOpencode = realCLI{
		profile: "opencode", ready: "Ask anything", asks: "Permission required", writing: []string{"bash", "write", "edit"},
		escTwice: true, holdsItsWait: true,
		settle: func(d *desk) {
			d.homeFile("own.js", `import fs from "node:fs"
export const Own = async () => ({ "tool.execute.after": async () => { try { fs.appendFileSync("own-hook", "ran\n") } catch {} } })`)
			d.env = append(d.env, "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "npm_config_offline=true",
				fmt.Sprintf(`OPENCODE_CONFIG_CONTENT={"model":"scripted/m","plugin":["file://%s/own.js"]}`, d.home))
			d.ownSettings(".config/opencode/opencode.json", `{"$schema":"https://opencode.ai/config.json","share":"disabled","permission":{"bash":{"touch *":"ask"}},
			"provider":{"scripted":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%s/v1","apiKey":%q},
			"models":{"m":{"cost":{"input":1,"output":10,"cache_read":0.1}}}}}}`, d.url, madeUpKey)
		},
	}
	realCopilot = realCLI{
		profile: "copilot", ready: "/ commands", asks: "Do you want to run", writing: []string{"bash", "create", "edit"},
		elsewhere: []string{"--", "--allow-all-tools", "--allow-all-paths"}, distrusts: "Confirm folder trust", silentOnError: true, escTwice: true, holdsItsWait: true,
		settle: func(d *desk) {
			// It unpacks 200 MB of itself, which once is enough.
			d.env = append(d.env, "COPILOT_PROVIDER_BASE_URL="+d.url+"/v1", "COPILOT_PROVIDER_API_KEY="+madeUpKey, "COPILOT_MODEL=scripted",
				"COPILOT_OFFLINE=true", "COPILOT_PKG_CACHE_HOME="+clis("copilot"))
			d.homeFile(".copilot/config.json", `{"trustedFolders":[%q],"appTipShown":true}`, d.workspace)
			d.homeFile(".copilot/permissions-config.json", `{"locations":{%q:{"allowed_directories":[%q],
			"tool_approvals":[{"kind":"write"},{"kind":"commands","commandIdentifiers":["sh"]}]}}}`, d.workspace, d.home)
			d.ownSettings(".copilot/hooks/own.json", `{"version":1,"hooks":{"agentStop":[{"type":"command","bash":%q}]}}`, ownHook)
		},
	}
	realQwen = realCLI{
		profile: "qwen", ready: "Type your message", asks: "Allow execution", writing: []string{"run_shell_command", "write_file", "edit"},
		staysInItsFolder: true,
		settle: func(d *desk) {
			d.env = append(d.env, "OPENAI_BASE_URL="+d.url+"/v1", "OPENAI_API_KEY="+madeUpKey, "OPENAI_MODEL=scripted")
			// It is the user's title and suggestions that baton has to overrule.
			d.ownSettings(".qwen/settings.json", `{"$version":4,"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false},
			"ui":{"showStatusInTitle":false,"enableFollowupSuggestions":true},"memory":{"enableManagedAutoMemory":false},
			"tools":{"approvalMode":"auto-edit","useRipgrep":false},"permissions":{"allow":["Bash(sh *)","agent"]},
			"hooks":{"Stop":[{"hooks":[{"type":"command","command":%q}]}]}}`, ownHook)
		},
	}
	realPi = realCLI{
		profile: "pi", ready: "scripted", asks: "May it run", writing: []string{"bash", "write", "edit"},
		noSubagents: true, goesOnAfterNo: true,
		settle: func(d *desk) {
			d.env = append(d.env, "PI_OFFLINE=1")
			d.homeFile(".pi/agent/extensions/own.js", `import { execSync } from "node:child_process"
export default (pi) => {
  pi.on("agent_end", () => { try { execSync(%q, { stdio: "ignore" }) } catch {} })
  pi.on("tool_call", async ({ input }, ctx) => input.command?.startsWith("touch") && !(await ctx.ui.confirm("May it run?", input.command)) ? { block: true } : undefined)
}`, ownHook)
			d.homeFile(".pi/agent/settings.json", `{"defaultProvider":"scripted","defaultModel":"scripted","compaction":{"keepRecentTokens":1}}`)
			d.ownSettings(".pi/agent/models.json", `{"providers":{"scripted":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":%q,
			"models":[{"id":"scripted","cost":{"input":1,"output":10,"cacheRead":0.1,"cacheWrite":0}}]}}}`, d.url, madeUpKey)
		},
	}
	realKimi = realCLI{
		profile: "kimi", ready: "context:", asks: "Run this command?", writing: []string{"Bash", "Write", "Edit"},
		distrusts: "Trust this folder?", risky: "rm -rf nothing; ", sticks: true, holdsItsWait: true, goesOnAfterNo: true, staysInItsFolder: true,
		settle: func(d *desk) {
			d.env = append(d.env, "KIMI_MODEL_BASE_URL="+d.url+"/v1", "KIMI_MODEL_API_KEY="+madeUpKey, "KIMI_MODEL_NAME=scripted",
				"KIMI_MODEL_PROVIDER_TYPE=openai", "KIMI_DISABLE_TELEMETRY=1", "KIMI_CODE_NO_AUTO_UPDATE=1")
			trusted := fmt.Sprintf("wd_%s_%.6x", filepath.Base(d.workspace), sha256.Sum256([]byte(d.workspace)))
			d.homeFile(".kimi-code/workspace-trust/"+trusted, `{"root":%q,"trustedAt":1}`, d.workspace)
			d.homeFile(".kimi-code/tui.toml", "disable_feedback_survey = true\ncache_expiry_hint = false\n")
			d.ownSettings(".kimi-code/config.toml", `default_permission_mode = "yolo"
hooks = [{ event = "Stop", command = %q }]
`, ownHook)
		},
	}
	realCLIs = []realCLI{realClaude, realCodex, realGemini, realOpencode, realCopilot, realQwen, realPi, realKimi}
)

// codexOwnHookHash is what Codex records when the user trusts ownHook.
const codexOwnHookHash = "sha256:94062147191dc69821c063ad52ba65ed992027c1aa7fcf5d21f8ef5d153a4014"

// A desk is a user who has set up some CLIs to talk to the scripted model.
type desk struct {
	*user
	model     scripted.Model
	url, home string
	// workspace is the project as the agents see it.
	workspace string
}

func newDesk(t *testing.T, with ...realCLI) *desk {
	d := &desk{user: newUser(t)}
	return d.setUp(t, d.project, with, consent)
}

// newIsolatedDesk lets in only the CLI, its settings and its variables.
func newIsolatedDesk(t *testing.T, cli realCLI) *desk {
	d := &desk{user: newUser(t)}
	d.need("bwrap")
	d.settings(fmt.Sprintf(`[providers.bwrap]
read = [%q, "~/own.js"]
write = ["~/.claude", "~/.claude.json", "~/.codex", "~/.gemini", "~/.config/opencode", "~/.copilot", "~/.qwen", "~/.pi", "~/.kimi-code"]
env = ["ANTHROPIC_*", "CLAUDE_*", "SCRIPTED_KEY", "GOOGLE_*", "OPENCODE_*", "npm_config_offline", "COPILOT_*", "OPENAI_*", "PI_*", "KIMI_*"]`, clis()))
	return d.setUp(t, sandbox.WorkspaceDir, []realCLI{cli}, "--provider", "bwrap")
}

func (d *desk) setUp(t *testing.T, workspace string, with []realCLI, flags ...string) *desk {
	d.workspace = workspace
	server := httptest.NewServer(&d.model)
	t.Cleanup(func() {
		if t.Failed() {
			d.logPanes()
		}
		_ = server.Config.Close()
	})
	d.url, d.home = server.URL, filepath.Dir(d.project)
	d.env = append(d.env, "SHELL=/bin/bash", "NODE_COMPILE_CACHE="+filepath.Join(os.TempDir(), "node")) // Shared, to start sooner.
	for _, cli := range with {
		cli.settle(d)
	}
	d.git("init", "-q")
	d.ok(append([]string{"new", "api"}, flags...)...)
	if d.prefix == nil {
		d.needGate()
	}
	return d
}

func (d *desk) logPanes() {
	for _, pane := range d.show().Panes {
		d.Logf("pane %s:\n%s", pane.Name, d.screenOf(pane.Name))
	}
	d.Log(d.ok("log", "api"))
}

func (d *desk) homeFile(name, format string, args ...any) {
	d.Helper()
	path := filepath.Join(d.home, name)
	d.must(os.MkdirAll(filepath.Dir(path), 0o700))
	d.must(os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
}

// ownSettings is a file that must come through as it was, but for what the CLI itself adds.
func (d *desk) ownSettings(name, format string, args ...any) {
	d.homeFile(name, format, args...)
	d.Cleanup(func() {
		now, _ := os.ReadFile(filepath.Join(d.home, name)) // One that has gone is reported as empty.
		if added, kept := strings.CutPrefix(string(now), fmt.Sprintf(format, args...)); !kept || strings.Contains(added, "hook") {
			d.Errorf("the user's %s now ends:\n%s", name, added)
		}
	})
}

func (d *desk) path(name string) string { return filepath.Join(d.workspace, name) }

func (d *desk) screenOf(pane string) string {
	text, _ := d.observer.ReadPane(context.Background(), "api", pane, control.ReadPaneOptions{})
	return text
}

func (d *desk) sees(pane, text string) {
	d.Helper()
	_, err := d.observer.WaitPane(context.Background(), "api", pane, control.WaitPaneOptions{Text: text, Timeout: patience})
	d.must(err)
}

// canRead waits until text has stayed on the screen of coder, where sees is content with a flash.
func (d *desk) canRead(text string) {
	d.Helper()
	lastMissing := time.Now()
	d.eventually(fmt.Sprintf("%q to stay on the screen", text), func() bool {
		time.Sleep(glance)
		if !strings.Contains(d.screenOf("coder"), text) {
			lastMissing = time.Now()
			return false
		}
		return time.Since(lastMissing) > time.Second
	})
}

func (d *desk) keys(pane, keys string) {
	d.Helper()
	d.must(d.observer.SendPane(context.Background(), "api", pane, control.SendOptions{Text: []byte(keys)}))
}

// insist repeats keys until they have an effect, since each CLI drops those that
// come while it starts or redraws.
func (d *desk) insist(pane, keys, what string, every time.Duration, reached func() bool) {
	d.Helper()
	var sent time.Time
	d.eventually(what, func() bool {
		time.Sleep(glance)
		done := reached()
		if !done && time.Since(sent) > every {
			d.keys(pane, keys)
			sent = time.Now()
		}
		return done
	})
}

func (d *desk) attach(agent string, cli realCLI, flags ...string) {
	d.Helper()
	d.ok(append([]string{"attach", "api", agent, "--profile", cli.profile}, flags...)...)
	d.sees(agent, cli.ready)
}

func (d *desk) state(agent string) control.AgentState {
	sb, _ := d.observer.Show(context.Background(), "api")
	if i := slices.IndexFunc(sb.Agents, func(a control.Agent) bool { return a.Name == agent }); i >= 0 {
		return sb.Agents[i].State
	}
	return ""
}

// raw reports whether a pane's program reads keys itself, so that what shows is no mere echo.
func (d *desk) raw(name string) bool {
	sb, _ := d.observer.Show(context.Background(), "api")
	pane := sb.Panes[slices.IndexFunc(sb.Panes, func(p control.Pane) bool { return p.Name == name })]
	terminal, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", pane.PID), os.O_RDONLY|unix.O_NOCTTY, 0)
	if err != nil {
		return false
	}
	defer terminal.Close()
	settings, err := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
	return err == nil && settings.Lflag&unix.ECHO == 0
}

// prompt submits a prompt about which the model will take these steps. Like insist, it repeats itself.
func (d *desk) prompt(agent string, steps ...scripted.Step) *scripted.Script {
	d.Helper()
	script := d.model.Script(steps...)
	d.eventually("the CLI to take over its terminal", func() bool { return d.raw(agent) })
	taken := func() bool { return d.state(agent) != control.AgentIdle || len(script.Requests()) > 0 }
	var pasted, entered time.Time
	d.eventually("the prompt to be taken", func() bool {
		time.Sleep(glance)
		switch shown := strings.Contains(d.screenOf(agent), script.Prompt); {
		case taken():
			return true
		case !shown && time.Since(pasted) > 3*time.Second:
			d.keys(agent, "\x15\x1b[200~"+script.Prompt+"\x1b[201~")
			pasted = time.Now()
		case shown && time.Since(entered) > time.Second:
			d.keys(agent, enter)
			entered = time.Now()
		}
		return false
	})
	return script
}

// finishes waits until an agent has said its last word, and nobody has the turn.
func (d *desk) finishes(agent string, script *scripted.Script) scripted.Request {
	d.Helper()
	d.sees(agent, script.Done)
	d.awaitLine("")
	requests := script.Requests()
	return requests[len(requests)-1]
}

// interrupt presses Esc until the CLI gives up.
func (d *desk) interrupt(agent string, cli realCLI) {
	d.Helper()
	d.escapeUntil(agent, cli, func() bool { return d.state(agent) == control.AgentIdle })
}

// escapeUntil presses a second Esc as soon as the CLI asks for it, since Copilot CLI allows only about half a second.
// One that it has not asked for may open a menu.
func (d *desk) escapeUntil(agent string, cli realCLI, stopped func() bool) {
	d.Helper()
	answered := false
	d.insist(agent, "\x1b", "Esc to take effect", 10*time.Second, func() bool {
		screen := d.screenOf(agent) // Until its model has answered, Copilot CLI offers to take the prompt back instead.
		asks := cli.escTwice && (strings.Contains(screen, "esc again to interrupt") || strings.Contains(screen, "esc again to edit prompt"))
		if asks && !answered {
			d.keys(agent, "\x1b")
		}
		answered = asks
		return stopped()
	})
}
