package container

import (
	_ "embed"
	"strings"
)

var (
	//go:embed scripts/boot.sh
	bootScript string
	//go:embed scripts/watchdog.sh
	watchdogScript string
	//go:embed scripts/processes.sh
	processesScript string
	//go:embed scripts/command.sh
	commandScript string
	//go:embed scripts/session.sh
	sessionScript string
)

// tools are what the scripts run besides sh. BusyBox has them all.
var tools = []string{
	"tar", "cat", "chmod", "find", "head", "ln", "mkdir", "mv", "readlink", "rm", "rmdir", "sleep", "stat", "stty", "touch",
}

const (
	// tagVariable marks the processes of one command. Its value ends with a full stop.
	tagVariable = "BATON_COMMAND"
	// readyFile says that the workspace has its files. Without it an empty one would pass
	// for a workspace in which everything was deleted.
	readyFile = ControlDir + "/ready"
	aliveFile = ControlDir + "/alive"
)

// compact drops comments and indentation, since sh reads its input a byte at a time.
func compact(script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, " ")
		if line != "\n" && !strings.HasPrefix(line, "#") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// words quotes each word for sh, on one line. The boot script sets $nl.
func words(list ...string) string {
	quoted := make([]string, len(list))
	for i, word := range list {
		quoted[i] = "'" + strings.ReplaceAll(strings.ReplaceAll(word, `'`, `'\''`), "\n", `'"$nl"'`) + "'"
	}
	return strings.Join(quoted, " ")
}

// load is a line that runs scripts of many lines.
func load(scripts ...string) string { return "eval " + words(compact(strings.Join(scripts, ""))) }
