package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox"
)

// A walk takes a recorder through random steps. Every edit makes a new file, whose author it remembers.
type walk struct {
	*shop
	random *rand.Rand
	// failures is one in how many checkpoints fails, or zero for none.
	failures int

	holder, paused *Turn
	// authors has the number of the turn that made each file, or zero for an outside change.
	authors map[string]int
	madeAt  map[string]time.Time
	// wasPaused and abandoned hold the numbers of turns.
	wasPaused, abandoned map[int]bool
}

func TestEveryChangeBelongsToOneEntry(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inShop(t, "", func(_ *testing.T, s *shop) {
				w := &walk{
					shop: s, random: rand.New(rand.NewPCG(seed, 0)), failures: int(seed%2) * 5,
					authors: map[string]int{}, madeAt: map[string]time.Time{},
					wasPaused: map[int]bool{}, abandoned: map[int]bool{},
				}
				for range 40 {
					w.step()
					if w.random.IntN(3) > 0 {
						w.edit()
					}
				}
				for w.holder != nil || w.paused != nil {
					w.endOne()
				}
				w.check()
			})
		})
	}
}

func (w *walk) edit() {
	name := fmt.Sprint("file", len(w.authors))
	w.write(name, name)
	w.authors[name], w.madeAt[name] = 0, time.Now()
	if w.holder != nil {
		w.authors[name] = w.holder.Number()
	}
}

// mayFail runs a step whose checkpoint fails now and then.
func (w *walk) mayFail(step func()) {
	if w.failures > 0 && w.random.IntN(w.failures) == 0 {
		w.failing(sandbox.ErrUnavailable, step)
	} else {
		step()
	}
}

func (w *walk) step() {
	switch choice := w.random.IntN(10); {
	case choice == 0:
		w.restart()
	case choice == 1:
		w.entries() // A reader catches up.
	case w.holder == nil && w.paused == nil:
		w.mayFail(func() { w.holder = w.begin("ann") })
	case w.holder == nil && choice < 5:
		w.mayFail(func() { w.holder = w.begin(control.Operator) })
	case w.holder == nil && choice < 9:
		w.mayFail(func() { resume(w.paused) })
		w.holder, w.paused = w.paused, nil
	case w.paused == nil && choice < 5:
		w.mayFail(func() { pause(w.holder) })
		w.wasPaused[w.holder.Number()] = true
		w.holder, w.paused = nil, w.holder
	case w.paused == nil && choice < 7:
		w.handOver()
	default:
		w.endOne()
	}
}

func (w *walk) endOne() {
	ending := &w.holder
	if w.holder == nil {
		ending = &w.paused
	}
	w.mayFail(func() { w.end(*ending) })
	*ending = nil
}

// handOver passes the turn to one that waits for it.
func (w *walk) handOver() {
	next := w.queue("bob", turn.Held)
	w.mayFail(func() {
		if w.holder.End() {
			next.FollowAtOnce()
		}
	})
	w.finish(w.holder)
	w.mayFail(func() { w.holder = w.grant(next) })
}

// restart is a crash, after which each open turn either goes on or is abandoned.
func (w *walk) restart() {
	w.holder, w.paused = nil, nil
	for _, row := range w.crash() {
		switch {
		case w.random.IntN(3) == 0:
			w.Abandon(row, "its keeper died")
			w.abandoned[row.Number] = true
		case row.Suspended:
			w.paused = w.Adopt(row)
		default:
			w.holder = w.Adopt(row)
		}
	}
	w.mayFail(func() { <-w.TakeMissing(w.t.Context()) })
}

// check allows a change to be in the wrong entry only if that entry or its author's admits to trouble.
// It may be in none, or in two, only if that entry was also paused, since its checkpoints then leave the chain.
// A paused turn that never gets its last checkpoint lists nothing, and so also loses what it had taken over from others.
func (w *walk) check() {
	entries := w.entries()
	owners := map[string][]int{}
	for i, entry := range entries {
		equal(w.t, "the entry's number", entry.Number, i+1)
		equal(w.t, "the count of files", entry.Files, len(entry.Changes))
		if w.failures == 0 {
			equal(w.t, "the problem", entry.Problem, "")
		}
		if entry.Undoable {
			diffed, err := w.Changes(w.t.Context(), control.Span{Turn: entry.Number})
			must(w.t, err)
			if w.abandoned[entry.Number] && w.wasPaused[entry.Number] { // Only its diff may have its changes.
				entry.Changes = diffed
			}
			equal(w.t, "the diff of the entry", pathsOf(diffed), pathsOf(entry.Changes))
		}
		for _, change := range entry.Changes {
			owners[change.Path] = append(owners[change.Path], entry.Number)
		}
	}

	troubled := func(number int) bool { return number > 0 && (entries[number-1].Problem != "" || w.abandoned[number]) }
	offTheChain := func(number int) bool { return troubled(number) && w.wasPaused[number] }
	for name, author := range w.authors {
		involved := append([]int{author}, owners[name]...)
		mayHaveLostIt := func(entry control.TurnRecord) bool {
			return len(owners[name]) == 0 && offTheChain(entry.Number) && !entry.Undoable && !entry.EndedAt.Before(w.madeAt[name])
		}
		if slices.ContainsFunc(involved, offTheChain) || slices.ContainsFunc(entries, mayHaveLostIt) {
			continue
		}
		if len(owners[name]) != 1 {
			w.t.Fatalf("%s, made in turn %d, is in the entries %v", name, author, owners[name])
		}
		owner := owners[name][0]
		right := owner == author || (author == 0 && entries[owner-1].Outside)
		if !right && !slices.ContainsFunc(involved, troubled) {
			w.t.Fatalf("%s, made in turn %d, is in entry %d", name, author, owner)
		}
	}
}
