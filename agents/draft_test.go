package agents_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox/workspace"
)

func drafter(w *workspace.Workspace, name string, policy workspace.DraftPolicy, model agents.Model, tools ...agents.Tool) *agents.Agent {
	return must(agents.New(agents.Config{Name: name, Model: model, Workspace: w, Draft: &policy, Tools: tools}))
}

func running(command string) agents.Message {
	return calling(fmt.Sprintf(`execute {"command":%q}`, command))
}

func saying(text string) agents.Message { return agents.Message{Text: text} }

func addFile(t *testing.T, w *workspace.Workspace, name, text string) {
	t.Helper()
	wantErr(t, w.AddFiles(t.Context(), map[string][]byte{name: []byte(text)}), nil)
}

func promptsOf(ctx context.Context, agent *agents.Agent) (prompts []string) {
	for _, message := range agent.History(ctx) {
		if message.Role == agents.RoleUser {
			prompts = append(prompts, message.Text)
		}
	}
	return prompts
}

// No writer gets past meet until all have come to it, which writers that take turns never do.
func TestAGraphsDraftingWritersRunSideBySide(t *testing.T) {
	const writers = 3
	w, root := newWorkspace(t)
	addFile(t, w, "list", "0\n-\n1\n-\n2\n")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var arrived sync.WaitGroup
	arrived.Add(writers)
	meeting := newPause()
	go func() {
		arrived.Wait()
		close(meeting.resume)
	}()
	meet := tool("meet", func(ctx context.Context) (string, error) {
		arrived.Done()
		return meeting.wait(ctx)
	})
	summary := agents.Node{Name: "summary", Agent: drafter(w, "summary", workspace.DraftPolicy{}, script(running("cat list")))}
	var graph agents.Graph
	for i := range writers {
		name := fmt.Sprint("writer", i)
		model := script(running(fmt.Sprintf("sed s/%d/%s/ list >new && mv new list", i, name)), calling("meet {}"))
		graph = append(graph, agents.Node{Name: name, Agent: drafter(w, name, workspace.DraftPolicy{}, model, meet)})
		summary.After = append(summary.After, name)
	}
	results, err := append(graph, summary).Run(ctx, "Sign your line.")
	wantErr(t, err, nil)
	const signed = "writer0\n-\nwriter1\n-\nwriter2\n"
	equal(t, content(root, "list"), signed)
	contains(t, results["summary"].Answer, signed)
}

func TestAConflictGoesBackToTheModel(t *testing.T) {
	w, root := newWorkspace(t)
	addFile(t, w, "a.txt", "old\n")
	p := newPause()
	model := script(running("echo mine >a.txt"), calling("pause {}"), saying("done"), running("cat a.txt; echo both >a.txt"), saying("settled"))
	coder := drafter(w, "coder", workspace.DraftPolicy{}, model, p.tool())
	wait := begin(t.Context(), coder, "Change a.txt.")
	<-p.reached
	equal(t, content(root, "a.txt"), "old\n")
	ask(t, writer(w, "other"), writeA, `write_file {"path":"b.txt","content":"two"}`) // It finds the turn free.
	close(p.resume)

	equal(t, must(wait()), "done\n\nsettled")
	equal(t, content(root, "a.txt"), "both\n")
	contains(t, fmt.Sprint(coder.History(t.Context())), "<<<<<<<")
	told := promptsOf(t.Context(), coder)[1]
	contains(t, told, "others changed: a.txt, b.txt", "have not landed")
	equal(t, strings.Count(told, "- a.txt"), 1)
}

func TestAFailedCheckGoesBackTwice(t *testing.T) {
	w, root := newWorkspace(t)
	coder := drafter(w, "coder", workspace.DraftPolicy{Check: "echo 1 test failed; test -e b.txt"}, script(calling(writeA)))
	_, err := coder.Invoke(t.Context(), "Write a.txt.")
	wantErr(t, err, workspace.ErrCheckFailed)
	missing(t, root, "a.txt")
	prompts := promptsOf(t.Context(), coder)
	equal(t, len(prompts), 3)
	contains(t, prompts[2], "1 test failed")

	addFile(t, w, "b.txt", "")
	contains(t, ask(t, coder, "Go on."), "others changed: b.txt", "Go on.")
	equal(t, content(root, "a.txt"), "one")
}

func TestWorkThatFailsOrAwaitsReviewStaysInTheDraft(t *testing.T) {
	w, root := newWorkspace(t)
	hasty := must(agents.New(agents.Config{Name: "hasty", Model: obedient, Workspace: w, Draft: &workspace.DraftPolicy{}, MaxSteps: 1}))
	_, err := hasty.Invoke(t.Context(), writeA)
	wantErr(t, err, agents.ErrMaxSteps)
	careful := must(agents.New(agents.Config{Name: "careful", Model: script(running("echo two >b.txt")), Draft: &workspace.DraftPolicy{Review: true}}))
	wantErr(t, careful.Attach(t.Context(), w, workspace.ReadWrite), nil)
	ask(t, careful, "Write b.txt.")
	missing(t, root, "a.txt")
	missing(t, root, "b.txt")

	for _, agent := range []*agents.Agent{hasty, careful} {
		must(agent.Settings().Draft.Land(t.Context(), workspace.LandOptions{}))
	}
	equal(t, content(root, "a.txt")+content(root, "b.txt"), "onetwo\n")
}

func TestAReaderWithADraftRunsCommandsAndLandsNothing(t *testing.T) {
	w, root := newWorkspace(t)
	var told string
	steps := script(running("echo built >out && cat out"), saying("fine"), running("ls"))
	model := agents.ModelFunc(func(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
		told = prompt.Instructions
		return steps.Respond(ctx, prompt)
	})
	tester := must(agents.New(agents.Config{Name: "tester", Model: model, Workspace: w, Mode: workspace.ReadOnly, Draft: &workspace.DraftPolicy{}}))
	equal(t, offered(tester), "execute read_file write_file list_dir")
	ask(t, tester, "Build it.")
	contains(t, tester.History(t.Context())[2].Text, "built")
	contains(t, told, "nothing that you change is kept")
	missing(t, root, "out")
	addFile(t, w, "marker", "")
	if listed := ask(t, tester, "Look."); !strings.HasPrefix(listed, "marker\n") || strings.Contains(listed, "\nout") {
		t.Errorf("its next prompt finds %q", listed)
	}
}

func TestADrafterMayInvokeOtherWriters(t *testing.T) {
	w, root := newWorkspace(t)
	helpers := []*agents.Agent{
		must(agents.New(agents.Config{Name: "plain", Model: script(running("echo 1 >b.txt")), Workspace: w})),
		drafter(w, "drafting", workspace.DraftPolicy{}, script(running("echo 2 >c.txt"))),
	}
	delegate := tool("delegate", func(ctx context.Context) (_ string, failures error) {
		for _, helper := range helpers {
			_, err := helper.Invoke(ctx, "Help.")
			failures = errors.Join(failures, err)
		}
		return "", failures
	})
	ask(t, drafter(w, "lead", workspace.DraftPolicy{}, script(calling(writeA), calling("delegate {}")), delegate), "Lead.")
	equal(t, content(root, "a.txt")+content(root, "b.txt")+content(root, "c.txt"), "one1\n2\n")
}

// The holder waits for the reviewer's conversation, whose tool waits for a landing, which waits for the holder.
func TestALandingThatWouldDeadlockFails(t *testing.T) {
	w, _ := newWorkspace(t)
	p, failures := newPause(), make(chan error, 2)
	invoking := func(agent *agents.Agent) agents.Tool {
		return tool("invoke", func(ctx context.Context) (string, error) {
			_, err := agent.Invoke(ctx, readA)
			failures <- err
			return "", err
		})
	}
	coder := drafter(w, "coder", workspace.DraftPolicy{}, script(calling(writeA), calling("pause {}")), p.tool())
	reviewer := reader(w, invoking(coder))
	reviewed := begin(t.Context(), reviewer, "invoke {}")
	<-p.reached
	hold := newPause()
	held := begin(t.Context(), writer(w, "holder", invoking(reviewer), hold.tool()), "pause {}", "invoke {}")
	<-hold.reached
	close(p.resume)
	close(hold.resume)
	must(reviewed())
	must(held())
	wantErr(t, errors.Join(<-failures, <-failures), workspace.ErrDeadlock)
	must(coder.Settings().Draft.Discard(t.Context()))
}

func TestAToolboxWorksInTheDraft(t *testing.T) {
	w, root := newWorkspace(t)
	member := workspace.NewAgent("client")
	wantErr(t, w.Attach(t.Context(), member, workspace.ReadWrite), nil)
	must(w.Draft(t.Context(), member, workspace.DraftPolicy{}))
	box := must(agents.NewToolbox(member, agents.ToolboxOptions{}))
	write := func(ctx context.Context, name string) {
		if text, failed := box.Call(ctx, nil, "write_file", fmt.Appendf(nil, `{"path":%q,"content":"x"}`, name)); failed {
			t.Error(text)
		}
	}
	wantErr(t, member.Do(t.Context(), func(ctx context.Context) error {
		write(ctx, "a.txt")
		missing(t, root, "a.txt")
		return nil
	}), nil)
	write(t.Context(), "b.txt")
	equal(t, content(root, "a.txt")+content(root, "b.txt"), "xx")
}

func TestADraftNeedsASharedWorkspace(t *testing.T) {
	_, err := agents.New(agents.Config{Name: "coder", Model: obedient, WorkspaceRoot: t.TempDir(), Draft: &workspace.DraftPolicy{}})
	wantErr(t, err, agents.ErrConfig)
}
