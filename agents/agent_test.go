package agents_test

import (
	"context"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	writerTools = "execute read_file write_file list_dir"
	readerTools = "read_file list_dir"
)

func TestWorkspaceInTheConfigAttaches(t *testing.T) {
	w, _ := newWorkspace(t)
	coder := writer(w, "coder")
	wantErr(t, coder.Attach(t.Context(), w, ""), nil)
	s := coder.Settings()
	equal(t, s.Workspace, w)
	equal(t, s.Mode, workspace.ReadWrite)
	equal(t, s.Backend.ID(), must(w.Sandbox()).ID())
	equal(t, s.SandboxMode, agents.SandboxProvided)
	equal(t, s.SyncPolicy, agents.SyncOnFlush)
	equal(t, offered(coder), writerTools)
	equal(t, len(w.State().Agents), 1)
}

func TestReadOnlyIsCheckedAtTheCall(t *testing.T) {
	w, root := newWorkspace(t)
	var seen error
	reviewer := reader(w, probe("touch a.txt", &seen))
	equal(t, offered(reviewer), readerTools+" probe")
	for _, call := range []string{writeA, `execute {"command":"touch a.txt"}`, "probe"} {
		contains(t, ask(t, reviewer, call), workspace.ErrMutationDenied.Error())
	}
	wantErr(t, seen, workspace.ErrMutationDenied)
	missing(t, root, "a.txt")
}

func TestAttachingBlocksHostToolsForGood(t *testing.T) {
	w, _ := newWorkspace(t)
	host := t.TempDir()
	coder := writer(nil, "coder", must(agents.HostTools(agents.HostOptions{Dir: host, UnsafeAllowHostCommands: true}))...)
	calls := []string{`shell {"command":"touch b.txt"}`, `file_write {"path":"b.txt","content":""}`, `file_read {"path":"a.txt"}`}
	equal(t, ask(t, coder, `file_write {"path":"a.txt","content":"one"}`, calls[2]), wroteA+"\none")

	wantErr(t, coder.Attach(t.Context(), w, workspace.ReadWrite), nil)
	equal(t, offered(coder), writerTools)
	for _, call := range calls {
		contains(t, ask(t, coder, call), "is blocked", "use the sandbox tools")
	}
	wantErr(t, coder.Detach(t.Context()), nil)
	equal(t, offered(coder), writerTools)
	for _, call := range calls {
		contains(t, ask(t, coder, call), "cancelled")
	}
	missing(t, host, "b.txt")
}

func TestDetachCancelsLaterCallsAndLeavesTheOthers(t *testing.T) {
	w, root := newWorkspace(t)
	var seen error
	var coder *agents.Agent
	leave := tool("leave", func(ctx context.Context) (string, error) {
		wantErr(t, coder.Detach(ctx), nil)
		return probe("true", &seen).Run(ctx, nil)
	})
	coder = writer(w, "coder", leave)
	other := writer(w, "other")
	_, err := coder.Invoke(t.Context(), "leave")
	wantErr(t, err, workspace.ErrDetached)
	wantErr(t, seen, workspace.ErrDetached)
	wantErr(t, coder.Detach(t.Context()), nil)

	contains(t, ask(t, coder, writeA), "cancelled", `attach "coder" again, or make a new agent`)
	missing(t, root, "a.txt")
	equal(t, ask(t, other, writeA), wroteA)
}

func TestDetachEndsATurnAndAWait(t *testing.T) {
	w, root := newWorkspace(t)
	p := newPause()
	holder, waiter := writer(w, "holder", p.tool()), writer(w, "waiter")
	holding := begin(t.Context(), holder, "pause", writeA)
	<-p.reached
	waiting := begin(t.Context(), waiter, writeA)
	awaitQueue(w, 1)

	wantErr(t, waiter.Detach(t.Context()), nil)
	_, err := waiting()
	wantErr(t, err, workspace.ErrDetached)
	wantErr(t, holder.Detach(t.Context()), nil)
	_, err = holding()
	wantErr(t, err, workspace.ErrDetached)
	equal(t, w.State().Holder, nil)
	missing(t, root, "a.txt")
}

func TestDetachWhileTheModelThinksFailsTheInvocation(t *testing.T) {
	for _, reply := range []agents.Message{{Text: "done"}, calling(writeA)} {
		w, root := newWorkspace(t)
		var coder *agents.Agent
		model := agents.ModelFunc(func(context.Context, agents.Prompt) (agents.Message, error) {
			return reply, coder.Detach(t.Context())
		})
		coder = must(agents.New(agents.Config{Name: "coder", Model: model, Workspace: w}))
		_, err := coder.Invoke(t.Context(), "go")
		wantErr(t, err, workspace.ErrDetached)
		missing(t, root, "a.txt")
	}
}

func TestAttachmentChangedDuringAnInvocation(t *testing.T) {
	for name, test := range map[string]struct {
		from, to workspace.Mode
		err      error
		answer   string
	}{
		"reader detached": {from: workspace.ReadOnly, answer: "make a new agent"},
		"reader promoted": {from: workspace.ReadOnly, to: workspace.ReadWrite, answer: "invoke it again"},
		"writer demoted":  {from: workspace.ReadWrite, to: workspace.ReadOnly, err: workspace.ErrMutationDenied},
	} {
		t.Run(name, func(t *testing.T) {
			w, root := newWorkspace(t)
			p := newPause()
			agent := must(agents.New(agents.Config{Name: "agent", Model: obedient, Workspace: w, Mode: test.from, Tools: []agents.Tool{p.tool()}}))
			wait := begin(t.Context(), agent, "pause", writeA)
			<-p.reached
			if test.to == "" {
				wantErr(t, agent.Detach(t.Context()), nil)
			} else {
				wantErr(t, agent.Attach(t.Context(), w, test.to), nil)
			}
			close(p.resume)
			answer, err := wait()
			wantErr(t, err, test.err)
			contains(t, answer, test.answer)
			missing(t, root, "a.txt")
		})
	}
}

func TestAttachingAgainInEitherMode(t *testing.T) {
	w, _ := newWorkspace(t)
	coder := writer(w, "coder")
	ask(t, coder, writeA)
	wantErr(t, coder.Detach(t.Context()), nil)
	wantErr(t, coder.Attach(t.Context(), w, workspace.ReadOnly), nil)
	equal(t, offered(coder), readerTools)
	contains(t, ask(t, coder, readA, writeA), "one\nError: mutation denied")

	wantErr(t, coder.Detach(t.Context()), nil)
	wantErr(t, coder.Attach(t.Context(), w, workspace.ReadWrite), nil)
	equal(t, offered(coder), writerTools)
	held := must(w.Take(t.Context(), workspace.TakeOptions{}))
	wait := begin(t.Context(), coder, writeA)
	awaitQueue(w, 1)
	held.Release()
	equal(t, must(wait()), wroteA)
}

func TestAttachRefusals(t *testing.T) {
	first, _ := newWorkspace(t)
	second, root := newWorkspace(t)
	coder := writer(first, "coder")
	wantErr(t, coder.Attach(t.Context(), second, ""), workspace.ErrAttach)
	wantErr(t, coder.Attach(t.Context(), nil, ""), workspace.ErrAttach)
	equal(t, coder.Settings().Workspace, first)
	_, err := agents.New(agents.Config{Name: "coder", Model: obedient, Workspace: first})
	wantErr(t, err, workspace.ErrAttach)
	own := must(agents.New(agents.Config{Name: "own", Model: obedient, WorkspaceRoot: t.TempDir()}))
	wantErr(t, own.Attach(t.Context(), first, ""), workspace.ErrAttach)
	equal(t, own.Settings().SandboxMode, agents.SandboxLocalDev)

	wantErr(t, coder.Detach(t.Context()), nil)
	wantErr(t, coder.Attach(t.Context(), second, ""), nil)
	ask(t, coder, writeA)
	equal(t, content(root, "a.txt"), "one")
}
