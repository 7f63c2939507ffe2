package agents_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/baton/baton/agents"
)

var echo = agents.InvokerFunc(func(_ context.Context, text string) (string, error) { return text, nil })

func TestGraphPassesAnswersOn(t *testing.T) {
	results := must(agents.Graph{
		{Name: "last", Agent: echo, Prompt: "Sum up.", After: []string{"first"}},
		{Name: "first", Agent: echo},
	}.Run(t.Context(), "Task."))
	equal(t, results["last"].Answer, "Task.\n\nSum up.\n\nFrom first:\nTask.")
}

func TestGraphSerializesWritersAndNotReaders(t *testing.T) {
	w, root := newWorkspace(t)
	writing, reading := newPause(), newPause()
	graph := agents.Graph{{Name: "plan", Agent: writer(w, "plan"), Prompt: writeA}}
	for _, name := range []string{"1", "2"} {
		note := fmt.Sprintf(`execute {"command":"printf %s >> log"}`, name)
		for _, config := range []agents.Config{
			{Name: "writer" + name, Model: script(calling(note, "pause", note)), Tools: []agents.Tool{writing.tool()}},
			{Name: "reader" + name, Model: script(calling("pause", readA)), Tools: []agents.Tool{reading.tool()}, Mode: "read_only"},
		} {
			config.Workspace = w
			graph = append(graph, agents.Node{Name: config.Name, Agent: must(agents.New(config)), After: []string{"plan"}})
		}
	}
	go func() {
		<-reading.reached
		<-reading.reached
		<-writing.reached
		awaitQueue(w, 1)
		close(reading.resume)
		close(writing.resume)
	}()
	results := must(graph.Run(t.Context(), ""))
	equal(t, results["reader1"].Answer+results["reader2"].Answer, "oneone")
	if log := content(root, "log"); log != "1122" && log != "2211" {
		t.Fatalf("the writers overlapped: %s", log)
	}
}

func TestFailedStepStopsOnlyItsDependents(t *testing.T) {
	program := agents.InvokerFunc(func(ctx context.Context, script string) (string, error) {
		output, err := exec.CommandContext(ctx, "/bin/sh", "-c", script).Output()
		return string(output), err
	})
	results, err := agents.Graph{
		{Name: "build", Agent: program, Prompt: "exit 2"},
		{Name: "test", Agent: echo, After: []string{"build"}},
		{Name: "ship", Agent: echo, After: []string{"lint", "test"}},
		{Name: "lint", Agent: program, Prompt: "printf clean"},
		{Name: "report", Agent: echo, After: []string{"lint"}},
	}.Run(t.Context(), "")
	_, exited := errors.AsType[*exec.ExitError](err)
	equal(t, exited, true)
	equal(t, err.Error(), `node "build": exit status 2`)
	wantErr(t, results["test"].Err, agents.ErrNotRun)
	wantErr(t, results["ship"].Err, agents.ErrNotRun)
	equal(t, results["report"], agents.NodeResult{Answer: "From lint:\nclean"})
}

func TestPanicIsANodesFailure(t *testing.T) {
	crash := agents.InvokerFunc(func(context.Context, string) (string, error) { panic("crash") })
	results, err := agents.Graph{{Name: "a", Agent: crash}, {Name: "b", Agent: echo}}.Run(t.Context(), "task")
	contains(t, fmt.Sprint(err), `node "a": panic: crash`, "graph_test.go")
	equal(t, results["b"].Answer, "task")
}

func TestCancelledGraphStartsNothingMore(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stop := agents.InvokerFunc(func(context.Context, string) (string, error) { cancel(); return "", nil })
	results, err := agents.Graph{{Name: "a", Agent: stop}, {Name: "b", Agent: echo, After: []string{"a"}}}.Run(ctx, "task")
	wantErr(t, err, context.Canceled)
	wantErr(t, results["b"].Err, agents.ErrNotRun)
}

func TestUnsoundGraphRunsNothing(t *testing.T) {
	first, _ := newWorkspace(t)
	second, _ := newWorkspace(t)
	never := agents.InvokerFunc(func(context.Context, string) (string, error) { t.Error("a node ran"); return "", nil })
	node := func(name, after string) agents.Node {
		return agents.Node{Name: name, Agent: never, After: strings.Fields(after)}
	}
	for want, graph := range map[string]agents.Graph{
		": b → c → d → b:":     {node("a", "b"), node("b", "c"), node("c", "free d"), node("d", "b")},
		": a → a:":             {node("a", "a")},
		"no such node":         {node("a", "z")},
		"a Name of its own":    {node("free", "")},
		`"a" needs an Agent`:   {{Name: "a"}},
		`"b" needs an Agent`:   {{Name: "b", Agent: (*agents.Agent)(nil)}},
		"different workspaces": {{Name: "a", Agent: writer(first, "a")}, {Name: "c", Agent: writer(nil, "c")}, {Name: "b", Agent: writer(second, "b")}},
	} {
		_, err := append(graph, node("free", "")).Run(t.Context(), "")
		contains(t, fmt.Sprint(err), want)
	}
}
