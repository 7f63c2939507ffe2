package agents_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

func TestWholeInvocationsTakeTurnsInOrderOfArrival(t *testing.T) {
	w, root := newWorkspace(t)
	note := func(name string) string { return fmt.Sprintf(`execute {"command":"printf %s >> log"}`, name) }
	p := newPause()
	// Made in another order than they arrive in.
	b, c, a := writer(w, "b"), writer(w, "c"), writer(w, "a", p.tool())
	waits := []func() (string, error){begin(t.Context(), a, note("a"), "pause", note("a"))}
	<-p.reached
	for i, agent := range []*agents.Agent{c, b} {
		waits = append(waits, begin(t.Context(), agent, note(agent.Name()), note(agent.Name())))
		awaitQueue(w, i+1)
	}
	state := w.State()
	equal(t, state.Holder.Info().Agent+state.Queue[0].Info().Agent+state.Queue[1].Info().Agent, "acb")
	close(p.resume)
	for _, wait := range waits {
		must(wait())
	}
	equal(t, content(root, "log"), "aaccbb")
}

func TestCancelledWaitLeavesTheLineAndTheConversation(t *testing.T) {
	w, root := newWorkspace(t)
	held := must(w.Take(t.Context(), workspace.TakeOptions{}))
	defer held.Release()
	ctx, cancel := context.WithCancel(t.Context())
	coder := writer(w, "coder")
	wait := begin(ctx, coder, writeA)
	awaitQueue(w, 1)
	cancel()
	_, err := wait()
	wantErr(t, err, context.Canceled)
	equal(t, len(w.State().Queue), 0)
	equal(t, len(coder.History(t.Context())), 0)
	missing(t, root, "a.txt")
}

func TestCancelledContextSpendsNoTurn(t *testing.T) {
	w, _ := newWorkspace(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, agent := range []*agents.Agent{writer(w, "coder"), reader(w), writer(nil, "alone")} {
		_, err := agent.Invoke(ctx, writeA)
		wantErr(t, err, context.Canceled)
		equal(t, len(agent.History(ctx)), 0)
	}
	turn := must(w.Take(t.Context(), workspace.TakeOptions{}))
	defer turn.Release()
	equal(t, turn.Info().Number, 1)
}

func TestCancellationRefusesTheRestOfAStep(t *testing.T) {
	w, root := newWorkspace(t)
	ctx, cancel := context.WithCancel(t.Context())
	coder := must(agents.New(agents.Config{
		Name: "coder", Workspace: w, Model: script(calling("stop", writeA)),
		Tools: []agents.Tool{tool("stop", func(context.Context) (string, error) { cancel(); return "", nil })},
	}))
	_, err := coder.Invoke(ctx, "go")
	wantErr(t, err, context.Canceled)
	missing(t, root, "a.txt")
	history := coder.History(ctx)
	equal(t, len(history), 4) // Every call has its result.
	contains(t, history[3].Text, "cancelled")
}

func TestTurnIsReleasedOnErrorAndPanic(t *testing.T) {
	w, _ := newWorkspace(t)
	down := errors.New("down")
	model := agents.ModelFunc(func(context.Context, agents.Prompt) (agents.Message, error) { return agents.Message{}, down })
	_, err := must(agents.New(agents.Config{Name: "failing", Model: model, Workspace: w})).Invoke(t.Context(), "go")
	wantErr(t, err, down)
	equal(t, w.State().Holder, nil)

	coder := writer(w, "coder", tool("crash", func(context.Context) (string, error) { panic("crash") }))
	func() {
		defer func() { equal(t, recover(), "crash") }()
		ask(t, coder, "crash")
	}()
	equal(t, w.State().Holder, nil)
	equal(t, len(coder.History(t.Context())), 0)
	equal(t, ask(t, coder, writeA), wroteA)
}

func TestReadersDoNotWaitForTheHolder(t *testing.T) {
	w, _ := newWorkspace(t)
	p := newPause()
	wait := begin(t.Context(), writer(w, "coder", p.tool()), writeA, "pause")
	<-p.reached
	equal(t, ask(t, reader(w), readA), "one")
	equal(t, w.State().Holder.Info().Agent, "coder")
	close(p.resume)
	must(wait())
}

func TestNestedCallByTheHolderJoinsItsTurn(t *testing.T) {
	w, _ := newWorkspace(t)
	var coder *agents.Agent
	coder = writer(w, "coder",
		tool("aside", func(ctx context.Context) (string, error) {
			return coder.Invoke(agents.WithConversation(ctx, "aside"), writeA+"\nnumber")
		}),
		tool("number", func(context.Context) (string, error) { return fmt.Sprint(w.State().Holder.Info().Number), nil }))
	equal(t, ask(t, coder, "aside", "number"), wroteA+"\n1\n1")
}

func TestNestedCallThatCouldNeverRunFailsAtOnce(t *testing.T) {
	w, _ := newWorkspace(t)
	var target *agents.Agent
	var nested error
	coder := writer(w, "coder", tool("delegate", func(ctx context.Context) (answer string, _ error) {
		answer, nested = target.Invoke(ctx, readA)
		return answer, nested
	}))
	for _, target = range []*agents.Agent{writer(w, "other"), coder} {
		ask(t, coder, "delegate")
		wantErr(t, nested, workspace.ErrDeadlock)
	}
	target = reader(w)
	equal(t, ask(t, coder, writeA, "delegate"), wroteA+"\none")
}

func TestCycleThroughAConversationFailsAtOnce(t *testing.T) {
	w, _ := newWorkspace(t)
	p := newPause()
	var nested error
	other := writer(w, "other")
	reviewer := reader(w, tool("fix", func(ctx context.Context) (string, error) { return other.Invoke(ctx, writeA) }))
	coder := writer(w, "coder", p.tool(), tool("consult", func(ctx context.Context) (string, error) {
		_, nested = reviewer.Invoke(ctx, readA)
		return "", nested
	}))
	coding := begin(t.Context(), coder, "pause", "consult")
	<-p.reached
	reviewing := begin(t.Context(), reviewer, "fix")
	awaitQueue(w, 1)
	close(p.resume)
	must(coding())
	wantErr(t, nested, workspace.ErrDeadlock)
	equal(t, must(reviewing()), wroteA)
}

func TestHandleFromAnEndedTurnCannotWrite(t *testing.T) {
	w, root := newWorkspace(t)
	var kept context.Context
	var files *lifecycle.FS
	coder := writer(w, "coder", tool("keep", func(ctx context.Context) (_ string, err error) {
		kept = context.WithoutCancel(ctx)
		files, err = agents.Files(ctx)
		return "", err
	}))
	ask(t, coder, "keep")
	wantErr(t, files.Write(kept, "a.txt", "late"), lifecycle.ErrReleased)
	wantErr(t, coder.Settings().Backend.MkdirAll(kept, "a.txt"), workspace.ErrTurnEnded)
	_, err := coder.Invoke(kept, writeA)
	wantErr(t, err, workspace.ErrTurnEnded)
	missing(t, root, "a.txt")
}
