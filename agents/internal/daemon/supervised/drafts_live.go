package supervised

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/sandbox/workspace"
)

// The looks at a sandbox's drafts take at most a twentieth of the time together, and slow down while nothing changes.
const (
	firstRelook, lastRelook = 400 * time.Millisecond, 3 * time.Second
	relookFactor            = 20
	// longestRest keeps a look that only waited for a slow landing from ending the looks for long.
	longestRest = time.Minute
	// showPatience is how long a request for the view waits for a fresh look.
	showPatience = 2 * time.Second
)

// A sighting is what the looks at a draft remember, to time the next one.
type sighting struct {
	// lookedAt is when the latest look began, and changedAt when one last found a difference.
	lookedAt, changedAt time.Time
	// stale asks for a look at once, as when a program with no turn has ended in the draft.
	stale bool
}

// writesUnannounced reports whether the program may change its draft with no turn to tell of that.
func (p *program) writesUnannounced() bool {
	return p.Over || p.hooks.undoShown || (p.turn == nil && !p.pane.takesPromptsOf(p.Agent))
}

// changing reports whether the draft may hold more than the latest look has found.
func (d *draft) changing() bool {
	if d.handle == nil || d.occupied || d.landing.underWay() {
		return false
	}
	if t := d.line().holder; t != nil {
		return t.Running()
	}
	return d.stale || slices.ContainsFunc(d.programs(), (*program).writesUnannounced)
}

// nextLook returns when a draft that is changing is due for a look. The longer it has been quiet, the later that is.
func (d *draft) nextLook() time.Time {
	changedAt := d.changedAt
	if t := d.line().holder; t != nil && t.startedAt().After(changedAt) {
		changedAt = t.startedAt()
	}
	switch {
	case d.stale:
		return d.lookedAt
	case d.lookedAt.Before(changedAt):
		return changedAt.Add(firstRelook)
	}
	quiet := d.lookedAt.Sub(changedAt)
	return d.lookedAt.Add(min(max(quiet, firstRelook), lastRelook))
}

func (ds *Drafts) changing() []*draft {
	return slices.DeleteFunc(ds.all(), func(d *draft) bool { return !d.changing() })
}

// watch looks at the drafts that are changing, one at a time, until ctx ends.
func (ds *Drafts) watch(ctx context.Context) {
	s := ds.s
	for ctx.Err() == nil && s.await(ctx, func() bool { return len(ds.changing()) > 0 }) {
		d := slices.MinFunc(ds.changing(), func(a, b *draft) int { return a.nextLook().Compare(b.nextLook()) })
		if wait := time.Until(d.nextLook()); wait > 0 {
			s.sleep(ctx, min(wait, firstRelook))
			continue
		}
		began := time.Now()
		_ = d.look(ctx) // Files come and go under it. The look at the end of the work reports what lasts.
		s.sleep(ctx, min(relookFactor*time.Since(began), longestRest))
	}
}

// Refresh looks at every draft that may have changed, for a view that must be up to date.
func (ds *Drafts) Refresh(ctx context.Context) {
	s := ds.s
	defer s.lock()()
	ctx, cancel := context.WithTimeout(ctx, showPatience)
	defer cancel()
	var looks sync.WaitGroup
	for _, d := range ds.all() {
		// Any editor can open a cooperative draft.
		if d.changing() || (d.cooperative() && !d.busy() && !d.occupied) {
			looks.Go(s.locked(func() {
				if d.look(ctx) != nil && ctx.Err() != nil { // It has run out of time, so it is left to watch, which has no limit.
					d.stale = true
					s.journal.Touch()
				}
			}))
		}
	}
	s.aside(looks.Wait)
}

// programEnded asks for a look at the draft, unless the program had a turn, whose end takes one. d may be nil.
func (d *draft) programEnded(p *program) {
	if d != nil && p.turn == nil {
		d.stale = true
	}
}

// noteWork tells the user what is new in the latest look. was is as of the one before.
func (d *draft) noteWork(was ledger.DraftWork) {
	if d.Version != was.Version {
		d.changedAt = d.lookedAt
	}
	if len(was.Conflicts) > 0 && len(d.Conflicts) == 0 && !d.busy() && !d.sentBackIsOpen() {
		d.NeedsUser, d.Reason = false, "its conflicts are settled, and it lands with its next prompt"
	}
	if d.agent.Mode == workspace.ReadOnly {
		return
	}
	d.notePrivate(was.Private)
	if d.footprint.paths == nil || d.Version != was.Version {
		d.s.Drafts.noteOverlaps(d, was.Paths)
	}
}

// notePrivate tells the user of the ignored paths that the draft has changed, but for those that are known already.
func (d *draft) notePrivate(known []string) {
	var files, folders []string
	for _, path := range d.Private {
		switch {
		case slices.Contains(known, path) || strings.Contains(path, "cache"): // Tools fill those in every run.
		case isFolder(path):
			folders = append(folders, path)
		default:
			files = append(files, path)
		}
	}
	if len(files) > 0 {
		d.logDeed(fmt.Sprintf("changed %s in its draft. An ignored file lands only if it is named: `baton land %s %s --path %s`",
			phrase.List(files), d.s.Name, d.Agent, phrase.Command(files[0])))
	}
	if len(folders) > 0 {
		const never = "An ignored folder never lands: if it installed something, do that in the checkout too"
		d.logDeed(fmt.Sprintf("changed %s in its draft. %s", phrase.List(folders), never))
	}
}

func isFolder(path string) bool { return strings.HasSuffix(path, "/") }

// logDeed logs what the agent has done, and keeps that for whoever waits for its command.
func (d *draft) logDeed(deed string) {
	d.s.journal.Logf(control.EventDraft, d.Agent, "%s", deed)
	if t := d.line().holder; t != nil {
		t.notes = append(t.notes, d.Agent+" "+deed)
	}
}
