package stall

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
)

// alertsAfter is alerts.after in these tests.
const alertsAfter = 10 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fakeSandbox has one program with no process. It begins with the operator holding the turn while
// tester waits, which is a stall that needs no process to be seen.
type fakeSandbox struct {
	*Watcher
	t       *testing.T
	closing atomic.Bool
	// looks counts the diagnoses, each of which asks for one view.
	looks atomic.Int32

	mu      sync.Mutex
	holder  Turn
	queue   []*Turn
	program Program
	prompts []Prompt
}

func (s *fakeSandbox) Facts() Facts {
	s.Alerts() // The real sandbox may do this at any time under its own mutex, so the watcher must not hold its mutex here.
	s.mu.Lock()
	defer s.mu.Unlock()
	holder, program := s.holder, s.program
	return Facts{Sandbox: "shop", Holder: &holder, Queue: s.queue, Programs: []*Program{&program}, Prompts: s.prompts}
}

func (s *fakeSandbox) View(context.Context) control.Sandbox {
	s.looks.Add(1)
	return control.Sandbox{Alerts: s.Alerts()}
}

// watching runs a test on a fake clock. settings are more lines for the [alerts] table.
func watching(t *testing.T, settings string, test func(*testing.T, *fakeSandbox)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		store, err := ledger.Open(filepath.Join(dir, "ledger.db"))
		must(t, err)
		t.Cleanup(func() { must(t, store.Close()) })
		must(t, store.SaveSandbox(ledger.Sandbox{Name: "shop"}))
		configFile := filepath.Join(dir, "config.toml")
		must(t, os.WriteFile(configFile, []byte("[alerts]\nafter = '"+alertsAfter.String()+"'\n"+settings), 0o600))

		s := &fakeSandbox{
			t: t, queue: []*Turn{{Agent: "tester"}}, program: Program{Program: ledger.Program{Keeper: "k"}},
			holder: Turn{ID: 70, Kind: turn.Held, Agent: control.Operator, Since: time.Now(), Phase: control.PhaseRun, Acting: []string{"k"}},
		}
		s.Watcher = NewWatcher(WatcherOptions{
			Sandbox: "shop", Journal: journal.New("shop", store, slog.New(slog.DiscardHandler), &journal.Signal{}), Ledger: store,
			ConfigFile: configFile, Closing: s.closing.Load,
			Env: func() []string { return []string{"PATH=" + os.Getenv("PATH"), "OUT=" + filepath.Join(dir, "out")} },
		})
		test(t, s)
	})
}

// start runs the watcher until the test ends or stop is called.
func (s *fakeSandbox) start() (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx, s) })
	s.t.Cleanup(running.Wait)
	return cancel
}

// change alters the sandbox and says so.
func (s *fakeSandbox) change(alter func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alter()
	s.opts.Journal.Touch()
}

// print is output in the holder's pane, which a sandbox does not announce.
func (s *fakeSandbox) print() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.program.Screen = screen{at: time.Now()}
}

func (s *fakeSandbox) events(kind control.EventKind) (messages []string) {
	events, err := s.opts.Ledger.EventsAfter("shop", 0, 100)
	must(s.t, err)
	for _, event := range events {
		if event.Kind == kind {
			messages = append(messages, event.Message)
		}
	}
	return messages
}

func (s *fakeSandbox) stored() ledger.Alerts {
	stored, err := s.opts.Ledger.Alerts("shop")
	must(s.t, err)
	return stored
}

// expect lets time pass, and then checks how many alerts stand and how many have rung so far.
func (s *fakeSandbox) expect(after time.Duration, standing, rung int) {
	s.t.Helper()
	time.Sleep(after)
	synctest.Wait()
	if alerts, events := s.Alerts(), s.events(control.EventAlert); len(alerts) != standing || len(events) != rung {
		s.t.Fatalf("want %d standing and %d rung, got %+v and %q", standing, rung, alerts, events)
	}
}

func TestSilenceRaisesOneAlertAndASignOfLifeClearsIt(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		s.start()
		s.expect(alertsAfter-time.Millisecond, 0, 0)
		if s.looks.Load() != 0 {
			t.Error("the processes were looked at before the silence was long enough")
		}
		s.expect(time.Millisecond, 1, 1)
		s.expect(time.Minute, 1, 1)
		if stored := s.stored(); len(stored.Findings) != 1 || stored.Turn != 70 {
			t.Errorf("stored: %+v", stored)
		}

		s.print()
		s.expect(alertGlance, 0, 1)
		if stored := s.stored(); len(stored.Findings) != 0 {
			t.Errorf("still stored: %+v", stored)
		}
		s.expect(alertsAfter, 1, 2)
	})
}

func TestOutputIsNoSignOfLifeOnceHooksHaveSpoken(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		s.start()
		s.expect(alertsAfter/2, 0, 0)
		s.change(func() { s.program.Signal.Kind, s.program.SignalAt = control.SignalTool, time.Now() })
		s.expect(alertsAfter-time.Second, 0, 0)
		s.print()
		s.expect(time.Second, 1, 1)
	})
}

func TestTheOperatorsTurnIsLeftAloneUntilSomebodyWaits(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		s.queue = nil
		s.start()
		s.expect(time.Hour, 0, 0)
		if s.looks.Load() != 0 {
			t.Error("the processes were looked at")
		}
		s.change(func() { s.queue = []*Turn{{Agent: "tester"}} })
		s.expect(journal.Settle, 1, 1)
	})
}

func TestARequestForPermissionIsAnAlertAtOnce(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		s.holder.Acting, s.program.Agent = nil, "coder"
		s.program.Signal, s.program.SignalAt = control.Signal{Kind: control.SignalPermission, Text: "rm"}, time.Now()
		s.start()
		s.expect(0, 1, 1)
		if stored := s.stored(); stored.Findings[0].Cause != control.CausePermission || stored.Questions["k"].Signal.Text != "rm" {
			t.Errorf("stored: %+v", stored)
		}
		s.change(func() { s.program.Signal.Kind = control.SignalWorking })
		s.expect(journal.Settle, 0, 1)
	})
}

func TestAHeldPromptIsAnAlertOnceItIsOverdue(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		held := func(alertAt time.Time) []Prompt {
			return []Prompt{{ID: 1, Agent: "coder", Reason: "it shows a menu", AlertAt: alertAt}}
		}
		s.queue, s.prompts = nil, held(time.Time{})
		s.start()
		s.expect(time.Hour, 0, 0)
		s.change(func() { s.prompts = held(time.Now().Add(time.Second)) })
		s.expect(time.Second-time.Millisecond, 0, 0)
		if s.looks.Load() != 0 {
			t.Error("the processes were looked at before the prompt was overdue")
		}
		s.expect(time.Millisecond, 1, 1)
		s.expect(time.Minute, 1, 1)
		s.change(func() { s.prompts = nil })
		s.expect(journal.Settle, 0, 1)
	})
}

func TestAPromptBehindARequestForPermissionIsNoSecondAlert(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		s.queue, s.holder.Acting, s.program.Agent, s.program.Pane = nil, nil, "coder", "coder"
		s.program.Signal, s.program.SignalAt = control.Signal{Kind: control.SignalPermission, Text: "rm"}, time.Now()
		s.prompts = []Prompt{{ID: 1, Agent: "coder", Lasting: true, AlertAt: time.Now().Add(time.Second)}}
		s.start()
		s.expect(time.Minute, 1, 1)
		if alert := s.Alerts()[0]; alert.Cause != control.CausePermission {
			t.Errorf("the alert is %+v", alert)
		}
	})
}

func TestAnInheritedAlertDoesNotRingAgain(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		alert := control.Finding{Cause: control.CauseIdleHolder, Agent: control.Operator}
		s.Inherit(ledger.Alerts{Turn: 70, Findings: []control.Finding{alert}}, s.Facts())
		s.start()
		s.expect(redrawTime/2, 1, 0)
		s.print() // The redraw that a new supervisor asks for is no sign of life.
		s.expect(time.Minute, 1, 0)
		s.print()
		s.expect(alertGlance, 0, 0)
	})
}

func TestTheSilenceOfAnEarlierTurnIsNotInherited(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		alert := control.Finding{Cause: control.CauseIdleHolder, Agent: control.Operator}
		s.Inherit(ledger.Alerts{Turn: 69, Findings: []control.Finding{alert}}, s.Facts())
		s.start()
		s.expect(0, 0, 0)
	})
}

func TestNothingIsSaidUntilAdoptedKeepersHaveSpoken(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		s.program.Unheard = true
		s.start()
		s.expect(time.Hour, 0, 0)
		s.change(func() { s.program.Unheard = false })
		s.expect(journal.Settle, 1, 1)
	})
}

func TestAStoppedSandboxHasNoAlertsUntilItStartsAgain(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		stop := s.start()
		s.expect(alertsAfter, 1, 1)
		stop()
		s.Clear()
		s.expect(time.Minute, 0, 1)
		s.start()
		s.expect(0, 1, 2)
	})
}

// lateSandbox stops in the middle of a diagnosis.
type lateSandbox struct {
	*fakeSandbox
	stop func()
}

func (s lateSandbox) View(context.Context) control.Sandbox {
	s.stop()
	s.Clear()
	return control.Sandbox{}
}

func TestADiagnosisThatOutlastsItsSandboxRaisesNothing(t *testing.T) {
	watching(t, "", func(t *testing.T, s *fakeSandbox) {
		ctx, stop := context.WithCancel(t.Context())
		s.Run(ctx, lateSandbox{s, stop})
		s.expect(0, 0, 0)
	})
}

func TestAClosingSupervisorRaisesNothing(t *testing.T) {
	watching(t, "", func(_ *testing.T, s *fakeSandbox) {
		s.closing.Store(true)
		s.start()
		s.expect(time.Minute, 0, 0)
	})
}

func TestTheAlertsCommandGetsTheFindingAsText(t *testing.T) {
	const script = `printf "%s|" "$BATON_SANDBOX" "$BATON_AGENT" "$BATON_CAUSE" "$BATON_SUMMARY" >"$OUT"; cat >>"$OUT"; echo oops; exit 3`
	watching(t, "command = ['sh', '-c', '"+script+"']", func(t *testing.T, s *fakeSandbox) {
		s.holder.Acting, s.program.Agent = nil, "coder"
		s.program.Signal, s.program.SignalAt = control.Signal{Kind: control.SignalPermission, Text: "$(id)\nls"}, time.Now()
		s.start()
		s.expect(0, 1, 1)
		out, err := os.ReadFile(filepath.Join(filepath.Dir(s.opts.ConfigFile), "out"))
		must(t, err)
		want := "shop|coder|waiting_for_permission|coder asked for your permission under 1 s ago: “$(id) ls”. " +
			`Answer it in the terminal that it was started from.|{"cause":"waiting_for_permission",`
		if !strings.HasPrefix(string(out), want) {
			t.Errorf("the command got %s", out)
		}
		if got := s.events(control.EventFailure); len(got) != 1 || got[0] != "alerts.command in config.toml failed: exit status 3 oops" {
			t.Errorf("failures: %q", got)
		}
	})
}
