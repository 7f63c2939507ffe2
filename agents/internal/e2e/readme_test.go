package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// readmeCommands returns the lines of the README's shell blocks that run baton, without their comments.
func (u *user) readmeCommands() (commands []string) {
	page, err := os.ReadFile(filepath.Join(moduleRoot, "README.md"))
	u.must(err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		for line := range strings.Lines(block[1]) {
			if command, _, _ := strings.Cut(line, "#"); strings.HasPrefix(command, "baton") {
				commands = append(commands, strings.TrimSpace(command))
			}
		}
	}
	return commands
}

func TestTheReadmesCommandsWorkInOrder(t *testing.T) {
	u := withOwnPath(t)
	u.project = filepath.Join(filepath.Dir(u.project), "src", "api")
	u.must(os.MkdirAll(u.project, 0o755))
	u.write("main.go", "package main\n")
	u.env = append(u.env, "PATH="+binDir+":"+filepath.Join(u.temp, "bin")+":"+systemPath)
	for _, cli := range []string{"claude", "codex"} {
		u.installs(cli, "exec "+fake{user: u}.program()+" "+cli+` "$@"`)
	}

	var printed string
	for _, command := range u.readmeCommands() {
		if command == "baton" {
			u.terminal(80, 24).sees("New sandbox").insist(enter, "New sandbox").sees("No agents attached").press("q").exits(0)
			continue
		}
		shell := exec.Command("sh", "-c", command)
		shell.Dir, shell.Env = u.project, u.env
		out, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
		printed += string(out)
	}
	u.paneShows("coder", "prompt>")
	u.paneShows("reviewer", "prompt>")
	u.contains(printed, "diff --git a/TODO.md")
	u.contains(u.ok("ls"), "api", "spike")
	if files, _ := os.ReadDir(u.project); len(files) != 1 {
		t.Errorf("after the undo, the folder has %v", files)
	}
}
