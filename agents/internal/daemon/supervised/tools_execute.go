package supervised

import (
	"context"
	"errors"
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// execute runs a tool's command under a keeper, in the turn that the agent holds. It takes the mutex.
func (session *toolSession) execute(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
	stdout, err := launch.NewCapture(cmd.MaxOutput)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer stdout.Input.Close()
	stderr, err := launch.NewCapture(cmd.MaxOutput)
	if err != nil {
		return sandbox.Result{}, err
	}
	defer stderr.Input.Close()

	status, err := session.runScript(ctx, session.s.scriptShell(session.Env), cmd, &keeper.Stdio{Out: stdout.Input, Err: stderr.Input})
	if err != nil {
		return sandbox.Result{}, err
	}
	result := sandbox.Result{ExitCode: status.ExitCode, Stdout: stdout.Finish(), Stderr: stderr.Finish()}
	switch {
	case !status.Done:
		return result, errors.New("the command's keeper was killed")
	case status.Cause == keeper.CauseTimeout:
		return result, fmt.Errorf("%w after %v", sandbox.ErrTimeout, cmd.Timeout)
	case status.Cause != "" && status.Cause != keeper.CauseInterrupted:
		return result, errors.New("the command was ended: " + status.Detail)
	}
	return result, nil
}

// scriptShell returns the shell for a tool's command or a check. It is bash where there is one, since
// models write for that, whatever the user's own shell is. It needs no mutex.
func (s *Sandbox) scriptShell(env []string) string {
	if s.can.Remote {
		return launch.ImageShell
	}
	bash, err := sandbox.HostCommand{Args: []string{"bash"}, Env: env, Dir: "/"}.LookPath()
	if err != nil {
		return "/bin/sh"
	}
	return bash
}

// runScript runs a command to its end, and returns the last status of its keeper. It takes the mutex.
func (session *toolSession) runScript(ctx context.Context, shell string, cmd sandbox.Command, stdio *keeper.Stdio) (keeper.Status, error) {
	s, a := session.s, session.agent
	defer s.lock()()
	script := cmd.Script
	cmd.Args, cmd.Script, cmd.Env = []string{shell, "-c", script}, "", session.Env
	var holder *liveTurn
	p, plan, err := s.Programs.prepare(ctx, launching{
		command: phrase.Excerpt(script),
		check: func() (launch.Request, error) {
			s.await(ctx, func() bool { // The operator may have taken over just now.
				holder = s.Turns.lineOf(a.Name).holder
				return holder != nil && holder.agent == a.Name && holder.decided()
			})
			if ctx.Err() != nil || holder.Ending() {
				return launch.Request{}, workspace.ErrTurnEnded
			}
			request, err := s.Programs.newRequest(ctx, a.Agent, cmd)
			request.Gated, request.Awaited = s.gates.needed(a.Agent, nil), true
			return request, err
		},
		keeper: func(plan *launch.Plan) (launch.Keeper, error) { return s.launcher.Start(plan, stdio) },
	})
	if err != nil {
		return keeper.Status{}, err
	}
	p.turn = holder
	if err := s.Programs.admit(ctx, p, plan.Spec, nil); err != nil {
		return keeper.Status{}, err
	}
	s.journal.Logf(control.EventCommandRun, a.Name, "runs in %s: %s", holder.name(), p.Command)

	stop := context.AfterFunc(ctx, func() { p.end("its call was cancelled") })
	defer stop()
	s.aside(func() { <-p.over })
	return p.status, nil
}
