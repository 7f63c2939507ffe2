package panel

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

func TestAFeedDropsWhatWasOnItsWayWhenItEnded(t *testing.T) {
	var sent []tea.Msg
	var got []string
	var f feed
	s := sceneOfAPI(t)
	s.Send = func(msg tea.Msg) { sent = append(sent, msg) }
	follow := func(about string) tea.Cmd {
		return f.follow(s, true, about, func(_ context.Context, deliver func(Step)) { deliver(does(func() { got = append(got, about) })) })
	}
	follow("old")()
	if follow("old") != nil {
		t.Error("a feed that runs began again")
	}
	follow("new")()
	for _, step := range sent {
		step.(Step)(s)
	}
	if !slices.Equal(got, []string{"new"}) {
		t.Errorf("the part got %q", got)
	}
	s.Up = false
	if follow("new") != nil || f.running() {
		t.Error("the feed runs without a supervisor")
	}
}

func TestAPageDoesNotFetchTwiceAsItOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, page, r := sceneOfAPI(t), &whyPage{}, refresher{fetched: time.Now()}
		s.Page, s.Places = page, map[ID]Place{OnPage: {Rect: Rect{W: 80, H: 22}}}
		waited := func() (d time.Duration) {
			began := time.Now()
			r.update(s, page, Follow{}, func(context.Context, func(Step)) { d = time.Since(began) }).(tea.Cmd)()
			return d
		}
		if d := waited(); d != refreshEvery {
			t.Errorf("it fetches again after %v", d)
		}
		r.update(s, page, lookAgain{}, nil)
		if d := waited(); d != 0 {
			t.Errorf("after a remedy it waits %v", d)
		}
	})
}

func TestChangesAreWatchedOnlyWhileOnView(t *testing.T) {
	s, p := sceneOfAPI(t), &changesPanel{}
	for _, height := range []int{0, 5, 0} {
		s.Places = map[ID]Place{ChangesID: {Rect: Rect{W: 36, H: height}}}
		p.Update(s, Follow{})
		if p.feed.running() != (height > 0) {
			t.Errorf("with %d rows it is watching: %v", height, p.feed.running())
		}
	}
}

func TestOnlyNewTroubleThatIsOutOfSightIsComplainedOf(t *testing.T) {
	events := []control.Event{{Kind: control.EventTurnGranted}, {Kind: control.EventRefused, Agent: "coder", Message: "no"}}
	for name, c := range map[string]struct {
		news   bool
		height int
		want   Batch
	}{
		"hidden":   {news: true, want: Batch{Complain("coder: no")}},
		"on view":  {news: true, height: 5},
		"the past": {},
	} {
		s := sceneOfAPI(t)
		s.Places = map[ID]Place{ActivityID: {Rect: Rect{W: 80, H: c.height}}}
		if got := (&activityPanel{}).receive(events, nil, c.news)(s); !slices.Equal(got.(Batch), c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
