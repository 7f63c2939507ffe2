package journal

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newJournal(t *testing.T) *Journal {
	store, err := ledger.Open(filepath.Join(t.TempDir(), "ledger.db"))
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	must(t, store.SaveSandbox(ledger.Sandbox{Name: "shop"}))
	return New("shop", store, slog.New(slog.DiscardHandler), &Signal{})
}

// read returns each event as "agent: message".
func read(t *testing.T, j *Journal, opts control.EventsOptions) (lines []string) {
	err := j.Events(t.Context(), opts, func(batch []control.Event) error {
		for _, event := range batch {
			lines = append(lines, event.Agent+": "+event.Message)
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
	return lines
}

func TestEventsComeInOrderAcrossBatches(t *testing.T) {
	j := newJournal(t)
	var want []string
	for i := range eventBatch + 2 {
		j.Logf(control.EventFailure, "", "%d", i)
		want = append(want, fmt.Sprint("operator: ", i))
	}
	if got := read(t, j, control.EventsOptions{}); !slices.Equal(got, want) {
		t.Errorf("got %d events, want %d in order", len(got), len(want))
	}
	if got := read(t, j, control.EventsOptions{Last: 2}); !slices.Equal(got, want[eventBatch:]) {
		t.Errorf("the last two are %q", got)
	}
	if own, shared := j.Revision(), j.anyChanged.Revision(); own != len(want) || shared != len(want) {
		t.Errorf("the revisions are %d and %d, want %d", own, shared, len(want))
	}
}

func TestFollowerHearsAllUntilTheRemoval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := newJournal(t)
		heard := make(chan []string)
		go func() { heard <- read(t, j, control.EventsOptions{Follow: true}) }()
		synctest.Wait()
		j.Logf(control.EventFailure, "ann", "news")
		time.Sleep(2 * Settle)
		must(t, j.Remove())
		if got := <-heard; !slices.Equal(got, []string{"ann: news"}) {
			t.Errorf("it heard %q", got)
		}
	})
}

func TestRemovedSandboxLeavesItsNamesakeAlone(t *testing.T) {
	old := newJournal(t)
	must(t, old.Remove())
	must(t, old.ledger.SaveSandbox(ledger.Sandbox{Name: "shop"}))
	namesake := New("shop", old.ledger, old.log, old.anyChanged)
	namesake.Logf(control.EventFailure, "ann", "its own")
	must(t, old.Remove())
	old.Logf(control.EventFailure, "bob", "late")
	if got := read(t, namesake, control.EventsOptions{}); !slices.Equal(got, []string{"ann: its own"}) {
		t.Errorf("the new sandbox has the events %q", got)
	}
}
