package agents_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// obedient is a model that takes each line of the user's text, `tool {arguments}`,
// as a call to make, and then answers with the results.
var obedient = agents.ModelFunc(func(_ context.Context, prompt agents.Prompt) (agents.Message, error) {
	var results []string
	for _, message := range slices.Backward(prompt.Messages) {
		if message.Role == agents.RoleTool {
			results = slices.Insert(results, 0, message.Text)
		}
		if message.Role != agents.RoleUser {
			continue
		}
		if lines := strings.Split(message.Text, "\n"); len(results) < len(lines) {
			return calling(lines[len(results)]), nil
		}
		break
	}
	return agents.Message{Text: strings.Join(results, "\n")}, nil
})

func calling(lines ...string) (message agents.Message) {
	for _, line := range lines {
		name, arguments, _ := strings.Cut(line, " ")
		message.ToolCalls = append(message.ToolCalls, agents.ToolCall{ID: "call-" + name, Name: name, Arguments: []byte(arguments)})
	}
	return message
}

const (
	writeA = `write_file {"path":"a.txt","content":"one"}`
	readA  = `read_file {"path":"a.txt"}`
	wroteA = "Wrote 3 bytes to a.txt."
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("error = %v, want %v", got, want)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func missing(t *testing.T, dir, name string) {
	t.Helper()
	_, err := os.Lstat(filepath.Join(dir, name))
	wantErr(t, err, fs.ErrNotExist)
}

func content(dir, name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }

func newProvider(t *testing.T) *local.Provider {
	return must(local.New(local.Options{RootsDir: t.TempDir(), StateDir: t.TempDir(), Shell: "/bin/sh", UnsafeAllowHostCommands: true}))
}

func newManager(t *testing.T) *lifecycle.Manager {
	return must(lifecycle.NewManager(lifecycle.ManagerOptions{Provider: newProvider(t), Snapshots: lifecycle.FileSnapshots(t.TempDir())}))
}

// newWorkspace also returns the host folder that has its files.
func newWorkspace(t *testing.T) (*workspace.Workspace, string) {
	w := must(workspace.New(workspace.Options{ID: "shared", Provider: newProvider(t), TTL: time.Hour}))
	wantErr(t, w.Start(t.Context()), nil)
	t.Cleanup(func() { wantErr(t, w.Stop(context.Background(), workspace.StopOptions{}), nil) })
	return w, must(must(w.Sandbox()).Info(t.Context())).HostRoot
}

func writer(w *workspace.Workspace, name string, tools ...agents.Tool) *agents.Agent {
	return must(agents.New(agents.Config{Name: name, Model: obedient, Workspace: w, Tools: tools}))
}

func reader(w *workspace.Workspace, tools ...agents.Tool) *agents.Agent {
	return must(agents.New(agents.Config{Name: "reviewer", Model: obedient, Workspace: w, Mode: workspace.ReadOnly, Tools: tools}))
}

func ask(t *testing.T, agent *agents.Agent, lines ...string) string {
	t.Helper()
	answer, err := agent.Invoke(t.Context(), strings.Join(lines, "\n"))
	wantErr(t, err, nil)
	return answer
}

// begin invokes in the background, and returns the wait for its end.
func begin(ctx context.Context, agent *agents.Agent, lines ...string) (wait func() (string, error)) {
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = agent.Invoke(ctx, strings.Join(lines, "\n"))
		done <- err
	}()
	return func() (string, error) {
		err := <-done
		return answer, err
	}
}

func tool(name string, run func(ctx context.Context) (string, error)) agents.Tool {
	return agents.NewTool(name, "", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) })
}

// A pause is a tool that stops an invocation where a test can look at it.
type pause struct{ reached, resume chan struct{} }

func newPause() pause { return pause{make(chan struct{}, 16), make(chan struct{})} }

func (p pause) wait(ctx context.Context) (string, error) {
	p.reached <- struct{}{}
	select {
	case <-p.resume:
		return "resumed", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (p pause) tool() agents.Tool { return tool("pause", p.wait) }

func awaitQueue(w *workspace.Workspace, length int) {
	for state := w.State(); len(state.Queue) != length; state = w.State() {
		<-state.Changed
	}
}

func offered(agent *agents.Agent) string { return strings.Join(agent.Settings().Tools, " ") }

// probe is a custom tool that runs a command, and keeps the helper's error.
func probe(script string, seen *error) agents.Tool {
	return tool("probe", func(ctx context.Context) (string, error) {
		result, err := agents.RunCommand(ctx, sandbox.Command{Script: script})
		*seen = err
		return string(result.Stdout), err
	})
}
