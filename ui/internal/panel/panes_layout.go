package panel

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// storedSplit returns the split that a workbench last left a sandbox with, less the panes that have gone since.
func storedSplit(sb control.Sandbox) *split {
	panes := slices.DeleteFunc(slices.Clone(sb.Panes), func(p control.Pane) bool { return p.Tile == 0 })
	slices.SortFunc(panes, func(a, b control.Pane) int { return cmp.Compare(a.Tile, b.Tile) })
	if len(panes) == 0 {
		panes = append(panes, find(sb.Panes, everyPane))
	}
	panes = panes[:min(len(panes), maxTiles)]
	s := &split{sandbox: identify(sb), tiles: each(panes, func(p control.Pane) *tile { return &tile{pane: p.Name} })}
	s.current = s.tiles[max(slices.IndexFunc(panes, func(p control.Pane) bool { return p.Current }), 0)]
	s.noted = s.layout()
	return s
}

func (s *split) layout() control.Layout {
	return control.Layout{Panes: each(s.tiles, func(t *tile) string { return t.pane }), Current: s.current.pane}
}

// A layoutSaver sends a split's layout to the supervisor. Saves run as commands, in any order, so each sends the latest layout and not
// the one that it was started for.
type layoutSaver struct {
	// latest is nil until this workbench has changed the layout.
	latest  atomic.Pointer[control.Layout]
	sending sync.Mutex
}

func (l *layoutSaver) save(ctx context.Context, client *control.Client, sandbox string) {
	l.sending.Lock()
	defer l.sending.Unlock()
	if latest := l.latest.Load(); latest != nil {
		_ = client.Layouts.Save(ctx, sandbox, *latest) // The watch reports whatever is wrong.
	}
}

// keepLayout stores the layout whenever it has changed.
func (s *split) keepLayout(scene *Scene) tea.Cmd {
	now := s.layout()
	if scene.Watching || !scene.Up || now.Current == "" || (now.Current == s.noted.Current && slices.Equal(now.Panes, s.noted.Panes)) {
		return nil
	}
	s.noted = now
	s.saver.latest.Store(&now)
	return func() tea.Msg {
		s.saver.save(scene.Context, scene.Client, s.sandbox.name)
		return nil
	}
}

// SaveLayouts is for when the workbench has ended. It stores the layouts that it has changed once
// more, since the last change may not have arrived, and another workbench may have stored its own.
func (p *Panes) SaveLayouts(ctx context.Context, s *Scene) {
	for name, split := range p.splits {
		if split.sandbox == identify(s.Sandboxes[name]) {
			split.saver.save(ctx, s.Client, name)
		}
	}
}
