package stall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"os/user"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

const (
	// While an alert stands, a sign of life is looked for often, since that is cheap,
	// and the processes are looked at again now and then.
	alertGlance  = 250 * time.Millisecond
	alertRecheck = 3 * time.Second
	notifyLimit  = 30 * time.Second
	// redrawTime is how long after a change of supervisors output is taken for the redraw that the new one asks for.
	redrawTime = 2 * time.Second
)

// WatcherOptions is what a [Watcher] needs.
type WatcherOptions struct {
	Sandbox    string
	Journal    *journal.Journal
	Ledger     *ledger.Ledger
	ConfigFile string
	// Env returns the environment for alerts.command, or nil. Closing reports whether the supervisor is going away.
	Env     func() []string
	Closing func() bool
}

// A Watcher raises and clears one sandbox's alerts. Under its mutex it calls only the journal and
// the ledger, so all its methods but Run may be called with the sandbox's mutex held.
type Watcher struct {
	opts WatcherOptions

	mu     sync.Mutex
	alerts []control.Finding
	// silentTurn is the id of a turn that had been silent for too long under the last supervisor.
	// It still is, until it gives a sign of life after redrawnBy.
	silentTurn int64
	redrawnBy  time.Time
}

// NewWatcher returns a watcher with no alerts.
func NewWatcher(opts WatcherOptions) *Watcher { return &Watcher{opts: opts} }

// Alerts returns a copy of the alerts that stand. It is never nil.
func (w *Watcher) Alerts() []control.Finding {
	w.mu.Lock()
	defer w.mu.Unlock()
	return append([]control.Finding{}, w.alerts...)
}

// Clear drops the alerts of a sandbox that has stopped. The caller has cancelled Run's context.
func (w *Watcher) Clear() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alerts = nil
}

// Inherit lets the last supervisor's alerts stand in a running sandbox, so that they do not ring again.
func (w *Watcher) Inherit(standing ledger.Alerts, facts Facts) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.alerts = standing.Findings
	forSilence := func(f control.Finding) bool { return f.Agent == facts.Holder.Agent && !alertsAtOnce(f) }
	if facts.Holder != nil && facts.Holder.ID == standing.Turn && slices.ContainsFunc(w.alerts, forSilence) {
		w.silentTurn, w.redrawnBy = standing.Turn, time.Now().Add(redrawTime)
	}
	w.opts.Journal.Touch()
}

// alertsAtOnce reports whether a finding is an alert however short the silence has been.
func alertsAtOnce(f control.Finding) bool {
	return f.Cause == control.CausePermission || f.Cause == control.CauseOpenWriter || f.Cause == control.CausePromptUnconfirmed
}

// symptoms is what can be told of a stall without looking at any process.
type symptoms struct {
	// holder is the agent whose silence counts, if any. quietSince is its last sign of life in the turn with that id.
	holder     string
	turn       int64
	quietSince time.Time
	// certain is a fingerprint of the stalls that are alerts at once. It is empty if there are none.
	certain string
	waiting int
}

func (w *Watcher) symptoms(facts Facts) symptoms {
	s, t := symptoms{waiting: len(facts.Queue)}, facts.Holder
	for _, p := range facts.Programs {
		if !p.Over && p.Signal.Kind == control.SignalPermission {
			s.certain += fmt.Sprint(p.Keeper, p.SignalAt)
		}
		if slices.ContainsFunc(p.Writers, isAgentsOwn) {
			s.certain += p.Keeper
		}
	}
	for _, held := range facts.Prompts {
		if held.Unconfirmed {
			s.certain += fmt.Sprint(held.ID)
		}
	}
	// The operator needs no telling of a turn of their own, until somebody waits for it.
	if t == nil || (t.Agent == control.Operator && s.waiting == 0) {
		return s
	}
	s.holder, s.turn, s.quietSince = t.Agent, t.ID, t.Since
	for _, p := range facts.Programs {
		// The screen counts only without hooks: an agent may draw a spinner for as long as its command is stuck.
		alive := p.SignalAt
		if alive.IsZero() && p.Screen != nil {
			alive = p.Screen.LastOutput()
		}
		if alive.After(s.quietSince) && slices.Contains(t.Acting, p.Keeper) {
			s.quietSince = alive
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if t.ID == w.silentTurn && s.quietSince.Before(w.redrawnBy) {
		s.quietSince = time.Time{}
	}
	return s
}

// Run diagnoses a holder that has been silent for too long, and whoever plainly waits for the operator,
// until ctx ends. Otherwise it looks at no process. A cancelled Run may still be returning when the next begins.
func (w *Watcher) Run(ctx context.Context, subject Subject) {
	var (
		settings = config.DefaultAlerts()
		last     symptoms
		looked   time.Time
	)
	for ctx.Err() == nil {
		changed := w.opts.Journal.Changed()
		facts := subject.Facts()
		// Until a keeper has spoken, nothing can be said of its program.
		if slices.ContainsFunc(facts.Programs, func(p *Program) bool { return p.Unheard }) {
			_ = journal.Await(ctx, changed)
			continue
		}
		now := w.symptoms(facts)
		if now.turn != last.turn || now.certain != last.certain {
			if loaded, err := config.Load(w.opts.ConfigFile); err == nil { // Every command reports a broken one.
				settings = loaded.Alerts
			}
		}

		silent := now.holder != "" && time.Since(now.quietSince) >= settings.After
		interval := settings.After
		if len(w.Alerts()) > 0 {
			interval = min(interval, alertRecheck)
		}
		switch {
		case !silent && now.certain == "":
			w.setAlerts(ctx, subject, nil, nil)
		case now != last || time.Since(looked) >= interval:
			alerts := slices.DeleteFunc(Why(ctx, subject).Findings, func(f control.Finding) bool {
				due := alertsAtOnce(f) || (silent && f.Agent == now.holder && f.Cause != control.CausePromptHeld)
				return !f.Stalled || !due
			})
			w.setAlerts(ctx, subject, alerts, settings.Command)
			looked = time.Now()
		}
		last = now

		var due <-chan time.Time
		switch {
		case len(w.Alerts()) > 0:
			due = time.After(alertGlance)
		case silent:
			due = time.After(time.Until(looked.Add(settings.After)))
		case now.holder != "":
			due = time.After(time.Until(now.quietSince.Add(settings.After)))
		}
		select {
		case <-ctx.Done():
		case <-due:
		case <-changed:
			time.Sleep(journal.Settle)
		}
	}
}

func sameStall(a, b control.Finding) bool {
	return a.Cause == b.Cause && a.Agent == b.Agent && a.PID == b.PID && a.Question == b.Question
}

// setAlerts replaces the alerts. For each new one it logs an event, and runs command if there is one.
func (w *Watcher) setAlerts(ctx context.Context, subject Subject, alerts []control.Finding, command []string) {
	if len(alerts)+len(w.Alerts()) == 0 || w.opts.Closing() {
		return
	}
	standing := toStore(alerts, subject.Facts())
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() != nil { // Clear may have been called already.
		return
	}
	for _, alert := range alerts {
		if slices.ContainsFunc(w.alerts, func(known control.Finding) bool { return sameStall(known, alert) }) {
			continue
		}
		w.opts.Journal.Logf(control.EventAlert, alert.Agent, "%s", alert.Summary)
		if len(command) > 0 {
			go w.notify(command, alert)
		}
	}
	if !slices.EqualFunc(w.alerts, alerts, sameStall) {
		w.opts.Journal.Report(w.opts.Ledger.SetAlerts(w.opts.Sandbox, standing))
	}
	w.alerts = alerts
	w.opts.Journal.Touch()
}

// toStore returns the alerts with what the next supervisor needs to find them again.
func toStore(alerts []control.Finding, facts Facts) ledger.Alerts {
	standing := ledger.Alerts{Findings: alerts, Questions: map[string]ledger.Question{}}
	if facts.Holder != nil {
		standing.Turn = facts.Holder.ID
	}
	for _, p := range facts.Programs {
		if len(alerts) > 0 && p.Signal.Kind == control.SignalPermission {
			standing.Questions[p.Keeper] = ledger.Question{Signal: p.Signal, AskedAt: p.SignalAt}
		}
	}
	return standing
}

// notify runs alerts.command. It hands the finding over as variables and as JSON, and never as a shell word.
func (w *Watcher) notify(command []string, alert control.Finding) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	env := w.opts.Env()
	if home, err := user.Current(); env == nil && err == nil {
		env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home.HomeDir}
	}
	summary := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, alert.Summary)
	env = append(slices.Clip(env),
		launch.EnvSandbox+"="+w.opts.Sandbox, launch.EnvAgent+"="+alert.Agent, "BATON_CAUSE="+string(alert.Cause), "BATON_SUMMARY="+summary)
	finding, _ := json.Marshal(alert)

	var output []byte
	path, err := sandbox.HostCommand{Args: command, Env: env, Dir: "/"}.LookPath()
	if err == nil {
		cmd := exec.CommandContext(ctx, path, command[1:]...)
		cmd.Env, cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = env, bytes.NewReader(finding), time.Second, &syscall.SysProcAttr{Setsid: true}
		output, err = cmd.CombinedOutput()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) && !w.opts.Closing() {
		message := fmt.Sprintf("alerts.command in config.toml failed: %v %s", err, output)
		w.opts.Journal.Add(control.Event{Kind: control.EventFailure, Message: phrase.Excerpt(message)})
	}
}
