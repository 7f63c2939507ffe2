package supervised

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/prompt"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// checkCapture is how many bytes of a check's output are captured, from its start and its end.
	checkCapture = 64 << 10
	// The agent and the user are shown the last checkLines lines of that, cut to checkBytes.
	checkLines, checkBytes = 60, 6 << 10
	// callerPatience is how long the caller of a command gets to find a new supervisor, and so to bring the check's environment.
	callerPatience = 2 * time.Second
)

// check runs the agent's check in its draft, under a keeper and in the landing's turn.
func (l *landing) check(ctx context.Context) error {
	d, s := l.d, l.d.s
	if d.Command != "" {
		patient, cancel := context.WithTimeout(ctx, callerPatience)
		defer cancel()
		s.await(patient, func() bool { return l.checkEnv() != nil })
	}
	line, env := d.agent.Check, l.checkEnv()
	if env == nil {
		return wire.Refused.Withf("its check needs your environment, which no supervisor stores: run `baton land %s %s`", s.Name, d.Agent)
	}
	output, err := launch.NewCapture(checkCapture)
	if err != nil {
		return err
	}
	defer output.Input.Close()
	l.checking = true
	defer func() { l.checking = false }()

	command := sandbox.Command{Args: []string{s.scriptShell(env), "-c", line}, Env: env, Timeout: d.agent.CheckTimeout}
	p, plan, err := s.Programs.prepare(ctx, launching{
		command: phrase.Excerpt(line),
		check: func() (launch.Request, error) {
			if l.turn.Ending() {
				return launch.Request{}, workspace.ErrTurnEnded
			}
			return s.Programs.newRequest(ctx, d.agent.Agent, command)
		},
		keeper: func(plan *launch.Plan) (launch.Keeper, error) {
			return s.launcher.Start(plan, &keeper.Stdio{Out: output.Input, Err: output.Input})
		},
	})
	if err != nil {
		return err
	}
	p.turn = l.turn
	if err := s.Programs.admit(ctx, p, plan.Spec, nil); err != nil {
		return err
	}
	s.aside(func() { <-p.over })
	if !p.empty() { // What it left running would hold its ports against the next check.
		p.end("the check has ended")
	}

	failure := &workspace.CheckError{Line: line}
	switch status := p.status; {
	case l.turn.Ending():
		return workspace.ErrTurnEnded
	case status.Cause == keeper.CauseTimeout:
		failure.Result = fmt.Sprintf("was ended after %v", d.agent.CheckTimeout)
	case !status.Done || (status.Cause != "" && status.Cause != keeper.CauseInterrupted):
		return fmt.Errorf("its check did not run to its end: %s", cmp.Or(status.Detail, "its keeper was killed"))
	case status.ExitCode != 0:
		failure.Result = fmt.Sprintf("exited %d", status.ExitCode)
	default:
		return nil
	}
	s.aside(func() {
		text := prompt.FromOutput(output.Finish())
		failure.Output = endOfOutput(prompt.MaskSecrets(text, env, s.Root))
	})
	return failure
}

// checkEnv returns the environment for the check: the operator's if they asked for the landing, and otherwise that of
// the agent's latest program. It is nil if that ran under an earlier supervisor, and is gone.
func (l *landing) checkEnv() []string {
	if l.asked != nil && len(l.asked.Env) > 0 {
		return l.asked.Env
	}
	return l.d.env
}

// noteProgram notes the draft that a program is about to run in, if any.
func (ds *Drafts) noteProgram(p *program, request launch.Request) {
	for _, d := range ds.all() {
		if request.Draft == nil || d.handle != request.Draft {
			continue
		}
		p.Draft = d.Agent
		if p.Agent == d.Agent { // The environment of a visit is the operator's, and not for the check.
			d.env = append([]string{}, request.Env...)
		}
	}
}

// inheritEnv takes the environment for checks from the caller of a command that an earlier supervisor accepted.
func (d *draft) inheritEnv(env []string) {
	if d.env == nil {
		d.env = append([]string{}, env...)
		d.s.journal.Touch()
	}
}

// recallEnv takes the environment for checks from a program that an earlier supervisor started.
func (p *program) recallEnv() {
	if d := p.s.Drafts.of(p.Agent); d != nil && d.env == nil && p.status.PID != 0 && !p.status.Done {
		d.env = proc.Environ(p.status.PID)
	}
}

func endOfOutput(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	end := strings.Join(lines[max(len(lines)-checkLines, 0):], "\n")
	return strings.ToValidUTF8(end[max(len(end)-checkBytes, 0):], "")
}
