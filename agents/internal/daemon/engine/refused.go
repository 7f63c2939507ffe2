package engine

import (
	"fmt"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// The kernel tells nobody when a gate refuses a write, and no CLI runs a hook for the user's own
// `!command`. So after an Enter behind a closed gate, the screen is watched for the error.
const (
	refusalPoll  = 200 * time.Millisecond
	refusalWatch = time.Minute
)

// onEnter returns what to call when Enter is typed at a pane's program, or nil.
func (e *Engine) onEnter(b *box, p *program) func() {
	if p.Agent == "" || p.tab.Task != "" {
		return nil
	}
	expectHooks := func() {}
	if p.tab.Base != "" {
		expectHooks = sync.OnceFunc(func() { e.expectHooks(b, p) })
	}
	return func() {
		expectHooks()
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.hooks.refusalWatch != nil {
			p.hooks.refusalWatch.Stop()
		}
		e.watchForRefusalLocked(b, p, time.Now().Add(refusalWatch))
	}
}

func (e *Engine) watchForRefusalLocked(b *box, p *program, until time.Time) {
	if !p.barred() || time.Now().After(until) {
		return
	}
	screen := p.tab.screen
	var timer *time.Timer
	timer = time.AfterFunc(refusalPoll, func() {
		refused := showsRefusal(screen.Text(control.ReadPaneOptions{Unwrap: true}))
		e.mu.Lock()
		defer e.mu.Unlock()
		if p.hooks.refusalWatch == timer && !e.closing {
			e.explainRefusalLocked(b, p, refused && p.barred())
			e.watchForRefusalLocked(b, p, until)
		}
	})
	p.hooks.refusalWatch = timer
}

// barred reports whether a pane's program is running, and cannot write just now.
func (p *program) barred() bool {
	return p.shown() && !p.Over && (p.ReadOnly || (p.Gated && !p.gate.wantOpen))
}

// showsRefusal compares letters only, since a CLI wraps "Read-only file system" anywhere, inside borders of its own.
func showsRefusal(screen string) bool {
	letters := strings.FieldsFunc(strings.ToLower(screen), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Contains(strings.Join(letters, ""), "readonlyfilesystem")
}

// explainRefusalLocked shows or removes the notice that says why a write failed.
func (e *Engine) explainRefusalLocked(b *box, p *program, refused bool) {
	a := b.agent(p.Agent)
	switch {
	case !refused && p.hooks.refusalShown:
		e.noticeLocked(b, p, "")
	case !refused || a.Detached:
	case b.openEndedLease(a.Name) != nil: // Its turn is on the way, and a waiting hook has its own notice.
	case a.Mode == workspace.ReadOnly:
		e.noticeLocked(b, p, fmt.Sprintf("%s is read-only: `baton attach %s %[1]s --mode read_write` lets it take turns", a.Name, b.Name))
		p.hooks.refusalShown = true
	default:
		e.noticeLocked(b, p, fmt.Sprintf("%s can write only in its turn: `baton give %s %[1]s` gives it one", a.Name, b.Name))
		p.hooks.refusalShown = true
	}
}
