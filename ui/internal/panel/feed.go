package panel

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"
)

// A feed keeps a part up to date with a stream from the supervisor.
type feed struct {
	about string
	stop  context.CancelFunc
}

// A source reads a stream until ctx ends. It runs beside Update, so it touches its part only in the steps that it delivers.
type source func(ctx context.Context, deliver func(Step))

// follow keeps read running while it is wanted and the supervisor is up. about names what is being read: when that changes, read is
// stopped and begun again. follow returns the command that begins it, and otherwise nil.
func (f *feed) follow(s *Scene, wanted bool, about string, read source) tea.Cmd {
	wanted = wanted && s.Up
	if !wanted || about != f.about {
		f.end()
	}
	if !wanted || f.running() {
		return nil
	}
	ctx, stop := context.WithCancel(s.Context)
	f.about, f.stop = about, stop
	deliver := func(step Step) {
		s.Send(func(s *Scene) tea.Msg {
			if ctx.Err() != nil { // The feed has ended while the step was on its way.
				return nil
			}
			return step(s)
		})
	}
	return func() tea.Msg {
		read(ctx, deliver)
		return nil
	}
}

func (f *feed) running() bool { return f.stop != nil }

func (f *feed) end() {
	if f.running() {
		f.stop()
		f.stop = nil
	}
}

const refreshEvery = time.Second

// lookAgain says that a remedy has changed what the pages show.
type lookAgain struct{}

// A refresher is the feed of a page, which runs only while that page is on view.
type refresher struct {
	feed
	// fetched is when the page was first filled. The feed does not ask for the same again at once.
	fetched time.Time
}

// update starts and stops read as page comes on view, leaves it, or is closed.
func (r *refresher) update(s *Scene, page Page, msg tea.Msg, read source) tea.Msg {
	switch msg.(type) {
	case Closed, lookAgain:
		r.end()
	case Follow:
		delay := refreshEvery - time.Since(r.fetched)
		r.fetched = time.Time{}
		return r.follow(s, s.Page == page && s.onView(OnPage), "", func(ctx context.Context, deliver func(Step)) {
			if pause(ctx, delay) {
				read(ctx, deliver)
			}
		})
	}
	return nil
}

// pause reports whether d has passed with ctx still live.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
