package stall

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/proc"
)

// startSleeper runs sleep under a shell that stands for its keeper, and returns once [Processes] lists it.
func startSleeper(t *testing.T) (Facts, control.Process) {
	t.Helper()
	keeper := exec.Command("sh", "-c", "sleep 999; :")
	keeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, keeper.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-keeper.Process.Pid, syscall.SIGKILL)
		_ = keeper.Wait()
	})
	program := &Program{Program: ledger.Program{Keeper: "k", KeeperPID: keeper.Process.Pid, Agent: "coder"}}
	facts := Facts{Sandbox: "shop", Programs: []*Program{program}}

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var sleeper control.Process
	err := Processes(ctx, func() (Facts, error) { return facts, nil }, func(list []control.Process) error {
		if len(list) == 1 && list[0].Args == "sleep 999" {
			sleeper = list[0]
			cancel()
		}
		return nil
	})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("sleep was never listed: %v", err)
	}
	program.PID = sleeper.PID
	return facts, sleeper
}

func TestSignalEndsOnlyTheProcessThatWasMeant(t *testing.T) {
	facts, sleeper := startSleeper(t)
	_, stranger := startSleeper(t)
	var noted []string
	note := func(keeper string) { noted = append(noted, keeper) }

	facts.Programs[0].Paused = true
	for name, c := range map[string]struct {
		fix  control.Fix
		want string
	}{
		"another sandbox's":  {control.Fix{Kind: control.FixEnd, PID: stranger.PID}, "shop has no process"},
		"a keeper":           {control.Fix{Kind: control.FixEnd, PID: facts.Programs[0].KeeperPID}, "shop has no process"},
		"a reused pid":       {control.Fix{Kind: control.FixEnd, PID: sleeper.PID, Started: sleeper.Started + 1}, "shop has no process"},
		"one that is paused": {control.Fix{Kind: control.FixContinue, PID: sleeper.PID}, "is paused while you have its turn"},
	} {
		if _, err := Signal(facts, c.fix, note); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
	if len(noted) > 0 || !proc.Alive(sleeper.PID) || !proc.Alive(stranger.PID) {
		t.Fatalf("a refused fix had an effect; noted: %q", noted)
	}

	did, err := Signal(facts, control.Fix{Kind: control.FixEnd, PID: sleeper.PID, Started: sleeper.Started}, note)
	must(t, err)
	if !strings.HasPrefix(did, "ended process") || proc.Alive(sleeper.PID) || !slices.Equal(noted, []string{"k"}) {
		t.Errorf("did %q, noted %q, alive: %v", did, noted, proc.Alive(sleeper.PID))
	}
}

// A resumingSandbox has its program paused only in the first facts that it gives.
type resumingSandbox struct {
	program Program
}

func (s *resumingSandbox) Facts() Facts {
	program := s.program
	s.program.Paused = false
	return Facts{Programs: []*Program{&program}}
}

func (*resumingSandbox) View(context.Context) control.Sandbox { return control.Sandbox{} }

func TestWhyDoesNotBlameAProcessThatBatonHadPaused(t *testing.T) {
	facts, sleeper := startSleeper(t)
	must(t, syscall.Kill(sleeper.PID, syscall.SIGSTOP))
	s := &resumingSandbox{*facts.Programs[0]}
	var got []control.Finding
	for deadline := time.Now().Add(time.Minute); len(got) == 0 && time.Now().Before(deadline); {
		got = Why(t.Context(), s).Findings
	}
	if len(got) != 1 || got[0].Cause != control.CauseStopped || got[0].PID != sleeper.PID {
		t.Fatalf("stopped by somebody else: %+v", got)
	}
	s.program.Paused = true
	if got := Why(t.Context(), s).Findings; len(got) != 0 {
		t.Errorf("paused by baton: %+v", got)
	}
}
