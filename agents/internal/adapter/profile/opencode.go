package profile

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

//go:embed opencode.js
var opencodePlugin string

var opencode = definition{
	name: "opencode", title: "opencode", program: "opencode", install: "npm install -g opencode-ai",
	prepare: prepareOpencode, saved: savedByOpencode, input: opencodeInput, makeWay: makeWayForOpencode,
	events: opencodeEvents(),
	// invalid is how it tells the model of a tool that does not exist.
	reading: []string{"read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "question", "todowrite", "skill", "invalid"},
	shell:   []string{"bash"},
	traces:  environ.Traces{Session: []string{"OPENCODE", "OPENCODE_PID", "OPENCODE_CALLER"}, Forced: []string{"AGENT=1"}},
}

func opencodeEvents() map[string]event {
	events := maps.Clone(pluginEvents)
	events[Undone] = event{kind: control.SignalSession}
	return events
}

// makeWayForOpencode writes the .gitignore that opencode puts in a project's .opencode. It will not start if that is refused.
func makeWayForOpencode(workspace *os.Root) {
	if file, err := workspace.OpenFile(".opencode/.gitignore", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644); err == nil {
		defer file.Close()
		_, _ = file.WriteString("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore")
	}
}

// savedByOpencode asks opencode to export the conversation, since it keeps them in a database. A conversation runs its tools in the
// folder that it began in, wherever opencode is started. So one from another folder, such as a draft's, is imported here.
func savedByOpencode(s *start, session string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), cliQueryTimeout)
	defer cancel()
	// Only the words that name the program: export refuses a session's flags.
	program := s.args
	if i := slices.IndexFunc(program, func(word string) bool { return len(word) > 1 && word[0] == '-' }); i > 0 {
		program = program[:i]
	}
	command := func(args ...string) *exec.Cmd {
		return exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
	}
	exported, err := os.Create(filepath.Join(s.scratch, "conversation"))
	if err != nil {
		return false
	}
	defer os.Remove(exported.Name())
	defer exported.Close()
	export := command("export", session)
	export.Stdout = exported
	if export.Run() != nil {
		return false
	}
	var conversation struct{ Info struct{ Directory string } }
	text, _ := os.ReadFile(exported.Name())
	if json.Unmarshal(text, &conversation) != nil {
		return s.Checkout == ""
	}
	return isHere(conversation.Info.Directory) || command("import", exported.Name()).Run() == nil
}

func prepareOpencode(s *start) error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	merged, err := parseSettings([]byte(os.Getenv(variable)))
	if err != nil {
		return fmt.Errorf("%s is not a JSON object: %w", variable, err)
	}
	plugin, err := s.writePlugin(opencodePlugin)
	if err != nil {
		return err
	}
	merged.push(encode((&url.URL{Scheme: "file", Path: plugin}).String()), "plugin")
	if s.readOnly() {
		// Only denials are added, so that the user's rules about the rest stand.
		for _, tool := range s.deniedTools("edit", "task") {
			merged.set(encode("deny"), "permission", tool)
		}
	}
	_ = os.Setenv(variable, string(encode(merged)))

	if s.Session != "" {
		s.drop("--continue")
		s.take("--session")
		s.add("--session", s.Session)
	}
	if s.Task != "" {
		s.add("run")
	}
	return nil
}

// opencodeInput follows the box's left edge down to its foot, which is as wide as the box. The row above that names the mode.
func opencodeInput(c vt.Caret) Input {
	edge := slices.Index([]rune(c.Rows[c.Y]), '┃')
	fromEdge := func(y int) string {
		if y < 0 || y >= len(c.Rows) {
			return ""
		}
		row := []rune(c.Rows[y])
		return string(row[min(edge, len(row)):])
	}
	if !c.Visible || edge < 0 || c.X <= edge {
		return NoInput
	}
	foot := c.Y
	for strings.HasPrefix(fromEdge(foot), "┃") {
		foot++
	}
	rest, found := strings.CutPrefix(fromEdge(foot), "╹")
	width := strings.Count(rest, "▀")
	inBox := func(y int) string { // A wide terminal has a sidebar next to it.
		row := []rune(strings.TrimPrefix(fromEdge(y), "┃"))
		if width > 0 {
			row = row[:min(width, len(row))]
		}
		return strings.TrimSpace(string(row))
	}
	if !found || inBox(foot-1) == "Shell" {
		return NoInput
	}
	oneRow := foot == c.Y+3 && !strings.HasPrefix(fromEdge(c.Y-2), "┃")
	hinted := strings.HasPrefix(c.After, "Ask anything")
	return emptyIf(c.X == edge+3 && (hinted || (oneRow && inBox(c.Y) == "")))
}
