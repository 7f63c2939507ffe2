package stall

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/config"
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
	// silentTurns are the ids of the turns that had been silent for too long under the last supervisor.
	// Each still is, until it gives a sign of life after redrawnBy.
	silentTurns []int64
	redrawnBy   time.Time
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
	turns := facts.work()
	if facts.Holder != nil && facts.Holder.ID == standing.Turn {
		turns = append(turns, facts.Holder)
	}
	for _, t := range turns {
		if slices.ContainsFunc(w.alerts, func(f control.Finding) bool { return f.Agent == t.Agent && needsSilence(f) }) {
			w.silentTurns, w.redrawnBy = append(w.silentTurns, t.ID), time.Now().Add(redrawTime)
		}
	}
	w.opts.Journal.Touch()
}

// needsSilence reports whether a finding is an alert only once its agent has been silent for too long.
func needsSilence(f control.Finding) bool {
	return !slices.Contains([]control.Cause{
		control.CausePermission, control.CauseOpenWriter, control.CausePromptUnconfirmed, control.CausePromptHeld,
		control.CauseConflict, control.CauseCheckFailed, control.CauseReview, control.CauseUnlanded,
	}, f.Cause)
}

// Run diagnoses a holder or a drafting agent that has been silent for too long, and whoever plainly waits for the operator,
// until ctx ends. Otherwise it looks at no process. A cancelled Run may still be returning when the next begins.
func (w *Watcher) Run(ctx context.Context, subject Subject) {
	var (
		settings = config.DefaultAlerts()
		last     symptoms
		looked   time.Time
		// wereSilent is who had been silent for too long, as of last.
		wereSilent []string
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
		// The settings are read anew only when there is something new to time.
		sameTurns := maps.EqualFunc(now.turns, last.turns, func(_, _ silence) bool { return true })
		if !sameTurns || now.certain != last.certain {
			if loaded, err := config.Load(w.opts.ConfigFile); err == nil { // Every command reports a broken one.
				settings = loaded.Alerts
			}
		}

		silent, nextSilent := now.silent(settings.After)
		// The signs of life of one agent are no reason to look at the processes of another.
		same := now.certain == last.certain && now.waiting == last.waiting && slices.Equal(silent, wereSilent)
		interval := settings.After
		if len(w.Alerts()) > 0 {
			interval = min(interval, alertRecheck)
		}
		switch {
		case len(silent) == 0 && now.certain == "":
			w.setAlerts(ctx, subject, nil, nil)
		case !same || time.Since(looked) >= interval:
			w.setAlerts(ctx, subject, now.alertsAmong(Why(ctx, subject).Findings, silent), settings.Command)
			looked = time.Now()
		}
		last, wereSilent = now, silent

		var due <-chan time.Time
		switch next := sooner(nextSilent, now.nextOverdue); {
		case len(w.Alerts()) > 0:
			due = time.After(alertGlance)
		case len(silent) > 0:
			due = time.After(min(time.Until(looked.Add(settings.After)), sooner(next, settings.After)))
		case next > 0:
			due = time.After(next)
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
