package api

import (
	"net/http"
	"os"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

type none = wire.None

// Shorter names for the functions with which a stream sends.
type (
	places   = func(control.Place) error
	runNews  = func(wire.RunNews) error
	seedNews = func(wire.SeedNews) error
)

func (s *server) routes() {
	s.serverRoutes()
	s.sandboxRoutes()
	s.agentRoutes()
	s.promptRoutes()
	s.turnRoutes()
	s.historyRoutes()
	s.gitRoutes()
	s.reviewRoutes()
	s.draftRoutes()
	s.stallRoutes()
	s.fileRoutes()
	s.paneRoutes()
	s.externalRoutes()
}

func (s *server) serverRoutes() {
	e := s.Engine
	s.on(wire.OpStatus, anyone, answer(func(call, none) (control.ServerStatus, error) {
		return control.ServerStatus{
			Running: true, PID: os.Getpid(), Version: s.Version, Limits: proc.Limits, SetAside: e.SetAside(), Problems: e.Problems(),
			Scanning: e.Scanning(),
		}, nil
	}))
	s.on(wire.OpShutdown, operator("stop the supervisor"), perform(func(call, none) error { return s.Shutdown() }))
	s.on(wire.OpRestart, operator("restart the supervisor"), s.leave)
	s.on(wire.OpWatch, anyone, stream(func(c call, _ none, send func(control.Update) error) error { return e.Watch(c, send) }))
	s.on(wire.OpProviders, anyone, answer(func(c call, env wire.Words) ([]control.Provider, error) { return e.Providers(c, env), nil }))
	s.on(wire.OpAbilities, anyone, answer(func(_ call, env wire.Words) (control.Abilities, error) { return e.Host.Abilities(env) }))
}

func (s *server) sandboxRoutes() {
	e := s.Engine
	s.on(wire.OpList, anyone, answer(func(c call, _ none) ([]control.Sandbox, error) { return visible(c, e.List(c)), nil }))
	s.on(wire.OpShow, anyone, answer(func(c call, _ none) (control.Sandbox, error) { return e.Show(c, c.sandbox) }))
	s.on(wire.OpNew, operator("make a sandbox"), stream(func(c call, asked wire.WithEnv[control.NewOptions], send seedNews) error {
		return e.New(c, c.sandbox, asked.Value, asked.Env, send)
	}))
	s.on(wire.OpCall, operator("make a call"), stream(func(c call, asked wire.Run, send runNews) error {
		var key control.CallKey
		if err := key.UnmarshalJSON([]byte(c.name)); err != nil {
			return wire.Invalid.With(err.Error())
		}
		return e.Call(c, key, asked, send)
	}))
	s.on(wire.OpStop, operator("stop a sandbox"), stream(func(c call, opts control.StopOptions, send places) error {
		return e.Stop(c, c.sandbox, opts, send)
	}))
	s.on(wire.OpRemove, operator("remove a sandbox"), perform(func(c call, opts control.RemoveOptions) error {
		return e.Remove(c, c.sandbox, opts)
	}))
	s.inSandbox(wire.OpStart, operator("start a sandbox"), perform(func(c call, _ none) error { return c.Start(c) }))
	s.inSandbox(wire.OpAllow, operator("allow host commands"), perform(func(c call, _ none) error { return c.Allow(c) }))
	s.inSandbox(wire.OpEvents, anyone, stream(func(c call, opts control.EventsOptions, send func([]control.Event) error) error {
		return c.Journal().Events(c, opts, send)
	}))
	s.inSandbox(wire.OpTasks, anyone, stream(func(c call, _ none, send func(control.Task) error) error {
		return c.Journal().Tasks.Watch(c, send)
	}))
	s.inSandbox(wire.OpFlush, operator("flush a copy"), queued(func(c call, asked wire.Flush, send places) (workspace.FlushResult, error) {
		return e.Flush(c, c.Sandbox, asked, send)
	}))
	s.inSandbox(wire.OpFork, operator("fork a sandbox"), stream(func(c call, opts control.ForkOptions, send seedNews) error {
		return e.Fork(c, c.Sandbox, c.name, opts, send)
	}))
}

func (s *server) agentRoutes() {
	attaching := operator("attach an agent or change its mode")
	s.inSandbox(wire.OpAttach, attaching, answer(func(c call, opts control.AttachOptions) (control.Agent, error) {
		return c.Agents.Attach(c, c.name, opts)
	}))
	s.inSandbox(wire.OpAttachDraft, attaching, answer(func(c call, asked wire.WithEnv[control.AttachOptions]) (control.Agent, error) {
		asked.Value.Env = new([]string(asked.Env))
		return c.Agents.Attach(c, c.name, asked.Value)
	}))
	s.inSandbox(wire.OpDetach, operator("detach an agent"), perform(func(c call, _ none) error { return c.Agents.Detach(c, c.name) }))
	s.inSandbox(wire.OpSeen, operator("mark an agent as seen"), perform(func(c call, _ none) error { return c.Agents.Seen(c.name) }))
	s.on(wire.OpGate, identified, answer(func(c call, _ none) (bool, error) {
		found, err := s.Engine.Find(c.sandbox)
		return err == nil && found.Programs.NeedsGate(c.caller, c.name), nil // The run that follows reports any error.
	}))
	s.on(wire.OpSignal, identified, answer(func(c call, signal control.Signal) (control.Standing, error) {
		return c.caller.Signal(c, signal)
	}))
	s.inSandbox(wire.OpToolsOpen, identified, stream(func(c call, asked wire.Tools, send func([]control.Tool) error) error {
		return c.Tools.Serve(c, c.caller, c.name, asked, send)
	}))
	// A session's id is known only to whoever was allowed to open it.
	s.inSandbox(wire.OpToolsCall, anyone, answer(func(c call, asked wire.ToolCall) (control.ToolResult, error) {
		return c.Tools.Call(c, asked)
	}))
	s.inSandbox(wire.OpToolsEndTurn, anyone, answer(func(c call, asked wire.ToolCall) (control.ToolResult, error) {
		return c.Tools.EndTurn(c, asked.ID)
	}))
}

func (s *server) promptRoutes() {
	s.inSandbox(wire.OpPromptSend, operator("prompt an agent"), answer(func(c call, asked wire.Prompt) ([]control.Prompt, error) {
		return c.Prompts.Send(asked.Agents, asked.Text)
	}))
	s.inSandbox(wire.OpPromptList, anyone, answer(func(c call, opts control.PromptsOptions) ([]control.Prompt, error) {
		return c.Prompts.List(opts)
	}))
	s.inSandbox(wire.OpPromptWait, anyone, answer(func(c call, id int) (control.Prompt, error) { return c.Prompts.Wait(c, id) }))
	s.inSandbox(wire.OpPromptUsage, anyone, answer(func(c call, _ none) ([]control.AgentUsage, error) { return c.Prompts.Usage() }))
	s.inSandbox(wire.OpPromptCancel, operator("take a prompt back"), answer(func(c call, id int) (control.Prompt, error) {
		return c.Prompts.Cancel(id)
	}))
}

func (s *server) turnRoutes() {
	run := stream(func(c call, asked wire.Run, send runNews) error {
		return c.Programs.Run(c, c.caller, c.name, asked, send)
	})
	s.inSandbox(wire.OpRun, identified, run)
	s.inSandbox(wire.OpDraftRun, identified, run)
	s.inSandbox(wire.OpBorrow, identified, stream(func(c call, asked wire.Run, send runNews) error {
		return c.Turns.Borrow(c, c.caller, c.name, asked, send)
	}))
	s.inSandbox(wire.OpGive, operator("give the turn"), answer(func(c call, _ none) (control.Place, error) { return c.Turns.Give(c, c.name) }))
	s.inSandbox(wire.OpTake, operator("take the turn"), stream(func(c call, opts control.TakeOptions, send places) error {
		return c.Turns.Take(c, opts, send)
	}))
	s.inSandbox(wire.OpRelease, identified, answer(func(c call, opts control.ReleaseOptions) (*control.Turn, error) {
		return c.Turns.Release(c, c.caller, opts)
	}))
	s.inSandbox(wire.OpWithdraw, operator("cancel a wait"), answer(func(c call, _ none) (int, error) { return c.Turns.Withdraw(c.name) }))
}

func (s *server) historyRoutes() {
	s.inSandbox(wire.OpTurns, anyone, recorded(func(c call, r *history.Recorder, opts control.TurnsOptions) ([]control.TurnRecord, error) {
		opts.Path = c.name // JSON would change a name that is not UTF-8.
		return r.Turns(c, opts)
	}))
	s.inSandbox(wire.OpChanges, anyone, recorded(func(c call, r *history.Recorder, span control.Span) ([]checkpoint.Change, error) {
		return r.Changes(c, span)
	}))
	s.inSandbox(wire.OpStat, anyone, recorded(func(c call, r *history.Recorder, asked wire.Diff) ([]checkpoint.Change, error) {
		return r.Stat(c, asked)
	}))
	s.inSandbox(wire.OpBlame, anyone, recorded(func(c call, r *history.Recorder, _ none) (control.Blame, error) {
		return r.Blame(c, c.name)
	}))
	s.inSandbox(wire.OpPaths, anyone, recorded(func(c call, r *history.Recorder, _ none) (wire.Words, error) { return r.Paths(c) }))
	s.inSandbox(wire.OpWatchChanges, anyone, stream(func(c call, _ none, send func(control.TurnChanges) error) error {
		return c.History.Read(func(r *history.Recorder) error { return r.Watch(c, send) })
	}))
	s.inSandbox(wire.OpDiff, anyone, diff)
	s.inSandbox(wire.OpDiffExcept, anyone, diff)
	s.inSandbox(wire.OpDiffPart, anyone, diff)
	revert := queued(func(c call, asked wire.Revert, send places) (control.Reverted, error) {
		return c.History.Revert(c, asked, send)
	})
	s.inSandbox(wire.OpRevert, operator("undo a turn"), revert)
	s.inSandbox(wire.OpRevertChosen, operator("undo a turn"), revert)
	s.inSandbox(wire.OpRevertPart, operator("undo a turn"), revert)
}

func (s *server) stallRoutes() {
	s.inSandbox(wire.OpWhy, anyone, answer(func(c call, _ none) (control.Diagnosis, error) { return stall.Why(c, c.Sandbox), nil }))
	s.inSandbox(wire.OpFix, operator("apply a remedy"), perform(func(c call, asked wire.WithEnv[control.Fix]) error {
		return c.Fix(c, asked.Value, asked.Env)
	}))
	s.on(wire.OpProcesses, anyone, stream(func(c call, _ none, send func([]control.Process) error) error {
		return stall.Processes(c, func() (stall.Facts, error) {
			found, err := s.Engine.Find(c.sandbox) // It may be removed while somebody looks.
			if err != nil {
				return stall.Facts{}, err
			}
			return found.Facts(), nil
		}, send)
	}))
}

func (s *server) fileRoutes() {
	s.on(wire.OpFileGet, anyone, s.getFile)
	s.on(wire.OpFileList, anyone, answer(func(c call, _ none) ([]control.File, error) { return s.Engine.ListFiles(c, c.sandbox, c.name) }))
	s.inSandbox(wire.OpFilePut, operator("write a file outside the lock"), func(c call, _ http.ResponseWriter, r *http.Request) error {
		return c.Files.Put(c, c.name, r.Body)
	})
	s.inSandbox(wire.OpFileRemove, operator("remove a file outside the lock"), perform(func(c call, opts control.RemoveFileOptions) error {
		return c.Files.Remove(c, c.name, opts)
	}))
	s.inSandbox(wire.OpFileMove, operator("move a file outside the lock"), perform(func(c call, to []byte) error {
		return c.Files.Move(c, c.name, string(to))
	}))
}

func (s *server) paneRoutes() {
	open := answer(func(c call, opts control.OpenPaneOptions) (control.Pane, error) { return c.Panes.Open(c, c.name, opts) })
	s.inSandbox(wire.OpPaneOpen, operator("open a pane"), open)
	s.inSandbox(wire.OpDraftPane, operator("open a pane"), open)
	s.withPanes(wire.OpPaneRestart, operator("restart a pane"), answer(func(c call, env wire.Words) (control.Pane, error) {
		return c.Panes.Restart(c, c.name, env)
	}))
	s.withPanes(wire.OpPaneLayout, operator("store a layout"), perform(func(c call, layout control.Layout) error {
		return c.Panes.SaveLayout(layout)
	}))
	s.withPanes(wire.OpPaneClose, operator("close a pane"), perform(func(c call, _ none) error { return c.Panes.Close(c, c.name) }))

	typing, recording := operator("type into a pane"), operator("record a pane")
	s.inPane(wire.OpPaneWatch, anyone, viewPane)
	s.inPane(wire.OpPaneView, typing, viewPane)
	s.inPane(wire.OpPaneSend, typing, perform(func(c call, opts control.SendOptions) error { return c.pane.Send(c, opts) }))
	s.inPane(wire.OpPaneRead, anyone, answer(func(c call, opts control.ReadPaneOptions) (string, error) { return c.pane.Read(opts), nil }))
	s.inPane(wire.OpPaneWait, anyone, answer(func(c call, opts control.WaitPaneOptions) (control.Pane, error) { return c.pane.Wait(c, opts) }))
	s.inPane(wire.OpPaneLabel, operator("rename a pane"), perform(func(c call, label string) error { return c.pane.Label(label) }))
	s.inPane(wire.OpPaneRecord, recording, perform(func(c call, path wire.Words) error { return c.pane.Record(strings.Join(path, "")) }))
	s.inPane(wire.OpPaneUnrecord, recording, answer(func(c call, _ none) (string, error) { return c.pane.StopRecording() }))
}
