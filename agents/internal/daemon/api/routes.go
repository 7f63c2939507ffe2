package api

import (
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

type none = wire.None

func (s *server) routes() {
	answer(s, wire.OpStatus, anyone, func(call, none) (control.ServerStatus, error) {
		return control.ServerStatus{
			Running: true, PID: os.Getpid(), Version: s.Version, Limits: proc.Limits,
			SetAside: s.Engine.SetAside(), Problems: s.Engine.Problems(),
		}, nil
	})
	perform(s, wire.OpShutdown, operator("stop the supervisor"), func(call, none) error { return s.Shutdown() })
	s.handle(wire.OpRestart, operator("restart the supervisor"), s.leave)
	s.sandboxRoutes()
	s.turnRoutes()
	s.historyRoutes()
	s.stallRoutes()
	s.agentRoutes()
	s.fileRoutes()
	s.paneRoutes()
}

// leave never ends its answer, so the client sees that end when the process has.
func (s *server) leave(c call, w http.ResponseWriter, _ *http.Request) error {
	if s.Exit == nil {
		return wire.Refused.With("this supervisor is part of another program, and cannot be restarted")
	}
	if err := s.Engine.Freeze(c); err != nil {
		return err
	}
	_ = http.NewResponseController(w).Flush() // Frozen, it has to exit even if nobody listens.
	s.Exit()
	return nil
}

func (s *server) sandboxRoutes() {
	e := s.Engine
	stream(s, wire.OpWatch, anyone, func(c call, _ none, send func(control.Update) error) error { return e.Watch(c, send) })
	stream(s, wire.OpEvents, anyone, func(c call, opts control.EventsOptions, send func([]control.Event) error) error {
		return e.Events(c, c.sandbox, opts, send)
	})
	answer(s, wire.OpList, anyone, func(c call, _ none) ([]control.Sandbox, error) { return visible(c, e.List(c)), nil })
	answer(s, wire.OpShow, anyone, func(c call, _ none) (control.Sandbox, error) { return e.Show(c, c.sandbox) })
	stream(s, wire.OpNew, operator("make a sandbox"), func(c call, asked wire.WithEnv[control.NewOptions], send func(wire.SeedNews) error) error {
		return e.New(c, c.sandbox, asked.Value, asked.Env, send)
	})
	answer(s, wire.OpProviders, anyone, func(c call, env wire.Words) ([]control.Provider, error) { return e.Providers(c, env), nil })
	queued(s, wire.OpFlush, operator("flush a copy"), func(c call, asked wire.Flush, send func(control.Place) error) (workspace.FlushResult, error) {
		return e.Flush(c, c.sandbox, asked, send)
	})
	stream(s, wire.OpCall, operator("make a call"), func(c call, asked wire.Run, send func(wire.RunNews) error) error {
		var key control.CallKey
		if err := key.UnmarshalJSON([]byte(c.name)); err != nil {
			return wire.Invalid.With(err.Error())
		}
		return e.Call(c, key, asked, send)
	})
	perform(s, wire.OpAllow, operator("allow host commands"), func(c call, _ none) error { return e.Allow(c, c.sandbox) })
	stream(s, wire.OpStop, operator("stop a sandbox"), func(c call, opts control.StopOptions, send func(control.Place) error) error {
		return e.Stop(c, c.sandbox, opts, send)
	})
	perform(s, wire.OpStart, operator("start a sandbox"), func(c call, _ none) error { return e.Start(c, c.sandbox) })
	perform(s, wire.OpRemove, operator("remove a sandbox"), func(c call, opts control.RemoveOptions) error {
		return e.Remove(c, c.sandbox, opts)
	})
	answer(s, wire.OpAttach, operator("attach an agent or change its mode"), func(c call, opts control.AttachOptions) (control.Agent, error) {
		return e.Attach(c, c.sandbox, c.name, opts)
	})
	perform(s, wire.OpDetach, operator("detach an agent"), func(c call, _ none) error { return e.Detach(c, c.sandbox, c.name) })
}

func (s *server) turnRoutes() {
	e := s.Engine
	stream(s, wire.OpRun, identified, func(c call, asked wire.Run, send func(wire.RunNews) error) error {
		return e.Run(c, c.caller, c.sandbox, c.name, asked, send)
	})
	stream(s, wire.OpBorrow, identified, func(c call, asked wire.Run, send func(wire.RunNews) error) error {
		return e.Borrow(c, c.caller, c.sandbox, c.name, asked, send)
	})
	answer(s, wire.OpGive, operator("give the turn"), func(c call, _ none) (control.Place, error) { return e.Give(c, c.sandbox, c.name) })
	stream(s, wire.OpTake, operator("take the turn"), func(c call, opts control.TakeOptions, send func(control.Place) error) error {
		return e.Take(c, c.sandbox, opts, send)
	})
	answer(s, wire.OpRelease, identified, func(c call, opts control.ReleaseOptions) (*control.Turn, error) {
		return e.Release(c, c.caller, c.sandbox, opts)
	})
	answer(s, wire.OpWithdraw, operator("cancel a wait"), func(c call, _ none) (int, error) { return e.Withdraw(c.sandbox, c.name) })
}

func (s *server) historyRoutes() {
	e := s.Engine
	answer(s, wire.OpTurns, anyone, func(c call, opts control.TurnsOptions) ([]control.TurnRecord, error) {
		opts.Path = c.name // JSON would change a name that is not UTF-8.
		return e.Turns(c, c.sandbox, opts)
	})
	s.handle(wire.OpDiff, anyone, func(c call, w http.ResponseWriter, r *http.Request) error {
		asked, err := decode[wire.Diff](w, r)
		if err != nil {
			return err
		}
		out := &begunWriter{Writer: w}
		if err = e.Diff(c, c.sandbox, asked, out); err != nil && out.begun {
			panic(http.ErrAbortHandler) // Half a patch must not look like a whole one.
		}
		return err
	})
	answer(s, wire.OpChanges, anyone, func(c call, span control.Span) ([]checkpoint.Change, error) { return e.Changes(c, c.sandbox, span) })
	stream(s, wire.OpWatchChanges, anyone, func(c call, _ none, send func(control.TurnChanges) error) error {
		return e.WatchChanges(c, c.sandbox, send)
	})
	answer(s, wire.OpPaths, anyone, func(c call, _ none) (wire.Words, error) { return e.Paths(c, c.sandbox) })
	queued(s, wire.OpRevert, operator("undo a turn"), func(c call, asked wire.Revert, send func(control.Place) error) (control.Reverted, error) {
		return e.Revert(c, c.sandbox, asked, send)
	})
	stream(s, wire.OpFork, operator("fork a sandbox"), func(c call, opts control.ForkOptions, send func(wire.SeedNews) error) error {
		return e.Fork(c, c.sandbox, c.name, opts, send)
	})
}

func (s *server) stallRoutes() {
	e := s.Engine
	answer(s, wire.OpWhy, anyone, func(c call, _ none) (control.Diagnosis, error) { return e.Why(c, c.sandbox) })
	perform(s, wire.OpFix, operator("apply a remedy"), func(c call, asked wire.WithEnv[control.Fix]) error {
		return e.Fix(c, c.sandbox, asked.Value, asked.Env)
	})
	perform(s, wire.OpSeen, operator("mark an agent as seen"), func(c call, _ none) error { return e.Seen(c.sandbox, c.name) })
	stream(s, wire.OpProcesses, anyone, func(c call, _ none, send func([]control.Process) error) error { return e.Processes(c, c.sandbox, send) })
}

type begunWriter struct {
	io.Writer
	begun bool
}

func (w *begunWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

func (s *server) agentRoutes() {
	e := s.Engine
	answer(s, wire.OpAbilities, anyone, func(_ call, env wire.Words) (control.Abilities, error) { return e.Abilities(env) })
	answer(s, wire.OpGate, identified, func(c call, _ none) (bool, error) { return e.NeedsGate(c.caller, c.sandbox, c.name), nil })
	answer(s, wire.OpSignal, identified, func(c call, signal control.Signal) (control.Standing, error) { return e.Signal(c, c.caller, signal) })
	stream(s, wire.OpToolsOpen, identified, func(c call, asked wire.Tools, send func([]control.Tool) error) error {
		return e.ServeTools(c, c.caller, c.sandbox, c.name, asked, send)
	})
	// A session's id is known only to whoever was allowed to open it.
	answer(s, wire.OpToolsCall, anyone, func(c call, asked wire.ToolCall) (control.ToolResult, error) { return e.CallTool(c, c.sandbox, asked) })
	answer(s, wire.OpToolsEndTurn, anyone, func(c call, asked wire.ToolCall) (control.ToolResult, error) {
		return e.EndToolTurn(c, c.sandbox, asked.ID)
	})
}

func (s *server) fileRoutes() {
	e := s.Engine
	s.handle(wire.OpFilePut, operator("write a file outside the lock"), func(c call, _ http.ResponseWriter, r *http.Request) error {
		return e.PutFile(c, c.sandbox, c.name, r.Body)
	})
	s.handle(wire.OpFileGet, anyone, func(c call, w http.ResponseWriter, _ *http.Request) error {
		file, err := e.GetFile(c, c.sandbox, c.name)
		if err != nil {
			return err
		}
		defer file.Close()
		if _, err := io.Copy(w, file); err != nil {
			panic(http.ErrAbortHandler) // Half a file must not look like a whole one.
		}
		return nil
	})
	answer(s, wire.OpFileList, anyone, func(c call, _ none) ([]control.File, error) { return e.ListFiles(c, c.sandbox, c.name) })
	perform(s, wire.OpFileRemove, operator("remove a file outside the lock"), func(c call, opts control.RemoveFileOptions) error {
		return e.RemoveFile(c, c.sandbox, c.name, opts)
	})
	perform(s, wire.OpFileMove, operator("move a file outside the lock"), func(c call, to []byte) error {
		return e.MoveFile(c, c.sandbox, c.name, string(to))
	})
}

func (s *server) paneRoutes() {
	e := s.Engine
	answer(s, wire.OpPaneOpen, operator("open a pane"), func(c call, opts control.OpenPaneOptions) (control.Pane, error) {
		return e.OpenPane(c, c.sandbox, c.name, opts)
	})
	answer(s, wire.OpPaneRestart, operator("restart a pane"), func(c call, env wire.Words) (control.Pane, error) {
		return e.RestartPane(c, c.sandbox, c.name, env)
	})
	perform(s, wire.OpPaneClose, operator("close a pane"), func(c call, _ none) error { return e.ClosePane(c, c.sandbox, c.name) })
	perform(s, wire.OpPaneSend, operator("type into a pane"), func(c call, opts control.SendOptions) error {
		return e.SendPane(c, c.sandbox, c.name, opts)
	})
	answer(s, wire.OpPaneRead, anyone, func(c call, opts control.ReadPaneOptions) (string, error) {
		return e.ReadPane(c.sandbox, c.name, opts)
	})
	answer(s, wire.OpPaneWait, anyone, func(c call, opts control.WaitPaneOptions) (control.Pane, error) {
		return e.WaitPane(c, c.sandbox, c.name, opts)
	})
	perform(s, wire.OpPaneLabel, operator("rename a pane"), func(c call, label string) error { return e.LabelPane(c.sandbox, c.name, label) })
	perform(s, wire.OpPaneRecord, operator("record a pane"), func(c call, path wire.Words) error {
		return e.RecordPane(c.sandbox, c.name, strings.Join(path, ""))
	})
	answer(s, wire.OpPaneUnrecord, operator("record a pane"), func(c call, _ none) (string, error) { return e.StopRecording(c.sandbox, c.name) })
	s.handle(wire.OpPaneWatch, anyone, s.viewPane)
	s.handle(wire.OpPaneView, operator("type into a pane"), s.viewPane)
}
