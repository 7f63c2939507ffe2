package external

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/beacon"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A rig is a program's workspace "shop", and the supervisor's way to it.
type rig struct {
	*testing.T
	Finder
	w *workspace.Workspace
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, Finder: Finder{Paths: config.PathsIn(t.TempDir()), Dir: t.TempDir()}}
	t.Setenv(config.HomeVariable, r.Paths.Home)
	t.Setenv("SHELL", "/bin/sh")
	t.Cleanup(func() { _ = os.RemoveAll(r.Paths.SocketDir()) })
	r.w = r.open("shop", r.Dir)
	return r
}

func (r *rig) open(id, folder string) *workspace.Workspace {
	w := must(agents.OpenFolder(r.Context(), folder, agents.FolderOptions{ID: id, UnsafeAllowHostCommands: true, Workbench: true}))
	r.Cleanup(func() { must(0, w.Stop(context.Background(), workspace.StopOptions{NoFlush: true})) })
	return w
}

// await returns the sandbox once its view is as wanted.
func (r *rig) await(what string, reached func(control.Sandbox) bool) (x Sandbox) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
	defer cancel()
	r.discover(ctx)[0].follow(ctx, func(now Sandbox) bool {
		x = now
		return !reached(x.View(ctx))
	})
	if !reached(x.View(ctx)) {
		r.Fatalf("waited in vain for %s: %+v", what, x.View(ctx))
	}
	return x
}

func (r *rig) awaitCalls(n int) Sandbox {
	r.Helper()
	return r.await("calls", func(sb control.Sandbox) bool {
		atRest := func(c control.Invocation) bool { return c.Model || c.Tool != "" || slices.Contains(sb.Queue, c.Agent) }
		return len(sb.Calls) == n && !slices.ContainsFunc(sb.Calls, func(c control.Invocation) bool { return !atRest(c) })
	})
}

// invoke starts an invocation, and returns a function that waits for its error.
func (r *rig) invoke(config agents.Config, prompt string) (wait func() error) {
	config.Workspace = r.w
	agent, done := must(agents.New(config)), make(chan error, 1)
	go func() {
		_, err := agent.Invoke(r.Context(), prompt)
		done <- err
	}()
	return func() error { return <-done }
}

// silent is a model that never answers.
var silent = agents.ModelFunc(func(ctx context.Context, _ agents.Prompt) (agents.Message, error) {
	<-ctx.Done()
	return agents.Message{}, ctx.Err()
})

// obedient makes the tool call that its prompt spells out, as in `name {arguments}`.
var obedient = agents.ModelFunc(func(_ context.Context, prompt agents.Prompt) (agents.Message, error) {
	last := prompt.Messages[len(prompt.Messages)-1]
	lines := strings.Split(last.Text, "\n")
	name, arguments, _ := strings.Cut(lines[len(lines)-1], " ")
	if last.Role != agents.RoleUser || !json.Valid([]byte(arguments)) {
		return agents.Message{Text: "done"}, nil
	}
	return agents.Message{ToolCalls: []agents.ToolCall{{ID: "1", Name: name, Arguments: []byte(arguments)}}}, nil
})

func (r *rig) wantOperator(err error, action workspace.OperatorAction, agent string) {
	r.Helper()
	got, _ := errors.AsType[*workspace.OperatorError](err)
	if got == nil || *got != (workspace.OperatorError{Action: action, Agent: agent}) || !errors.Is(err, workspace.ErrOperator) {
		r.Fatalf("the program got %v, want to hear that the operator has %s %s", err, action, agent)
	}
}

func (r *rig) wantFinding(x Sandbox, agent string, cause control.Cause, saying string) control.Finding {
	r.Helper()
	findings := stall.Why(r.Context(), x).Findings
	i := slices.IndexFunc(findings, func(f control.Finding) bool { return f.Agent == agent })
	if i < 0 || findings[i].Cause != cause || !strings.Contains(findings[i].Summary, saying) {
		r.Fatalf("want %s of %s, saying %q, in %+v", cause, agent, saying, findings)
	}
	return findings[i]
}

func (r *rig) log(x Sandbox) (lines []string) {
	must(0, x.Events(r.Context(), control.EventsOptions{}, func(events []control.Event) error {
		for _, event := range events {
			lines = append(lines, event.Agent+" "+event.Message)
		}
		return nil
	}))
	return lines
}

func TestAHolderThatWaitsForItsModelIsShownExplainedAndReleased(t *testing.T) {
	r := newRig(t)
	planner := r.invoke(agents.Config{Name: "planner", Model: silent}, "Plan it.")
	r.awaitCalls(1)
	coder := r.invoke(agents.Config{Name: "coder", Model: obedient}, `write_file {"path":"a.txt","content":"secret"}`)
	x := r.awaitCalls(2)

	sb := x.View(t.Context())
	if sb.Name != "ext:shop" || sb.Provider != "local" || sb.Unknown != "" || sb.Owner.PID != os.Getpid() ||
		sb.Turn.Holder != "planner" || sb.Turn.Prompt != "Plan it." || !slices.Equal(sb.Queue, []string{"coder"}) ||
		sb.Calls[0].Phase != control.PhaseRun || sb.Calls[1].Phase != control.PhaseAcquire || sb.Agents[1].State != control.AgentWaiting {
		t.Fatalf("the view is %+v", sb)
	}
	finding := r.wantFinding(x, "planner", control.CauseModel, "coder has waited")
	if none := must(x.Release(t.Context(), control.ReleaseOptions{Number: 7})); none != nil {
		t.Fatalf("it released %+v for another number", none)
	}
	must(0, x.Fix(t.Context(), finding.Fixes[0]))
	r.wantOperator(planner(), workspace.OperatorReleased, "planner")
	must(0, coder())

	log := strings.Join(r.log(r.awaitCalls(0)), "\n")
	for _, line := range []string{"operator released the turn of planner", "planner ended turn 1: the operator released", "coder write_file: a.txt ("} {
		if !strings.Contains(log, line) {
			t.Errorf("%q is not in the log:\n%s", line, log)
		}
	}
}

func TestACallThatIgnoresItsReleaseStillHearsOfIt(t *testing.T) {
	r, goOn := newRig(t), make(chan struct{})
	hang := agents.NewTool("hang", "", func(context.Context, struct{}) (string, error) {
		<-goOn
		return "", nil
	})
	coder := r.invoke(agents.Config{Name: "coder", Model: obedient, Tools: []agents.Tool{hang}}, "hang {}")
	x := r.await("the tool", func(sb control.Sandbox) bool { return len(sb.Calls) == 1 && sb.Calls[0].Tool != "" })
	r.wantFinding(x, "coder", control.CauseTool, "its tool hang")
	must(x.Release(t.Context(), control.ReleaseOptions{}))
	if state := r.w.State(); state.Holder != nil {
		t.Fatalf("%+v still holds the turn", state.Holder.Info())
	}
	close(goOn)
	r.wantOperator(coder(), workspace.OperatorReleased, "coder")
}

// A kill can end a command before its context does, and it then has no error of its own.
func TestAWriteOutsideAnyCallHearsOfTheOperatorToo(t *testing.T) {
	r := newRig(t)
	held := must(r.w.Take(t.Context(), workspace.TakeOptions{}))
	err := held.Mutate(t.Context(), func(context.Context, sandbox.Sandbox) error { return r.awaitCalls(0).Kill(t.Context()) })
	r.wantOperator(err, workspace.OperatorKilled, "")
}

func TestACommandIsEndedOnlyByForce(t *testing.T) {
	r := newRig(t)
	coder := r.invoke(agents.Config{Name: "coder", Model: obedient}, `execute {"command":"exec sleep 999"}`)
	x := r.await("the tool", func(sb control.Sandbox) bool { return sb.Turn != nil && sb.Turn.Command != "" })
	x.follow(t.Context(), func(now Sandbox) bool {
		x = now
		return len(now.status.Commands) == 0
	})
	if _, err := x.Release(t.Context(), control.ReleaseOptions{}); !errors.Is(err, wire.Refused) || !strings.Contains(err.Error(), "--force") {
		t.Fatalf("got %v", err)
	}
	must(x.Release(t.Context(), control.ReleaseOptions{Force: true}))
	r.wantOperator(coder(), workspace.OperatorReleased, "coder")
}

func TestDetachingAndWithdrawing(t *testing.T) {
	r := newRig(t)
	held := must(r.w.Take(t.Context(), workspace.TakeOptions{}))
	reader := r.invoke(agents.Config{Name: "reader", Model: silent, Mode: workspace.ReadOnly}, "Read it.")
	coder := r.invoke(agents.Config{Name: "coder", Model: silent}, "Code it.")
	writer := r.invoke(agents.Config{Name: "writer", Model: silent}, "Write it.")
	x := r.awaitCalls(3)
	r.wantFinding(x, itself, control.CauseIdleHolder, "The program has taken the turn")
	if remedies := r.wantFinding(x, "reader", control.CauseModel, "its model's answer").Remedies; !strings.Contains(remedies[0], "detach ext:shop reader`") {
		t.Fatalf("the remedies are %q", remedies)
	}

	if err := x.Detach(t.Context(), "codre"); !errors.Is(err, wire.NotFound) || !strings.Contains(err.Error(), "coder") {
		t.Fatalf("got %v", err)
	}
	for name, wait := range map[string]func() error{"reader": reader, "coder": coder} {
		must(0, x.Detach(t.Context(), name))
		err := wait()
		if r.wantOperator(err, workspace.OperatorDetached, name); !errors.Is(err, workspace.ErrDetached) {
			t.Fatalf("%v is no ErrDetached", err)
		}
	}
	if places := must(x.Withdraw(t.Context(), "writer")); places != 1 {
		t.Fatalf("it gave up %d places", places)
	}
	r.wantOperator(writer(), workspace.OperatorWithdrew, "writer")
	if state := r.w.State(); state.Holder != held || len(state.Agents) != 1 {
		t.Fatalf("the state is %+v", state)
	}
}

func TestAnAgentThatIsAttachedAgainForgetsTheOperator(t *testing.T) {
	r, agent := newRig(t), workspace.NewAgent("coder")
	must(0, r.w.Attach(t.Context(), agent, workspace.ReadWrite))
	must(0, r.awaitCalls(0).Detach(t.Context(), "coder"))
	_, err := agent.Acquire(t.Context())
	r.wantOperator(err, workspace.OperatorDetached, "coder")
	must(0, errors.Join(r.w.Attach(t.Context(), agent, workspace.ReadWrite), r.w.Detach(t.Context(), agent)))
	if _, err = agent.Acquire(t.Context()); !errors.Is(err, workspace.ErrDetached) || errors.Is(err, workspace.ErrOperator) {
		t.Fatalf("the program itself has detached it, but got %v", err)
	}
}

func TestAKillTellsTheProgramAndKeepsTheFiles(t *testing.T) {
	r := newRig(t)
	must(0, r.w.AddFiles(t.Context(), map[string][]byte{"a.txt": []byte("one")}))
	planner := r.invoke(agents.Config{Name: "planner", Model: silent}, "Plan it.")
	r.awaitCalls(1)
	coder := r.invoke(agents.Config{Name: "coder", Model: silent}, "Code it.")
	must(0, r.awaitCalls(2).Kill(t.Context()))
	r.wantOperator(planner(), workspace.OperatorKilled, "planner")
	r.wantOperator(coder(), workspace.OperatorKilled, "coder")
	if left := r.List(t.Context()); len(left) > 0 || string(must(os.ReadFile(filepath.Join(r.Dir, "a.txt")))) != "one" {
		t.Fatalf("%+v is left", left)
	}
}

// A slowKiller calls killing before each kill.
type slowKiller struct {
	sandbox.Provider
	killing func()
}

func (p slowKiller) Kill(ctx context.Context, id string) error {
	p.killing()
	return p.Provider.Kill(ctx, id)
}

func TestNothingIsFlushedOnceAKillHasBegun(t *testing.T) {
	r, seed, flushed := newRig(t), t.TempDir(), make(chan struct{})
	must(0, r.w.Close())
	provider := slowKiller{must(local.New(local.Options{})), sync.OnceFunc(func() {
		go func() {
			defer close(flushed)
			_, _ = r.w.Flush(t.Context(), workspace.FlushOptions{})
		}()
		select {
		case <-flushed:
		case <-time.After(100 * time.Millisecond): // A flush that rightly waits gives no sign, so a wrong one gets this long.
		}
	})}
	t.Setenv("TMPDIR", t.TempDir()) // The copy outlasts the kill.
	r.w = must(workspace.New(workspace.Options{ID: "copy", Provider: provider, TTL: time.Hour, Seed: seed, Workbench: true}))
	must(0, r.w.Start(t.Context()))
	must(0, r.w.AddFiles(t.Context(), map[string][]byte{"a.txt": nil}))
	must(0, r.awaitCalls(0).Kill(t.Context()))
	if <-flushed; len(must(os.ReadDir(seed))) > 0 {
		t.Error("the copy was written back")
	}
	must(0, r.w.Stop(t.Context(), workspace.StopOptions{NoFlush: true}))
}

func TestAWatchBeginsWithWhatTheProgramSays(t *testing.T) {
	r := newRig(t)
	if sb := r.Watch(t.Context(), func() {})()[0].View(t.Context()); sb.Unknown != "" {
		t.Fatal(sb.Unknown)
	}
}

func TestAnIdleWorkspaceTellsOfAnothersTurnOnItsFolder(t *testing.T) {
	r := newRig(t)
	other, taken := r.open("shop", r.Dir), false
	r.await("the other's turn", func(sb control.Sandbox) bool {
		if !taken { // Only once the watch has begun, so that the turn must come as news.
			must(other.Take(t.Context(), workspace.TakeOptions{}))
			taken = true
		}
		return sb.Elsewhere != nil
	})
}

func TestDraftsShowTheirWork(t *testing.T) {
	r := newRig(t)
	const write = `write_file {"path":"a.txt","content":"one\n"}`
	r.invoke(agents.Config{Name: "busy", Model: silent, Draft: &workspace.DraftPolicy{}}, "Think.")
	must(0, r.invoke(agents.Config{Name: "careful", Model: obedient, Draft: &workspace.DraftPolicy{Review: true}}, write)())
	failed := r.invoke(agents.Config{Name: "sloppy", Model: obedient, Draft: &workspace.DraftPolicy{Check: "echo too bad; false"}}, write)()
	must(0, r.invoke(agents.Config{Name: "quick", Model: obedient, Draft: &workspace.DraftPolicy{}}, write)())
	if !errors.Is(failed, workspace.ErrCheckFailed) {
		t.Fatal(failed)
	}
	x := r.awaitCalls(1)
	var states []control.DraftState
	for _, agent := range x.View(t.Context()).Agents {
		states = append(states, agent.Draft.State)
	}
	careful := x.View(t.Context()).Agents[1].Draft
	if !slices.Equal(states, []control.DraftState{control.DraftWorking, control.DraftUnlanded, control.DraftCheckFailed, control.DraftClean}) ||
		!careful.Review || careful.Added != 1 || !slices.Equal(careful.Paths, []string{"a.txt"}) {
		t.Fatalf("the drafts are %v, and the one for review %+v", states, careful)
	}
	r.wantFinding(x, "careful", control.CauseReview, "waits for a review")
	if finding := r.wantFinding(x, "sloppy", control.CauseCheckFailed, "its check failed"); !slices.Contains(finding.Evidence, "too bad") {
		t.Fatalf("the evidence is %q", finding.Evidence)
	}
}

func TestAWatcherThatNeverReadsHoldsNothingUp(t *testing.T) {
	r, agent := newRig(t), workspace.NewAgent("coder")
	must(0, r.w.Attach(t.Context(), agent, workspace.ReadWrite))
	for i := range 300 { // One status is then larger than the socket's buffer.
		name := strings.Repeat("x", 2000) + strconv.Itoa(i)
		must(0, r.w.Attach(t.Context(), workspace.NewAgent(name), workspace.ReadOnly))
	}
	stuck := must(dial(t.Context(), r.discover(t.Context())[0].socket, beacon.Request{Verb: beacon.Watch}))
	must(stuck.conn.Read(make([]byte, 1)))
	for range 200 {
		must(0, agent.Do(t.Context(), func(context.Context) error { return nil }))
	}
	if log := r.log(r.awaitCalls(0)); len(log) != 200 || log[199] != "coder ended turn 200" {
		t.Fatalf("the log has %d lines, the last of them %q", len(log), log[len(log)-1])
	}
	must(0, r.w.Close())
}

func TestNamesAreSafeAndTellWorkspacesApart(t *testing.T) {
	r := newRig(t)
	twin := must(r.open("shop", t.TempDir()).Sandbox())
	r.open("a b\x1b[2J$(x)", t.TempDir())
	quiet := must(must(local.New(local.Options{RootDir: r.Dir})).Create(t.Context(), sandbox.Spec{}))
	var names []string
	for _, x := range r.List(t.Context()) {
		names = append(names, x.Name)
	}
	if want := []string{"ext:shop", "ext:shop@" + twin.ID(), "ext:a-b--2J--x-", "ext:" + quiet.ID()}; !slices.Equal(names, want) {
		t.Fatalf("the names are %q, want %q", names, want)
	}
	if x := must(r.Find(t.Context(), "ext:"+twin.ID())); x.Name != names[1] {
		t.Fatalf("its provider's id leads to %s", x.Name)
	}

	x := must(r.Find(t.Context(), names[3]))
	r.wantFinding(x, control.Operator, control.CauseUnknown, "set Workbench")
	if _, err := x.Release(t.Context(), control.ReleaseOptions{}); !errors.Is(err, wire.Refused) || x.View(t.Context()).Unknown == "" {
		t.Fatalf("a release gives %v, and the view is %+v", err, x.View(t.Context()))
	}
	must(0, x.Kill(t.Context()))
}

func TestAProgramWithNoPlaceToShowItselfStillRuns(t *testing.T) {
	home := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(home, nil, 0o600))
	t.Setenv(config.HomeVariable, home)
	w := must(agents.OpenFolder(t.Context(), t.TempDir(), agents.FolderOptions{Workbench: true}))
	coder := must(agents.New(agents.Config{Name: "coder", Model: obedient, Workspace: w}))
	if answer := must(coder.Invoke(t.Context(), "Hello.")); answer != "done" {
		t.Fatal(answer)
	}
	must(0, w.Close())
}
