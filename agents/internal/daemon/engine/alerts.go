package engine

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
	"syscall"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

const (
	// While an alert stands, a sign of life is looked for often, since that is cheap,
	// and the processes are looked at again now and then.
	alertGlance  = 250 * time.Millisecond
	alertRecheck = 3 * time.Second
	notifyLimit  = 30 * time.Second
	// redrawTime is how long after a change of supervisors output is taken for the redraw that this asks for.
	redrawTime = 2 * time.Second
)

// symptoms is what can be told of a stall without looking at any process.
type symptoms struct {
	holder *lease
	// quietSince is the holder's last sign of life.
	quietSince time.Time
	// plain names the stalls that need no waiting to be sure of.
	plain   string
	waiting int
}

func (b *box) symptoms() (s symptoms) {
	state := b.lockState()
	for _, p := range b.programs {
		if !p.Over && p.hooks.last.Kind == control.SignalPermission {
			s.plain += fmt.Sprint(p.Keeper, p.hooks.lastAt)
		}
		if slices.ContainsFunc(p.openWriters(), func(w control.OpenWriter) bool { return w.Agent }) {
			s.plain += p.Keeper
		}
	}
	// The operator needs no telling of a turn of their own, until somebody waits for it.
	l := state.holder
	if s.waiting = len(state.queue); l == nil || (l.Agent == control.Operator && s.waiting == 0) {
		return s
	}
	s.holder, s.quietSince = l, l.turn.Info().StartedAt
	for _, p := range b.programsOf(l) {
		// An agent with hooks may draw a spinner for as long as its command is stuck.
		alive := p.hooks.lastAt
		if alive.IsZero() && p.shown() {
			alive = p.tab.screen.LastOutput()
		} else if alive.IsZero() && p.typedIn != nil && p.typedIn.Base == "" {
			alive = p.typedIn.screen.LastOutput()
		}
		if alive.After(s.quietSince) {
			s.quietSince = alive
		}
	}
	if l == b.inherited.holder && s.quietSince.Before(b.inherited.redrawnBy) {
		s.quietSince = time.Time{}
	}
	return s
}

// watchForStalls diagnoses a holder that has been silent for too long, and whoever
// plainly waits for the operator. Otherwise it looks at no process.
func (e *Engine) watchForStalls(ctx context.Context, b *box) {
	var (
		settings = config.DefaultAlerts()
		last     symptoms
		looked   time.Time
	)
	for {
		e.mu.Lock()
		// Until a keeper has spoken, nothing can be said of its program.
		e.awaitLocked(b, ctx.Done(), func() bool {
			return !slices.ContainsFunc(b.programs, func(p *program) bool { return p.adopted && !p.heardFrom })
		})
		now, alerted, changed := b.symptoms(), len(b.alerts) > 0, b.changed.next()
		e.mu.Unlock()
		if now.holder != last.holder || now.plain != last.plain {
			if loaded, err := config.Load(e.opts.Paths.ConfigFile); err == nil { // Every command reports a broken one.
				settings = loaded.Alerts
			}
		}

		silent := now.holder != nil && time.Since(now.quietSince) >= settings.After
		interval := settings.After
		if alerted {
			interval = min(interval, alertRecheck)
		}
		switch {
		case !silent && now.plain == "":
			e.setAlerts(ctx, b, nil, settings)
			alerted = false
		case now != last || time.Since(looked) >= interval:
			alerts := slices.DeleteFunc(e.diagnose(ctx, b).Findings, func(f control.Finding) bool {
				return !f.Stalled || (!needsNoWaiting(f) && (!silent || f.Agent != now.holder.Agent))
			})
			e.setAlerts(ctx, b, alerts, settings)
			alerted, looked = len(alerts) > 0, time.Now()
		}
		last = now

		var due <-chan time.Time
		switch {
		case alerted:
			due = time.After(alertGlance)
		case silent:
			due = time.After(time.Until(looked.Add(settings.After)))
		case now.holder != nil:
			due = time.After(time.Until(now.quietSince.Add(settings.After)))
		}
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-changed:
			time.Sleep(settle)
		}
	}
}

func sameStall(a, b control.Finding) bool {
	return a.Cause == b.Cause && a.Agent == b.Agent && a.PID == b.PID
}

func (e *Engine) setAlerts(ctx context.Context, b *box, alerts []control.Finding, settings config.Alerts) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if ctx.Err() != nil || e.closing || len(alerts)+len(b.alerts) == 0 {
		return
	}
	for _, alert := range alerts {
		if slices.ContainsFunc(b.alerts, func(known control.Finding) bool { return sameStall(known, alert) }) {
			continue
		}
		e.logLocked(b, control.EventAlert, alert.Agent, alert.Summary)
		if env := b.lastEnv; len(settings.Command) > 0 {
			go e.notify(b, settings.Command, env, alert)
		}
	}
	changed := !slices.EqualFunc(b.alerts, alerts, sameStall)
	b.alerts = alerts
	if changed {
		e.report(b, e.ledger.SetAlerts(b.Name, b.standingAlerts()))
	}
	e.touchLocked(b)
}

// standingAlerts returns the alerts with what the next supervisor needs to find them again.
func (b *box) standingAlerts() ledger.Alerts {
	standing := ledger.Alerts{Findings: b.alerts, Questions: map[string]ledger.Question{}}
	if holder := b.lockState().holder; holder != nil {
		standing.Turn = holder.ID
	}
	for _, p := range b.programs {
		if len(b.alerts) > 0 && p.hooks.last.Kind == control.SignalPermission {
			standing.Questions[p.Keeper] = ledger.Question{Signal: p.hooks.last, AskedAt: p.hooks.lastAt}
		}
	}
	return standing
}

// inheritedSilence is a holder that had been silent for too long under the last supervisor. It
// still is, until it gives a sign of life after redrawnBy.
type inheritedSilence struct {
	holder    *lease
	redrawnBy time.Time
}

// inheritAlertsLocked lets the last supervisor's alerts stand, so that they do not ring again.
func (e *Engine) inheritAlertsLocked(b *box, standing ledger.Alerts) {
	if b.live == nil {
		return
	}
	b.alerts = standing.Findings
	for _, p := range b.programs {
		if question, asks := standing.Questions[p.Keeper]; asks {
			p.hooks.heard, p.hooks.last, p.hooks.lastAt = true, question.Signal, question.AskedAt
		}
	}
	holder := b.lockState().holder
	if holder != nil && holder.ID == standing.Turn && slices.ContainsFunc(b.alerts, func(f control.Finding) bool {
		return f.Agent == holder.Agent && !needsNoWaiting(f)
	}) {
		b.inherited = inheritedSilence{holder, time.Now().Add(redrawTime)}
	}
}

// needsNoWaiting reports whether a finding is an alert however short the silence has been.
func needsNoWaiting(f control.Finding) bool {
	return f.Cause == control.CausePermission || f.Cause == control.CauseOpenWriter
}

// notify hands the finding over as variables and as JSON, and never as a shell word.
func (e *Engine) notify(b *box, command, env []string, alert control.Finding) {
	ctx, cancel := context.WithTimeout(context.Background(), notifyLimit)
	defer cancel()
	if home, err := user.Current(); env == nil && err == nil {
		env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + home.HomeDir}
	}
	summary := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, alert.Summary)
	env = append(slices.Clip(env), envSandbox+"="+b.Name, envAgent+"="+alert.Agent, "BATON_CAUSE="+string(alert.Cause), "BATON_SUMMARY="+summary)
	finding, _ := json.Marshal(alert)

	var output []byte
	path, err := sandbox.HostCommand{Args: command, Env: env, Dir: "/"}.LookPath()
	if err == nil {
		cmd := exec.CommandContext(ctx, path, command[1:]...)
		cmd.Env, cmd.Stdin, cmd.WaitDelay, cmd.SysProcAttr = env, bytes.NewReader(finding), time.Second, &syscall.SysProcAttr{Setsid: true}
		output, err = cmd.CombinedOutput()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if !e.closing {
			e.logLocked(b, control.EventFailure, "", excerpt(fmt.Sprintf("alerts.command in config.toml failed: %v %s", err, output)))
		}
	}
}
