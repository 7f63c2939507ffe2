package supervised

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/wire"
)

// greetingPatience is how long a view waits for a keeper, which may be stopped.
const greetingPatience = time.Second

// A Pane is a named screen of a sandbox, and the latest program on it.
type Pane struct {
	s *Sandbox
	// screen has a mutex of its own.
	screen *pane.Pane
	stored ledger.Pane
	// env is what its programs have had, to mask in a report. It is never stored.
	env []string
	// program is nil if it ended under an earlier supervisor.
	program *program
	// moving means that its program has been ended, and is about to start again on the other side of a draft.
	moving bool
}

func (pn *Pane) running() bool { return pn.stored.State == control.PaneRunning }

// checkOpen refuses a pane that has been closed or removed since it was found.
func (pn *Pane) checkOpen() error {
	if pn.s.Panes.byName(pn.stored.Name) != pn || pn.s.journal.Removed() {
		return wire.NotFound.Withf("pane %s was closed meanwhile", pn.stored.Name)
	}
	return nil
}

// connect shows the terminal of the pane's program.
func (pn *Pane) connect(terminal *os.File) {
	s, p := pn.s, pn.program
	c := pane.Connection{Master: terminal, Remember: p.link.Remember, Adopted: p.adopted, Note: p.status.Note, OnEnter: p.hooks.onEnter()}
	if pn.stored.Base != "" && pn.stored.Task == "" {
		c.OnTitle = s.locked(p.hooks.watchIdle)
	}
	if err := pn.screen.Connect(c); err != nil {
		s.journal.Logf(control.EventFailure, p.Agent, "pane %s cannot be shown until `baton server restart`: %v", p.Pane, err)
	}
}

// exited shows, stores and logs the exit of the pane's program.
func (pn *Pane) exited(reason string) {
	p, status := pn.program, pn.program.status
	pn.stored.ExitCode, pn.stored.Stopped = &status.ExitCode, p.stopped && status.Cause == keeper.CauseOrdered
	if status.Cause == "" && status.Detail == "" {
		reason = fmt.Sprintf("exit %d", status.ExitCode)
	} else if status.PID == 0 && status.Cause != keeper.CauseNoStart {
		pn.stored.ExitCode = nil // It never had its turn.
	}
	p.hooks.setNotice("")
	pn.ended(control.PaneExited, reason)
	if !pn.stored.AsTurn { // The end of the turn says it.
		pn.s.journal.Logf(control.EventPaneExited, pn.stored.Agent, "pane %s ended: %s", pn.stored.Name, reason)
	}
}

// lost is exited for a program whose keeper has gone without reporting an exit.
func (pn *Pane) lost(reason string) {
	pn.ended(control.PaneLost, "lost: "+reason)
	pn.s.journal.Logf(control.EventPaneLost, pn.stored.Agent, "pane %s was lost: %s", pn.stored.Name, reason)
}

func (pn *Pane) ended(state control.PaneState, note string) {
	pn.stored.State = state
	pn.screen.Drain()
	pn.screen.Note("[" + note + "]")
	pn.s.journal.Report(pn.s.shared.ledger.EndPane(pn.s.Name, pn.stored))
}

// endPrograms ends every process that the pane has had, and waits for them and their turns.
func (pn *Pane) endPrograms(ctx context.Context, reason string) error {
	var endings []<-chan struct{}
	for _, p := range pn.s.Programs.all {
		if p.pane != pn {
			continue
		}
		p.end(reason)
		endings = append(endings, p.gone)
		if t := p.ownTurn(); t != nil {
			endings = append(endings, t.ticket.Done())
		}
	}
	return pn.s.awaitEnded(context.WithoutCancel(ctx), endings)
}

// awaitTerminal waits until the pane can take input. One that was just adopted or queued has no terminal for a moment.
func (pn *Pane) awaitTerminal(ctx context.Context) {
	pn.s.await(ctx, func() bool { return !pn.running() || pn.program.heardFrom })
}

// View adds a viewer. One that is only watching cannot type.
func (pn *Pane) View(ctx context.Context, watching bool) *pane.Viewer {
	defer pn.s.lock()()
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	pn.awaitTerminal(ctx)
	return pn.screen.View(watching)
}

// Read returns the pane's text.
func (pn *Pane) Read(opts control.ReadPaneOptions) string {
	text := pn.screen.Text(opts)
	if !opts.Masked {
		return text
	}
	unlock := pn.s.lock()
	env := pn.env
	unlock()
	return environ.Mask(text, env)
}

// Send types into the pane.
func (pn *Pane) Send(ctx context.Context, opts control.SendOptions) error {
	defer pn.s.lock()()
	pn.awaitTerminal(ctx)
	if !pn.running() {
		return wire.Refused.Withf("the program of pane %s has ended: run it again with `baton pane restart %s %[1]s`", pn.stored.Name, pn.s.Name)
	}
	send := pn.screen.Send
	if pn.stored.Base.IsCLI() {
		send = pn.screen.SendPrompt
	}
	if err := pn.s.unlocked(func() error { return send(ctx, opts) }); err != nil {
		return fmt.Errorf("pane %s: %w", pn.stored.Name, err)
	}
	return nil
}

// Wait waits for text, or with none for the program's exit and the end of its turn.
func (pn *Pane) Wait(ctx context.Context, opts control.WaitPaneOptions) (control.Pane, error) {
	s := pn.s
	defer s.lock()()
	name, p := pn.stored.Name, pn.program
	if opts.Timeout > 0 {
		late := wire.Timeout.Withf("pane %s was still running after %v", name, opts.Timeout)
		if opts.Text != "" {
			late = wire.Timeout.Withf("pane %s did not show %q within %v", name, opts.Text, opts.Timeout)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, opts.Timeout, late)
		defer cancel()
	}
	if opts.Text == "" {
		ended := func() bool {
			if p != nil && p.moved {
				p = pn.program
			}
			return p == nil || (!pn.moving && p.settled() && p.hasVerdict())
		}
		if !s.await(ctx, ended) {
			return control.Pane{}, context.Cause(ctx)
		}
		return pn.describe(), nil
	}

	over := make(chan struct{})
	close(over)
	if p != nil {
		over = p.over
	}
	var found bool
	var err error
	s.aside(func() { found, err = pn.screen.WaitText(ctx, opts.Text, over) })
	switch {
	case err != nil:
		return control.Pane{}, context.Cause(ctx)
	case !found:
		return control.Pane{}, fmt.Errorf("the program of pane %s ended without showing %q: see `baton pane read %s %[1]s`",
			name, opts.Text, s.Name)
	}
	return pn.describe(), nil
}

// Label sets what the pane's tab says.
func (pn *Pane) Label(label string) error {
	defer pn.s.lock()()
	label = strings.TrimSpace(label)
	if utf8.RuneCountInString(label) > phrase.MaxName || strings.ContainsFunc(label, unicode.IsControl) {
		return wire.Invalid.Withf("a label is one line of up to %d characters", phrase.MaxName)
	}
	if err := pn.checkOpen(); err != nil { // Storing it would bring it back.
		return err
	}
	labelled := pn.stored
	labelled.Label = label
	if err := pn.s.shared.ledger.SavePane(pn.s.Name, labelled); err != nil {
		return err
	}
	pn.stored = labelled
	pn.s.journal.Touch()
	return nil
}

// Record begins a recording.
func (pn *Pane) Record(path string) error {
	defer pn.s.lock()()
	if !filepath.IsAbs(path) {
		return wire.Invalid.Withf("%q is not an absolute path", path)
	}
	if err := pn.s.unlocked(func() error { return pn.screen.Record(path) }); err != nil {
		return fmt.Errorf("pane %s: %w", pn.stored.Name, err)
	}
	if err := pn.checkOpen(); err != nil { // Nobody could stop the recording.
		pn.screen.Close()
		return err
	}
	pn.s.journal.Logf(control.EventPaneRecorded, "", "records pane %s to %s", pn.stored.Name, path)
	return nil
}

// StopRecording completes the recording, and returns its file.
func (pn *Pane) StopRecording() (string, error) {
	path, err := pn.screen.StopRecording()
	defer pn.s.lock()()
	if path == "" {
		return "", wire.Refused.Withf("pane %s is not being recorded: begin with `baton pane record %s %[1]s FILE`", pn.stored.Name, pn.s.Name)
	}
	pn.s.journal.Logf(control.EventPaneRecorded, "", "stopped recording pane %s", pn.stored.Name)
	return path, err
}
