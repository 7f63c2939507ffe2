package agents_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

func newToolbox(t *testing.T, w *workspace.Workspace, opts agents.ToolboxOptions) (*agents.Toolbox, *workspace.Agent) {
	member := workspace.NewAgent("client")
	wantErr(t, w.Attach(t.Context(), member, workspace.ReadWrite), nil)
	return must(agents.NewToolbox(member, opts)), member
}

// use checks that a call is reported as failed exactly when its text says so.
func use(ctx context.Context, t *testing.T, box *agents.Toolbox, turn *workspace.Turn, line string) string {
	t.Helper()
	call := calling(line).ToolCalls[0]
	text, failed := box.Call(ctx, turn, call.Name, call.Arguments)
	if failed != strings.Contains(text, "Error: ") {
		t.Errorf("failed = %t for %q", failed, text)
	}
	return text
}

func TestToolboxListsByMode(t *testing.T) {
	w, _ := newWorkspace(t)
	box, member := newToolbox(t, w, agents.ToolboxOptions{})
	signatures := func() (all string) {
		for _, spec := range box.Tools() {
			var schema struct{ Properties map[string]any }
			wantErr(t, json.Unmarshal(spec.Parameters, &schema), nil)
			all += spec.Name + "(" + strings.Join(slices.Sorted(maps.Keys(schema.Properties)), " ") + ")"
		}
		return all
	}
	equal(t, signatures(), "execute(command cwd timeout)read_file(limit offset path)write_file(content path)list_dir(path)")
	wantErr(t, w.Attach(t.Context(), member, workspace.ReadOnly), nil)
	equal(t, signatures(), "read_file(limit offset path)list_dir(path)")
	wantErr(t, w.Detach(t.Context(), member), nil)
	equal(t, signatures(), "")
	contains(t, use(t.Context(), t, box, nil, "list_dir"), "cancelled", "make a new agent")
}

func TestToolboxWorksInsideAHeldTurn(t *testing.T) {
	w, root := newWorkspace(t)
	var ran sandbox.Command
	box, member := newToolbox(t, w, agents.ToolboxOptions{
		Offload: &agents.OffloadPolicy{Limit: 100},
		Run: func(_ context.Context, cmd sandbox.Command) (sandbox.Result, error) {
			ran = cmd
			return sandbox.Result{ExitCode: 1, Stdout: []byte(strings.Repeat("noise\n", 500))}, nil
		},
	})
	ctx, turn := t.Context(), must(member.Acquire(t.Context()))
	equal(t, use(ctx, t, box, turn, writeA), wroteA)
	preview := use(ctx, t, box, turn, `execute {"command":"touch ran","cwd":"src","timeout":5}`)
	equal(t, ran.Script+" in "+ran.Dir, "touch ran in src")
	equal(t, ran.Timeout, 5*time.Second)
	missing(t, root, "ran")
	equal(t, use(ctx, t, box, turn, retrieval(referenceIn(t, preview), `,"pattern":"exit"`)), "501: [exit code 1]\n")
	equal(t, w.State().Holder, turn)
	turn.Release()
	equal(t, use(ctx, t, box, turn, readA), "one")
}

func TestToolboxTakesATurnIfGivenNone(t *testing.T) {
	w, root := newWorkspace(t)
	box, _ := newToolbox(t, w, agents.ToolboxOptions{})
	held := must(w.Take(t.Context(), workspace.TakeOptions{}))
	go func() {
		defer held.Release()
		awaitQueue(w, 1)
	}()
	equal(t, use(t.Context(), t, box, nil, `execute {"command":"printf one > a.txt"}`), "[exit code 0]")
	equal(t, content(root, "a.txt"), "one")
	equal(t, w.State().Holder, nil)
}

func TestToolboxMutatesOnlyInItsOwnLiveTurn(t *testing.T) {
	w, root := newWorkspace(t)
	box, member := newToolbox(t, w, agents.ToolboxOptions{Run: func(context.Context, sandbox.Command) (sandbox.Result, error) {
		t.Error("the command ran")
		return sandbox.Result{}, nil
	}})
	refused := func(ctx context.Context, turn *workspace.Turn, why error) {
		t.Helper()
		contains(t, use(ctx, t, box, turn, writeA), why.Error())
		contains(t, use(ctx, t, box, turn, `execute {"command":"true"}`), why.Error())
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	turn := must(member.Acquire(t.Context()))
	refused(cancelled, turn, context.Canceled)
	turn.Release()
	refused(t.Context(), turn, workspace.ErrTurnEnded)
	operators := must(w.Take(t.Context(), workspace.TakeOptions{}))
	refused(t.Context(), operators, workspace.ErrMutationDenied)
	operators.Release()
	elsewhere, _ := newWorkspace(t)
	_, namesake := newToolbox(t, elsewhere, agents.ToolboxOptions{})
	refused(t.Context(), must(namesake.Acquire(t.Context())), workspace.ErrMutationDenied)
	wantErr(t, w.Attach(t.Context(), member, workspace.ReadOnly), nil)
	refused(t.Context(), nil, workspace.ErrMutationDenied)
	missing(t, root, "a.txt")
}

func TestRevokedTurnCancelsTheRunnerAndWaitsForIt(t *testing.T) {
	w, _ := newWorkspace(t)
	var turn *workspace.Turn
	box, member := newToolbox(t, w, agents.ToolboxOptions{Run: func(ctx context.Context, _ sandbox.Command) (sandbox.Result, error) {
		turn.Revoke(nil)
		<-ctx.Done()
		equal(t, w.State().Holder, turn)
		return sandbox.Result{Stdout: []byte("so far")}, ctx.Err()
	}})
	turn = must(member.Acquire(t.Context()))
	equal(t, use(t.Context(), t, box, turn, `execute {"command":"make"}`), "so far\nError: the call was cancelled: turn has ended")
}
