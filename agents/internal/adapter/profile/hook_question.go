package profile

import (
	"cmp"
	"encoding/json"
	"os"
	"regexp"
	"strings"

	"github.com/baton/baton/agents/internal/process/environ"
)

// A subject is what a tool acts on. The CLIs and their tools each have their own name for it.
type subject struct {
	Command, Path, URL, Query, Pattern string
	File                               string `json:"file_path"`
	Notebook                           string `json:"notebook_path"`
	Questions                          []struct{ Question string }
	// These are Gemini CLI's, which names the kind of its question and no tool.
	Type, FilePath, ServerName, ToolName string
	URLs                                 []string
}

// geminiTools are the names that Gemini CLI shows for each kind of question.
var geminiTools = map[string]string{"exec": "Shell", "edit": "Edit", "info": "Fetch", "mcp": "MCP"}

// question says what permission is asked for, such as "Bash: rm -rf dist".
func (p payload) question() string {
	var s subject
	// A tool may give these names any type. Those that fit are still read.
	_ = json.Unmarshal(p.Input, &s)
	_ = json.Unmarshal(p.Details, &s)
	tool, what := cmp.Or(p.Tool, geminiTools[s.Type], p.Message), s.describe(p.Dir)
	if what == "" {
		return cmp.Or(p.Tool, p.Message)
	}
	return tool + ": " + masked(what)
}

// masked hides the values of this process's variables in text. The supervisor masks too,
// but it knows neither a profile's variables nor, after a crash, the pane's.
func masked(text string) string { return environ.Mask(text, PaneEnv(os.Environ())) }

func (s subject) describe(dir string) string {
	files := []string{cmp.Or(s.File, s.FilePath, s.Notebook, s.Path)}
	switch {
	case strings.HasPrefix(s.Command, "*** Begin Patch"): // Codex's edits.
		files = nil
		fileHeader := regexp.MustCompile(`(?m)^\*\*\* (?:\w+ File|Move to): (.+)$`)
		for _, found := range fileHeader.FindAllStringSubmatch(s.Command, -1) {
			files = append(files, found[1])
		}
	case s.Command != "":
		return s.Command
	case len(s.Questions) > 0:
		return s.Questions[0].Question
	case s.ToolName != "":
		return s.ServerName + " " + s.ToolName
	}
	for i, file := range files {
		if inside, ok := strings.CutPrefix(file, dir+"/"); ok && dir != "" {
			files[i] = inside
		}
	}
	return cmp.Or(strings.Join(files, ", "), s.URL, strings.Join(s.URLs, ", "), s.Query, s.Pattern)
}
