package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/mask"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/wire"
)

func (e *Engine) findPane(sandbox, name string) (*tab, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	_, t, err := e.findPaneLocked(sandbox, name)
	return t, err
}

// greetingPatience is how long a view waits for a keeper, which may be stopped.
const greetingPatience = time.Second

// ViewPane adds a viewer to a pane.
func (e *Engine) ViewPane(ctx context.Context, sandbox, name string, watching bool) (*pane.Viewer, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	e.awaitTerminalLocked(ctx, b, t)
	return t.screen.View(watching), nil
}

// awaitTerminalLocked is for input: a pane that was just adopted or queued has no
// terminal for a moment.
func (e *Engine) awaitTerminalLocked(ctx context.Context, b *box, t *tab) {
	e.awaitLocked(b, ctx.Done(), func() bool { return t.State != control.PaneRunning || t.program.heardFrom })
}

// ReadPane returns a pane's text.
func (e *Engine) ReadPane(sandbox, name string, opts control.ReadPaneOptions) (string, error) {
	t, err := e.findPane(sandbox, name)
	if err != nil {
		return "", err
	}
	text := t.screen.Text(opts)
	if opts.Masked {
		e.mu.Lock()
		defer e.mu.Unlock()
		text = mask.Values(text, t.env)
	}
	return text, nil
}

// SendPane types into a pane.
func (e *Engine) SendPane(ctx context.Context, sandbox, name string, opts control.SendOptions) error {
	e.mu.Lock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err == nil {
		e.awaitTerminalLocked(ctx, b, t)
		if t.State != control.PaneRunning {
			err = wire.Refused.With(fmt.Sprintf("the program of pane %s has ended: run it again with `baton pane restart %s %[1]s`", name, sandbox))
		}
	}
	e.mu.Unlock()
	if err != nil {
		return err
	}
	send := t.screen.Send
	if t.Base.IsCLI() {
		send = t.screen.SendPrompt
	}
	if err := send(ctx, opts); err != nil {
		return fmt.Errorf("pane %s: %w", name, err)
	}
	return nil
}

// WaitPane waits for text, or for the program's exit and the end of its turn.
func (e *Engine) WaitPane(ctx context.Context, sandbox, name string, opts control.WaitPaneOptions) (control.Pane, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err != nil {
		return control.Pane{}, err
	}
	if opts.Timeout > 0 {
		late := fmt.Sprintf("pane %s was still running after %v", name, opts.Timeout)
		if opts.Text != "" {
			late = fmt.Sprintf("pane %s did not show %q within %v", name, opts.Text, opts.Timeout)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, opts.Timeout, wire.Timeout.With(late))
		defer cancel()
	}
	p := t.program
	if opts.Text == "" {
		if !e.awaitLocked(b, ctx.Done(), func() bool { return p == nil || b.settled(p) }) {
			return control.Pane{}, context.Cause(ctx)
		}
		return describePane(t), nil
	}

	over := make(chan struct{})
	if p == nil {
		close(over)
	} else {
		over = p.over
	}
	e.mu.Unlock()
	found, err := t.screen.WaitText(ctx, opts.Text, over)
	e.mu.Lock()
	if err != nil {
		return control.Pane{}, context.Cause(ctx)
	}
	if !found {
		return control.Pane{}, fmt.Errorf("the program of pane %s ended without showing %q: see `baton pane read %s %[1]s`", name, opts.Text, sandbox)
	}
	return describePane(t), nil
}

// LabelPane sets what a pane's tab says.
func (e *Engine) LabelPane(sandbox, name, label string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err != nil {
		return err
	}
	if label = strings.TrimSpace(label); utf8.RuneCountInString(label) > maxName || strings.ContainsFunc(label, unicode.IsControl) {
		return wire.Invalid.With(fmt.Sprintf("a label is one line of up to %d characters", maxName))
	}
	t.Label = label
	e.touchLocked(b)
	return e.ledger.SavePane(sandbox, t.Pane)
}

// RecordPane begins a recording.
func (e *Engine) RecordPane(sandbox, name, path string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(path) {
		return wire.Invalid.With(fmt.Sprintf("%q is not an absolute path", path))
	}
	if err := t.screen.Record(path); err != nil {
		return fmt.Errorf("pane %s: %w", name, err)
	}
	e.logLocked(b, control.EventPaneRecorded, "", "records pane "+name+" to "+path)
	return nil
}

// StopRecording completes one.
func (e *Engine) StopRecording(sandbox, name string) (string, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, t, err := e.findPaneLocked(sandbox, name)
	if err != nil {
		return "", err
	}
	path, err := t.screen.StopRecording()
	if path == "" {
		return "", wire.Refused.With(fmt.Sprintf("pane %s is not being recorded: begin with `baton pane record %s %[1]s FILE`", name, sandbox))
	}
	e.logLocked(b, control.EventPaneRecorded, "", "stopped recording pane "+name)
	return path, err
}
