package tui

import (
	"context"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// A page is a panel.Page and what can be done on it. Pages stack, and all of them
// are about the selected sandbox.
type page struct {
	panel.Page
	// actions come before the table's, of which only those for pages apply.
	actions []action
	// turn returns the one that actions on a turn act on. It is nil if there is none.
	turn func() (number int, ok bool)
	// path is the file that the page is about, if any.
	path string
	// reload, if set, is run whenever a turn has ended.
	reload tea.Cmd
	// watch, if set, keeps the page fresh until ctx ends. It runs beside Update, so it
	// touches the page only through refresh.
	watch func(ctx context.Context, refresh func(apply func()))
	// fetched is when the page was first filled. Its watch leaves that a moment.
	fetched time.Time
	// back comes back when the page closes.
	back *dialog
}

// front returns the page on view, or nil.
func (m *model) front() *page {
	if len(m.pages) == 0 {
		return nil
	}
	return m.pages[len(m.pages)-1]
}

func (m *model) push(p *page) tea.Cmd {
	m.pages, m.filter, m.typing, m.reading = append(m.pages, p), nil, false, nil
	return nil
}

func (m *model) pop() tea.Cmd {
	m.dialog = m.front().back
	m.close(m.front())
	return nil
}

func (m *model) close(p *page) {
	m.pages = slices.DeleteFunc(m.pages, func(open *page) bool { return open == p })
}

// actions is the table as it applies now. The first with a key gets it.
func (m *model) actions() []action {
	if m.opts.Watch {
		return slices.DeleteFunc(slices.Clone(m.actionsHere()), func(a action) bool { return !a.looks && a.steer == nil })
	}
	return m.actionsHere()
}

func (m *model) actionsHere() []action {
	if m.reading != nil {
		return readingActions(m.opts.Settings.LeavePaneKey)
	}
	if p := m.front(); p != nil {
		return slices.Concat(p.actions, slices.DeleteFunc(slices.Clone(m.table), func(a action) bool { return !a.onPages }), pageActions())
	}
	if m.focus == areaChanges {
		return slices.Concat(changesActions(), m.table)
	}
	return m.table
}

// inFront reports whether the page on view is a P.
func inFront[P panel.Page](m *model) (is bool) {
	if p := m.front(); p != nil {
		_, is = p.Page.(P)
	}
	return is
}

// closeAll closes every page that is a P, so that going to and fro piles nothing up.
func closeAll[P panel.Page](m *model) {
	m.pages = slices.DeleteFunc(m.pages, func(p *page) bool { _, is := p.Page.(P); return is })
}

const refreshEvery = time.Second

// pause reports whether d has passed with ctx still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// A pageWatch is the running watch of the page in front.
type pageWatch struct {
	page *page
	stop context.CancelFunc
}

// refreshMsg changes a page on behalf of its watch.
type refreshMsg struct {
	watch *pageWatch
	apply func()
}

// followPage runs a page's watch only while that page is on view.
func (m *model) followPage() tea.Cmd {
	p := m.front()
	wanted := p != nil && p.watch != nil && m.connection.up && !m.tooSmall()
	if w := m.pageWatch; w != nil && (!wanted || w.page != p) {
		m.stopPageWatch()
	}
	if !wanted || m.pageWatch != nil {
		return nil
	}
	ctx, stop := context.WithCancel(m.ctx)
	w := &pageWatch{p, stop}
	m.pageWatch = w
	delay := refreshEvery - time.Since(p.fetched)
	p.fetched = time.Time{} // A later watch, as after a remedy, looks at once.
	return func() tea.Msg {
		if pause(ctx, delay) {
			p.watch(ctx, func(apply func()) { m.send(refreshMsg{w, apply}) })
		}
		return nil
	}
}

func (m *model) stopPageWatch() {
	if m.pageWatch != nil {
		m.pageWatch.stop()
		m.pageWatch = nil
	}
}
