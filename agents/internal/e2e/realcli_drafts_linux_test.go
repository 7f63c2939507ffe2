package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/dev/scripted"
)

// ownAgent is baton's built-in agent, which goes through the same cases as the CLIs.
var ownAgent = realCLI{profile: "builtin", ready: "Ctrl-D exits", settle: func(d *desk) {
	d.settings(fmt.Sprintf("[profiles.builtin]\nurl = '%s/v1'\nmodel = 'small'", d.url))
}}

func realDrafts(t *testing.T) {
	for _, cli := range append(slices.Clone(realCLIs), ownAgent) {
		t.Run(cli.profile+"_drafts", func(t *testing.T) {
			d := newDesk(t, cli)
			d.buildsAsAReader(cli)
			d.landsFromItsDraft()
			d.draftsHeadless()
		})
		t.Run(cli.profile+"_drafts_cooperative", func(t *testing.T) { newCooperativeDesk(t, cli).movesToADraftElsewhere(cli) })
	}
	t.Run("claude_drafts_isolated", func(t *testing.T) {
		d := newIsolatedDesk(t, realClaude)
		d.buildsAsAReader(realClaude)
		d.landsFromItsDraft()
	})
	t.Run("team_drafts", func(t *testing.T) { newDesk(t, realClaude, realCodex).workAtOnce() })
}

// sh is a step that every CLI's settings allow with no question. Its script is in a folder that bubblewrap lets in.
func (d *desk) sh(line string) scripted.Step {
	name := "step-" + rand.Text()
	d.homeFile(".claude/"+name, "%s\n", line)
	return scripted.Shell("sh " + filepath.Join(d.home, ".claude", name))
}

// does queues a prompt for coder, and waits until it is over and its work has landed. It returns the script and the model's last request.
func (d *desk) does(steps ...scripted.Step) (*scripted.Script, string) {
	d.Helper()
	script := d.model.Script(steps...)
	d.promptEnds(d.queue("coder", script.Prompt), control.OutcomeOK, script.Done)
	requests := script.Requests()
	if len(requests) == 0 {
		d.FailNow()
	}
	return script, requests[len(requests)-1].Body
}

func (d *desk) buildsAsAReader(cli realCLI) {
	d.write(".gitignore", "own-hook\n.env.local\nnode_modules\n")
	d.write(".env.local", "KEY=1\n")
	d.must(os.Mkdir(filepath.Join(d.project, "node_modules"), 0o755))
	for i := range 1100 { // Enough for an overlay.
		d.write(fmt.Sprint("node_modules/", i), "module\n")
	}
	d.attach("coder", cli, "--draft", "--mode", "read_only")
	_, told := d.does(scripted.Write(d.path("built"), "mine"), d.sh("tr a-z A-Z <built"))
	d.contains(told, "MINE", "nothing that you change is kept")
	d.holds("built", "")
}

func (d *desk) landsFromItsDraft() {
	d.ok("attach", "api", "coder", "--mode", "read_write")
	d.ok("take", "api")
	script := d.model.Script(scripted.Write(d.path("first"), "mine"), d.sh("echo more >>node_modules/1; cat .env.local node_modules/1 >second; git status --short >>second"))
	id := d.queue("coder", script.Prompt)
	d.awaitLine(control.Operator, "coder") // It has done all its work without the turn.
	d.holds("first", "")
	d.ok("release", "api")
	d.promptEnds(id, control.OutcomeOK, script.Done)
	d.holds("first", "mine\n")
	d.holds("built", "")
	d.contains(d.read("second"), "KEY=1\nmodule\nmore\n", "?? first\n")
	d.holds("node_modules/1", "module\n")
	d.lastTurn(control.OutcomeOK, script.Prompt)

	d.write("by-the-user", "")
	script, told := d.does(d.sh("cat by-the-user first >third"))
	d.contains(told, "private draft", "others changed: by-the-user.")
	if strings.Contains(told, "You alone can write") {
		d.Error("it was told that it has the turn")
	}
	d.holds("third", "mine\n")
	d.lastTurn(control.OutcomeOK, script.Prompt)
}

func (d *desk) draftsHeadless() {
	d.ok("pane", "close", "api", "coder")
	d.write("before-the-task", "")
	script := d.model.Script(scripted.Write(d.path("done"), "mine"))
	if code := d.runTask("coder", script.Prompt); code != 0 {
		d.Errorf("the task exited %d", code)
	}
	d.awaitFile("done", "mine\n")
	d.awaitLine("")
	d.contains(script.Requests()[0].Body, "private draft", "others changed: before-the-task.")
	d.lastTurn(control.OutcomeOK, script.Prompt)
}

// newCooperativeDesk is on a host with no namespaces, where a draft has a path of its own.
func newCooperativeDesk(t *testing.T, cli realCLI) *desk {
	d := &desk{user: newUser(t)}
	d.inUserNamespace(os.Geteuid(), "echo 0 | tee /proc/sys/user/max_user_namespaces >/proc/sys/user/max_mnt_namespaces")
	return d.setUp(t, d.project, []realCLI{cli}, consent)
}

// movesToADraftElsewhere has the user's trust and the conversation follow the agent to another path.
func (d *desk) movesToADraftElsewhere(cli realCLI) {
	d.write(".gitignore", "own-hook\n")
	d.ok(append([]string{"attach", "api", "coder", "--profile", cli.profile}, cli.elsewhere...)...)
	earlier, _ := d.does()
	d.ok("attach", "api", "coder", "--draft")
	switch cli.profile {
	case "gemini": // On a busy machine it shows its input box for a while before it resumes, and drops what is typed there.
		d.sees("coder", "Imported session")
	case "claude": // It keeps its trust by path, and takes none for one launch.
		d.canRead("Yes, I trust this folder") // Its dialog forgets a choice that comes too early.
		d.insist("coder", "\x1b[B", "the choice to move", 2*time.Second, func() bool { return strings.Contains(d.screenOf("coder"), "❯ Yes") })
		d.keys("coder", enter)
	}
	if cli.distrusts != "" {
		d.canRead(cli.distrusts)
		d.insist("coder", enter, "the folder to be trusted", 2*time.Second, func() bool { return !strings.Contains(d.screenOf("coder"), cli.distrusts) })
	}
	_, told := d.does(d.sh("pwd -P >where"))
	folder := d.show().Agents[0].Draft.Folder
	d.contains(told, "change nothing outside")
	if cli.staysInItsFolder {
		d.contains(d.ok("log", "api"), "so it starts a new one")
	} else {
		d.contains(told, earlier.Done)
	}
	d.holds("where", folder+"\n")
	if turns := d.turns(); turns[len(turns)-1].DraftedAt.IsZero() {
		d.Errorf("its work did not come by a landing: %+v", turns)
	}
}

// workAtOnce has Claude Code and Codex change the same line at the same time, while the user edits that file too.
func (d *desk) workAtOnce() {
	d.write(".gitignore", "own-hook\n")
	d.write("list", tenLines)
	d.ok("attach", "api", "first", "--profile", "claude", "--draft")
	d.ok("attach", "api", "second", "--profile", "codex", "--draft")
	firstEnds, secondEnds := make(chan struct{}), make(chan struct{})
	first := d.model.Script(d.sh("sed -i s/^2$/first/ list; echo >one"), scripted.Step{}.After(firstEnds))
	second := d.model.Script(d.sh("sed -i s/^2$/second/ list; echo >two"), scripted.Step{}.After(secondEnds),
		d.sh(`cat list; sed -i -e "/^<<<<<<</,/^>>>>>>>/c both" list`))
	firstID, secondID := d.queue("first", first.Prompt), d.queue("second", second.Prompt)
	d.eventually("both to be at work", func() bool { return len(first.Requests()) == 2 && len(second.Requests()) == 2 })
	d.awaitLine("")
	d.holds("list", tenLines)
	mine := strings.Replace(tenLines, "9", "the user's", 1)
	d.write("list", mine)

	close(firstEnds)
	d.promptEnds(firstID, control.OutcomeOK, first.Done)
	d.holds("list", strings.Replace(mine, "2", "first", 1))
	close(secondEnds)
	d.promptEnds(secondID, control.OutcomeOK, second.Done)
	d.holds("list", strings.Replace(mine, "2", "both", 1))
	if _, err := os.Stat(d.path("two")); err != nil {
		d.Error(err)
	}
	requests := second.Requests()
	d.contains(requests[len(requests)-1].Body, "conflict", "first's turn", "=======")

	var blamed []struct{ Agent string }
	d.must(json.Unmarshal([]byte(d.ok("blame", "api", "list", "--json")), &blamed))
	if blamed[1].Agent != "second" || blamed[8].Agent != "" {
		d.Errorf("the lines are blamed on %+v", blamed)
	}
}
