package workspace_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func provider(t testing.TB, opts local.Options) *local.Provider {
	t.Helper()
	opts.RootDir, opts.Shell = t.TempDir(), "/bin/sh"
	p, err := local.New(opts)
	must(t, err)
	return p
}

func started(t testing.TB, opts workspace.Options) *workspace.Workspace {
	t.Helper()
	opts.ID = "test"
	if opts.TTL == 0 {
		opts.TTL = time.Hour
	}
	if opts.Provider == nil {
		opts.Provider = provider(t, local.Options{UnsafeAllowHostCommands: true})
	}
	w, err := workspace.New(opts)
	must(t, err)
	must(t, w.Start(t.Context()))
	t.Cleanup(func() { must(t, w.Stop(context.Background(), workspace.StopOptions{NoFlush: true})) })
	return w
}

func attach(t testing.TB, w *workspace.Workspace, name string, mode workspace.Mode) *workspace.Agent {
	t.Helper()
	agent := workspace.NewAgent(name)
	must(t, w.Attach(t.Context(), agent, mode))
	return agent
}

func acquire(t testing.TB, agent *workspace.Agent) *workspace.Turn {
	t.Helper()
	turn, err := agent.Acquire(t.Context())
	must(t, err)
	return turn
}

func enqueue(t testing.TB, agent *workspace.Agent) *workspace.Turn {
	t.Helper()
	turn, err := agent.Enqueue(t.Context())
	must(t, err)
	return turn
}

func awaitQueue(w *workspace.Workspace, length int) {
	for state := w.State(); len(state.Queue) != length; state = w.State() {
		<-state.Changed
	}
}

func write(ctx context.Context, sb sandbox.Sandbox, path, content string) error {
	return sb.WriteFile(ctx, path, strings.NewReader(content), sandbox.WriteOptions{})
}

func writeIn(ctx context.Context, turn *workspace.Turn, path, content string) error {
	return turn.Mutate(ctx, func(ctx context.Context, sb sandbox.Sandbox) error { return write(ctx, sb, path, content) })
}

func TestNewNamesWhatIsMissing(t *testing.T) {
	p := provider(t, local.Options{})
	for missing, opts := range map[string]workspace.Options{
		"ID":       {Provider: p, TTL: time.Hour},
		"Provider": {ID: "a", TTL: time.Hour},
		"TTL":      {ID: "a", Provider: p},
	} {
		if _, err := workspace.New(opts); err == nil || !strings.Contains(err.Error(), missing) {
			t.Errorf("without %s: %v", missing, err)
		}
	}
}

func TestModes(t *testing.T) {
	ctx, w := t.Context(), started(t, workspace.Options{})
	coder, reviewer := attach(t, w, "coder", ""), attach(t, w, "reviewer", workspace.ReadOnly)
	want := []workspace.Attachment{{Name: "coder", Mode: workspace.ReadWrite}, {Name: "reviewer", Mode: workspace.ReadOnly}}
	if got := w.State().Agents; !slices.Equal(got, want) {
		t.Errorf("agents = %v", got)
	}
	if got := workspace.ReadWrite.Tools(); !slices.Equal(got, []workspace.Tool{"execute", "read_file", "write_file", "list_dir"}) {
		t.Errorf("read_write tools = %v", got)
	}
	if got := workspace.ReadOnly.Tools(); !slices.Equal(got, []workspace.Tool{"read_file", "list_dir"}) {
		t.Errorf("read_only tools = %v", got)
	}

	turn := acquire(t, coder)
	defer turn.Release()
	must(t, writeIn(ctx, turn, "a", "1"))
	must(t, reviewer.Do(ctx, func(ctx context.Context) error {
		wantErr(t, write(ctx, reviewer.Sandbox(), "b", "2"), workspace.ErrMutationDenied)
		_, err := sandbox.Run(ctx, reviewer.Sandbox(), sandbox.Command{Script: "touch b"})
		wantErr(t, err, workspace.ErrMutationDenied)
		_, err = reviewer.Acquire(ctx)
		wantErr(t, err, workspace.ErrMutationDenied)

		if files, err := reviewer.Sandbox().ReadDir(ctx, "."); err != nil || len(files) != 1 {
			t.Errorf("the reader sees %v, %v", files, err)
		}
		file, err := reviewer.Sandbox().Open(ctx, "a")
		must(t, err)
		return file.Close()
	}))
}

func TestCommandsKeepTheProvidersOptIn(t *testing.T) {
	w := started(t, workspace.Options{Provider: provider(t, local.Options{})})
	_, err := sandbox.Run(t.Context(), attach(t, w, "coder", "").Sandbox(), sandbox.Command{Script: "true"})
	wantErr(t, err, sandbox.ErrHostCommands)
}

func TestAttachErrors(t *testing.T) {
	ctx, first, second := t.Context(), started(t, workspace.Options{}), started(t, workspace.Options{})
	coder := attach(t, first, "coder", "")
	wantErr(t, second.Attach(ctx, coder, ""), workspace.ErrAttach)
	wantErr(t, first.Attach(ctx, workspace.NewAgent("coder"), ""), workspace.ErrAttach)
	wantErr(t, first.Attach(ctx, workspace.NewAgent(""), ""), workspace.ErrAttach)
	wantErr(t, first.Attach(ctx, coder, "rw"), workspace.ErrAttach)

	must(t, second.Detach(ctx, coder)) // Not its workspace, so nothing happens.
	must(t, write(ctx, coder.Sandbox(), "a", "1"))
	must(t, first.Detach(ctx, coder))
	must(t, second.Attach(ctx, coder, ""))
}

func TestDetachEndsTheTurnAndItsCommand(t *testing.T) {
	ctx, w := t.Context(), started(t, workspace.Options{})
	coder, planner := attach(t, w, "coder", ""), attach(t, w, "planner", "")
	running, result := make(signalWriter, 1), make(chan error)
	go func() {
		_, err := sandbox.Run(ctx, coder.Sandbox(), sandbox.Command{Script: "echo up; sleep 999", Stdout: running})
		result <- err
	}()
	<-running
	ownWait, othersWait := enqueue(t, coder), enqueue(t, planner)

	must(t, w.Detach(ctx, coder))
	must(t, w.Detach(ctx, coder))
	wantErr(t, <-result, workspace.ErrDetached)
	wantErr(t, ownWait.Wait(ctx), workspace.ErrDetached)
	must(t, writeIn(ctx, othersWait, "a", "1"))
	othersWait.Release()

	_, err := coder.Sandbox().ReadDir(ctx, ".")
	wantErr(t, err, workspace.ErrDetached)
	if !strings.Contains(err.Error(), "again, or make a new agent") {
		t.Errorf("no fix in %q", err)
	}
	wantErr(t, write(ctx, coder.Sandbox(), "a", "2"), workspace.ErrDetached)

	must(t, w.Attach(ctx, coder, workspace.ReadOnly))
	wantErr(t, write(ctx, coder.Sandbox(), "a", "2"), workspace.ErrMutationDenied)
	must(t, w.Attach(ctx, coder, workspace.ReadWrite))
	must(t, write(ctx, coder.Sandbox(), "a", "2"))
}

type signalWriter chan struct{}

func (s signalWriter) Write(p []byte) (int, error) {
	s <- struct{}{}
	return len(p), nil
}

func TestBecomingReadOnlyEndsTheTurn(t *testing.T) {
	w := started(t, workspace.Options{})
	coder := attach(t, w, "coder", "")
	turn := acquire(t, coder)
	must(t, w.Attach(t.Context(), coder, workspace.ReadOnly))
	wantErr(t, writeIn(t.Context(), turn, "a", "1"), workspace.ErrMutationDenied)
	if w.State().Holder != nil {
		t.Error("the lock is still held")
	}
}

func TestStopDetachesAndKills(t *testing.T) {
	ctx, p := t.Context(), provider(t, local.Options{})
	w := started(t, workspace.Options{Provider: p})
	coder := attach(t, w, "coder", "")
	held, waiting := acquire(t, coder), enqueue(t, coder)
	operator, err := w.Take(ctx, workspace.TakeOptions{})
	must(t, err)

	must(t, w.Stop(ctx, workspace.StopOptions{}))
	wantErr(t, held.Err(), workspace.ErrDetached)
	wantErr(t, waiting.Wait(ctx), workspace.ErrDetached)
	wantErr(t, operator.Wait(ctx), workspace.ErrNotRunning)
	if live, err := p.List(ctx); err != nil || len(live) != 0 {
		t.Errorf("live sandboxes: %v, %v", live, err)
	}
}
