package agents_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// script is a model that gives these replies, and after them the last tool result.
func script(replies ...agents.Message) agents.Model {
	return agents.ModelFunc(func(_ context.Context, prompt agents.Prompt) (agents.Message, error) {
		given := 0
		for _, message := range prompt.Messages {
			if message.Role == agents.RoleAssistant {
				given++
			}
		}
		if given < len(replies) {
			return replies[given], nil
		}
		return agents.Message{Text: prompt.Messages[len(prompt.Messages)-1].Text}, nil
	})
}

func as(ctx context.Context, user string) context.Context {
	return lifecycle.WithRequest(ctx, lifecycle.Request{User: user})
}

func TestModelIsGivenItsModeToolsAndConversation(t *testing.T) {
	w, _ := newWorkspace(t)
	var last agents.Prompt
	model := agents.ModelFunc(func(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
		last = prompt
		return obedient(ctx, prompt)
	})
	ask(t, must(agents.New(agents.Config{Name: "reviewer", Instructions: "Review.", Model: model, Workspace: w, Mode: workspace.ReadOnly})), "list_dir", "invented")
	contains(t, last.Instructions, "Review.", "read-only")
	equal(t, len(last.Tools), 2)
	var seen []string
	for _, message := range last.Messages {
		seen = append(seen, fmt.Sprintf("%s:%s:%t", message.Role, message.CallID, message.Failed))
	}
	equal(t, strings.Join(seen, " "), "user::false assistant::false tool:call-list_dir:false assistant::false tool:call-invented:true")
}

func TestConversationsAreNeverShared(t *testing.T) {
	w, _ := newWorkspace(t)
	planner, coder := writer(w, "planner"), writer(w, "coder")
	ctx, other := t.Context(), agents.WithConversation(t.Context(), "context-2")
	ask(t, planner, writeA)
	equal(t, len(planner.History(ctx)), 4)
	equal(t, len(coder.History(ctx)), 0)
	equal(t, len(planner.History(other)), 0)
	equal(t, len(planner.History(as(ctx, "u1"))), 0)

	// Another conversation still has the same files.
	equal(t, must(planner.Invoke(other, readA)), "one")
	ask(t, planner, readA)
	equal(t, len(planner.History(ctx)), 8)
	planner.Forget(ctx)
	equal(t, len(planner.History(ctx)), 0)

	planner.History(other)[1].ToolCalls[0].Arguments[0] = '!'
	equal(t, string(planner.History(other)[1].ToolCalls[0].Arguments), `{"path":"a.txt"}`)
}

func TestOneConversationIsNeverInterleaved(t *testing.T) {
	w, _ := newWorkspace(t)
	reviewer := reader(w)
	var waits []func() (string, error)
	for range 10 {
		waits = append(waits, begin(t.Context(), reviewer, "list_dir", "list_dir"))
	}
	for _, wait := range waits {
		must(wait())
	}
	var roles strings.Builder
	for _, message := range reviewer.History(t.Context()) {
		roles.WriteByte(message.Role[0])
	}
	equal(t, roles.String(), strings.Repeat("uatata", 10))
}

func TestStepsAreBounded(t *testing.T) {
	w, _ := newWorkspace(t)
	coder := must(agents.New(agents.Config{Name: "coder", Model: obedient, Workspace: w, MaxSteps: 2}))
	_, err := coder.Invoke(t.Context(), "list_dir\nlist_dir\nlist_dir")
	wantErr(t, err, agents.ErrMaxSteps)
	equal(t, len(coder.History(t.Context())), 5)
	equal(t, ask(t, coder, writeA), wroteA)
}

func TestInvocationRunsThroughTheMiddleware(t *testing.T) {
	w, _ := newWorkspace(t)
	for want, config := range map[string]agents.Config{
		"acquire start bind run unbind":                       {Workspace: w},
		"acquire start bind run stop shutdown persist unbind": {Manager: newManager(t)},
	} {
		var phases []string
		config.Name, config.Model = "coder", obedient
		config.Lifecycle.Observe = func(_ context.Context, event lifecycle.Event) { phases = append(phases, string(event.Phase)) }
		must(must(agents.New(config)).Invoke(as(t.Context(), "u1"), writeA+"\n"+readA))
		equal(t, strings.Join(phases, " "), want)
	}
}

func TestUsersRunSideBySideInTheirOwnSandboxes(t *testing.T) {
	p := newPause()
	coder := must(agents.New(agents.Config{Name: "coder", Model: obedient, Manager: newManager(t), Tools: []agents.Tool{p.tool()}}))
	users := []string{"u1", "u2", "u3"}
	var calls sync.WaitGroup
	for _, user := range users {
		calls.Go(func() {
			must(coder.Invoke(as(t.Context(), user), fmt.Sprintf(`write_file {"path":%q,"content":""}`+"\npause", user)))
		})
		<-p.reached
	}
	close(p.resume)
	calls.Wait()
	for _, user := range users {
		equal(t, must(coder.Invoke(as(t.Context(), user), "list_dir")), user+" (0 bytes)")
	}
	contains(t, ask(t, coder, "list_dir"), lifecycle.ErrNoSandbox.Error())
}

func TestNestedAgentGetsItsOwnSandbox(t *testing.T) {
	w, root := newWorkspace(t)
	var seen error
	var inner *agents.Agent
	var text string
	outer := writer(w, "outer", tool("delegate", func(ctx context.Context) (string, error) { return inner.Invoke(ctx, text) }))

	inner, text = must(agents.New(agents.Config{Name: "inner", Model: obedient, Manager: newManager(t)})), writeA
	equal(t, must(outer.Invoke(as(t.Context(), "u1"), "delegate")), wroteA)
	equal(t, must(inner.Invoke(as(t.Context(), "u1"), readA)), "one")
	contains(t, ask(t, outer, "delegate"), lifecycle.ErrNoSandbox.Error())

	inner, text = writer(nil, "bare", probe("touch a.txt", &seen)), "probe"
	ask(t, outer, "delegate")
	wantErr(t, seen, lifecycle.ErrNoSandbox)
	missing(t, root, "a.txt")
}

func TestNestedAgentOnTheSameManager(t *testing.T) {
	for scope, want := range map[lifecycle.Scope]string{lifecycle.ScopeUser: "a.txt (3 bytes)", lifecycle.ScopeAgent: "[the folder is empty]"} {
		manager := newManager(t)
		inner := must(agents.New(agents.Config{Name: "inner", Model: obedient, Manager: manager}))
		delegate := tool("delegate", func(ctx context.Context) (string, error) { return inner.Invoke(ctx, "list_dir") })
		outer := must(agents.New(agents.Config{Name: "outer", Model: obedient, Manager: manager, Tools: []agents.Tool{delegate}}))
		ctx := lifecycle.WithRequest(t.Context(), lifecycle.Request{User: "u1", Scope: scope})
		equal(t, must(outer.Invoke(ctx, writeA+"\ndelegate\n"+readA)), wroteA+"\n"+want+"\none")
	}
}

func TestCustomToolReachesTheSandbox(t *testing.T) {
	w, _ := newWorkspace(t)
	var seen error
	equal(t, ask(t, writer(w, "coder", probe("cat a.txt", &seen)), writeA, "probe"), wroteA+"\none")
	_, err := agents.RunCommand(t.Context(), sandbox.Command{Script: "true"})
	wantErr(t, err, lifecycle.ErrNoSandbox)
}

func TestACallGoesOnWhenTheSameAgentsEarlierCallEnds(t *testing.T) {
	first, second := newPause(), newPause()
	coder := must(agents.New(agents.Config{
		Name: "coder", Model: obedient, Manager: newManager(t), Tools: []agents.Tool{first.tool(), tool("pause_too", second.wait)},
	}))
	var early, late sync.WaitGroup
	early.Go(func() {
		must(coder.Invoke(as(t.Context(), "u1"), "pause\n"+`write_file {"path":"early","content":""}`))
	})
	<-first.reached
	late.Go(func() {
		must(coder.Invoke(as(t.Context(), "u2"), "pause_too\n"+`write_file {"path":"late","content":""}`))
	})
	<-second.reached
	close(first.resume)
	early.Wait()
	close(second.resume)
	late.Wait()
	equal(t, must(coder.Invoke(as(t.Context(), "u1"), "list_dir")), "early (0 bytes)")
	equal(t, must(coder.Invoke(as(t.Context(), "u2"), "list_dir")), "late (0 bytes)")
}
