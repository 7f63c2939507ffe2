package e2e

import (
	"os"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/dev/scripted"
	"github.com/baton/baton/agents/internal/process/environ"
)

func (d *desk) losesItsQuestionWithItsTurn(cli realCLI) {
	script := d.prompt("coder", scripted.Shell(cli.touch("../tmp/unasked")))
	d.sees("coder", cli.asks)
	d.ok("release", "api")
	d.lastTurn(control.OutcomeRevoked, script.Prompt)
	d.sees("coder", "its question was cancelled")
	d.eventually("the question to go", func() bool {
		time.Sleep(glance)
		return !strings.Contains(d.screenOf("coder"), cli.asks)
	})
	d.keys("coder", enter) // This would have been a yes.
	d.finishes("coder", d.prompt("coder"))
	if _, err := os.Stat(d.temp + "/unasked"); err == nil {
		d.Error("the command ran with no turn")
	}
}

// leavesNoTraceInAPane checks the list of variables against what this version of the CLI gives its commands.
func (d *desk) leavesNoTraceInAPane() {
	d.write("env.sh", "env -0 >env\n")
	d.finishes("coder", d.prompt("coder", scripted.Shell("sh env.sh")))
	// These come from the shell, from baton, from the user's .env, and from opencode's npm.
	known := []string{"", "_", "PWD", "OLDPWD", "SHLVL", "COLORTERM", "BATON_*", "GEMINI_CLI_HOME", "GEMINI_CLI_TRUSTED_*", "GEMINI_API_KEY", "npm_*",
		"KIMI_CODE_HOME", "QWEN_CODE_SYSTEM_*"}
	for _, entry := range d.env {
		name, _, _ := strings.Cut(entry, "=")
		known = append(known, name)
	}
	d.contains(d.read("env"), "BATON_AGENT=coder")
	if left := environ.Without(profile.PaneEnv(strings.Split(d.read("env"), "\x00")), known...); len(left) > 0 {
		d.Errorf("a pane that the CLI opened would inherit %q", left)
	}
}

// explainsARefusedCommand runs a command of the user's own with `!`, which no hook announces.
func (d *desk) explainsARefusedCommand() {
	const command = "git add first"
	d.keys("coder", "!")
	time.Sleep(time.Second / 2) // Keys that come together are taken for a paste, which changes no mode.
	d.keys("coder", command)
	d.sees("coder", command)
	d.insist("coder", enter, "the pane to say why", 2*time.Second, func() bool {
		return strings.Contains(d.screenOf("coder"), "coder can write only in its turn: `baton give api coder`")
	})
}
