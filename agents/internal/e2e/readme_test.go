package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/agents/internal/process/environ"
)

// A documented is a command in the manual, with the output that the page shows for it.
type documented struct{ line, output string }

var codeBlock = regexp.MustCompile("(?s)```(sh|console)\n(.*?)```")

// commandsOf returns the commands in a page's sh and console blocks, but for those that build baton.
func (u *user) commandsOf(page string) (commands []documented) {
	text, err := os.ReadFile(filepath.Join(moduleRoot, page))
	u.must(err)
	for _, block := range codeBlock.FindAllStringSubmatch(string(text), -1) {
		for line := range strings.Lines(block[2]) {
			command, prompted := strings.CutPrefix(line, "$ ")
			command, _, _ = strings.Cut(command, " #")
			switch {
			case block[1] == "console" && !prompted:
				commands[len(commands)-1].output += line
			case !strings.HasPrefix(command, "go "):
				commands = append(commands, documented{line: strings.TrimSpace(command)})
			}
		}
	}
	return commands
}

// varying matches what differs from run to run: hashes, dates and durations.
var varying = regexp.MustCompile(`\b([0-9a-f]{7}|[A-Z][a-z]{2} +\d+ \d\d:\d\d:\d\d|\d+:\d\d)\b`)

func gistOf(output string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(output, "*")), " ")
}

// follows runs a page's commands in order, and holds each to the output that the page shows. It returns all that they printed.
// A bare `baton` opens the workbench, and accepts the sandbox that it offers.
func (u *user) follows(page string) (printed string) {
	u.Helper()
	home := environ.Get(u.env, "HOME")
	for _, command := range u.commandsOf(page) {
		if folder, ok := strings.CutPrefix(command.line, "cd ~/"); ok {
			u.project = filepath.Join(home, folder)
			continue
		}
		if command.line == "baton" {
			u.terminal(80, 24).sees("New sandbox").insist(enter, "New sandbox").sees("No agents attached").press("q").exits(0)
			continue
		}
		shell := exec.Command("sh", "-c", command.line)
		shell.Dir, shell.Env = u.project, u.env
		out, err := shell.CombinedOutput()
		if err != nil {
			u.Fatalf("%s: %s: %v\n%s", page, command.line, err, out)
		}
		if got := strings.ReplaceAll(string(out), home, "~"); command.output != "" && gistOf(got) != gistOf(command.output) {
			u.Errorf("%s: %s printed\n%sbut the page shows\n%s", page, command.line, got, command.output)
		}
		printed += string(out)
	}
	return printed
}

// readmeProject makes the folder that the README names.
func (u *user) readmeProject() {
	u.inProject("mkdir -p ~/src/api; echo package main >~/src/api/main.go")
}

func TestTheReadmesCommandsWorkInOrder(t *testing.T) {
	u := withOwnPath(t)
	u.env = append(u.env, "PATH="+binDir+":"+filepath.Join(u.temp, "bin")+":"+systemPath)
	u.readmeProject()
	for _, cli := range []string{"claude", "codex"} {
		u.installs(cli, "exec "+fake{user: u}.program()+" "+cli+` "$@"`)
	}

	u.contains(u.follows("README.md"), "diff --git a/TODO.md")
	u.paneShows("coder", "prompt>")
	u.paneShows("reviewer", "prompt>")
	u.contains(u.ok("ls"), "api", "spike")
	if files, _ := os.ReadDir(u.project); len(files) != 1 {
		t.Errorf("after the undo, the folder has %v", files)
	}
}
