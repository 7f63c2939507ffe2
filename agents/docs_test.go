package agents_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	// The first program's dependencies must be in the module cache, and a change to them must rerun its test.
	_ "github.com/baton/baton/agents/openai"
)

const module = "github.com/baton/baton"

func pageBlocks() (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(content("../docs", "library.md"), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestPageShowsTheExamples(t *testing.T) {
	blocks := pageBlocks()
	// A block is part of a function's body, so it has one tab less.
	examples := strings.ReplaceAll(content(".", "example_test.go"), "\n\t", "\n")
	equal(t, len(blocks), strings.Count(examples, "\nfunc Example"))
	equal(t, blocks[0], content("testdata/first", "main.go"))
	for _, block := range blocks[1:] {
		if !strings.Contains(examples, block) {
			t.Errorf("this block of docs/library.md is not in example_test.go:\n%s", block)
		}
	}
}

func TestFirstProgramRunsFromAnotherModule(t *testing.T) {
	repo, outside, project, home := must(filepath.Abs("..")), t.TempDir(), t.TempDir(), t.TempDir()
	// With every requirement listed, the go command has no module graph to fetch.
	goMod := strings.Replace(content(repo, "go.mod"), "module "+module, "module example.com/first", 1) +
		fmt.Sprintf("\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, repo)
	for name, text := range map[string]string{"go.mod": goMod, "go.sum": content(repo, "go.sum"), "main.go": pageBlocks()[0]} {
		wantErr(t, os.WriteFile(filepath.Join(outside, name), []byte(text), 0o600), nil)
	}
	run := func(cmd *exec.Cmd, env ...string) {
		cmd.Dir, cmd.Env = outside, append(os.Environ(), env...)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, output)
		}
	}
	run(exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-mod=mod", "-o", "first"), "GOPROXY=off", "GOWORK=off")

	var requests atomic.Int32
	commands := []string{"echo greet > PLAN.md", "", "grep -q greet PLAN.md && echo hello > hello.txt", ""}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		message := `"content":"done"`
		if command := commands[requests.Add(1)-1]; command != "" {
			arguments := must(json.Marshal(map[string]string{"command": command}))
			message = fmt.Sprintf(`"tool_calls":[{"id":"c1","type":"function","function":{"name":"execute","arguments":%q}}]`, arguments)
		}
		fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant",%s}}]}`, message)
	}))
	defer server.Close()
	run(exec.CommandContext(t.Context(), filepath.Join(outside, "first"), project, "a greeting"),
		"BASE_URL="+server.URL+"/v1", "MODEL=scripted", "API_KEY=", "SHELL=/bin/sh", "HOME="+home, "XDG_STATE_HOME="+home, "BATON_HOME="+home, "TMPDIR="+t.TempDir())
	equal(t, content(project, "hello.txt"), "hello\n")
}
