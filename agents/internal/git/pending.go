package git

import (
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
)

// classifySteps finds the steps of a file that HEAD lacks, and removes those that the user has taken back.
// dirty says whether the working file differs from HEAD's.
func (s *survey) classifySteps(f *file, dirty bool) {
	s.findPending(f, dirty)
	if f.dropRoundTrips() {
		s.findPending(f, dirty)
	}
	s.dropUndone(f)
	for _, st := range f.steps {
		s.pending[st.turn.Number] = s.pending[st.turn.Number] || st.pending
	}
}

// findPending marks the steps that HEAD lacks. Those come after the last moment at which the file was as HEAD has it.
func (s *survey) findPending(f *file, dirty bool) {
	first, found := len(f.steps), true
	if dirty {
		if first, found = s.lastLikeHead(f); !found {
			first, found = s.resumeFromHead(f)
		}
	}
	for _, st := range f.steps {
		st.pending, st.reverted = false, false
	}
	// Among the steps before first, a run that ends with the file as it began has left nothing in HEAD.
	for i := first - 1; i >= 0 && !f.steps[i].committed; i-- {
		if f.steps[i].Before == f.steps[first-1].After {
			for _, st := range f.steps[i:first] {
				st.reverted = true
			}
		}
	}
	switch later := f.steps[first:]; {
	case slices.ContainsFunc(later, (*step).tooLarge):
		f.left = LeftTooLarge
	case found:
		for _, st := range later {
			st.pending = !st.committed
		}
	default:
		s.findPendingByMerging(f)
	}
}

// lastLikeHead returns how many steps had been made when a checkpoint last saw the file as HEAD has it.
func (s *survey) lastLikeHead(f *file) (steps int, found bool) {
	isHead := func(st *step, of side) bool {
		if of.Mode == "" || f.head.absent() {
			return of.Mode == "" && f.head.absent()
		}
		return !st.tooLarge() && s.entry(of) == f.head
	}
	for i, st := range slices.Backward(f.steps) {
		if isHead(st, f.after(st)) {
			return i + 1, true
		} else if isHead(st, f.before(st)) {
			return i, true
		}
	}
	return 0, false
}

// resumeFromHead is for a file that was committed with git in the middle of a turn, which then changed the same lines again.
// It makes that turn's step begin at HEAD's version, and returns how many steps come before it.
func (s *survey) resumeFromHead(f *file) (steps int, found bool) {
	for i, st := range slices.Backward(f.steps) {
		from, to := st.turn.HeadBefore, st.turn.HeadAfter
		if from == to || st.committed || st.tooLarge() || !f.head.regular() || s.entryIn(to, f.path) != f.head {
			continue
		}
		before := s.entry(f.before(st))
		if _, fits := s.merge(before, s.entry(f.after(st)), f.head); fits {
			break
		}
		// Neither what was uncommitted before the step, nor what a reset has uncommitted, may pass for a part of it.
		_, err := s.standIn.run(s.ctx, nil, "merge-base", "--is-ancestor", to, from)
		if wasReset := err == nil; wasReset || !s.hasChange(f.head, s.entryIn(from, f.path), before) {
			break
		}
		st.Before = checkpoint.Version{Mode: f.head.mode, Sum: f.head.id}
		f.entries[st.Before] = f.head
		return i, true
	}
	return 0, false
}

// entryIn returns a commit's version of a file. It is absent too if git no longer has the commit.
func (s *survey) entryIn(commit, path string) entry {
	records, _ := s.standIn.records(s.ctx, nil, "ls-tree", "-z", commit, "--", ":(literal)"+path)
	if len(records) == 0 {
		return entry{}
	}
	fields := strings.Fields(records[0])
	return entry{fields[0], fields[2]}
}

// hasChange reports whether a version already has the change from before to after.
func (s *survey) hasChange(version, before, after entry) bool {
	merged, ok := s.merge(before, after, version)
	return ok && merged == version
}

// findPendingByMerging is for a file that never was as HEAD has it, so that HEAD may have some of its steps and not others.
func (s *survey) findPendingByMerging(f *file) {
	// A step whose lines a later one changed conflicts with a HEAD that has both. It shows once the later one is peeled off.
	inHead, peeled := map[*step]bool{}, f.head
	for _, st := range slices.Backward(f.steps) {
		before, after := s.entry(f.before(st)), s.entry(f.after(st))
		if s.hasChange(peeled, before, after) {
			inHead[st] = true
			peeled, _ = s.merge(after, before, peeled)
		}
	}
	now := f.head
	for _, st := range f.steps {
		if !st.committed {
			merged, ok := s.merge(s.entry(f.before(st)), s.entry(f.after(st)), now)
			st.pending = merged != now || (!ok && !inHead[st])
			now = merged
		}
	}
}

// dropRoundTrips removes each run of uncommitted steps that ends with the user putting the file back as it was before
// them. It begins with the latest, so that an undo that was itself undone takes nothing back.
func (f *file) dropRoundTrips() (dropped bool) {
	uncommitted := func(st *step) bool { return st.pending || st.reverted }
	for last := len(f.steps) - 1; last > 0; last-- {
		back := f.steps[last]
		if !back.turn.ByUser || !uncommitted(back) {
			continue
		}
		for i := last - 1; i >= 0 && uncommitted(f.steps[i]); i-- {
			if f.steps[i].Before == back.After {
				f.takenBack = append(f.takenBack, f.steps[i:last]...)
				f.steps, last, dropped = slices.Delete(f.steps, i, last+1), i, true
				break
			}
		}
	}
	return dropped
}

// dropUndone removes an uncommitted step along with its undo, if the steps between them give the same file without the two.
func (s *survey) dropUndone(f *file) {
	for last := len(f.steps) - 1; last > 0; last-- {
		undo := f.steps[last]
		i := slices.IndexFunc(f.steps[:last], func(st *step) bool { return st.turn.Number == undo.turn.Undoes })
		if i < 0 || !undo.pending || !f.steps[i].pending {
			continue
		}
		without, ok, _ := s.apply(f, f.steps[i+1:last], s.entry(f.before(f.steps[i])))
		if ok && without == s.entry(f.after(undo)) {
			f.takenBack = append(f.takenBack, f.steps[i])
			f.steps = slices.Concat(f.steps[:i], f.steps[i+1:last], f.steps[last+1:])
			last--
		}
	}
}

// apply merges steps into onto, one after another. ok is false for a conflict. whole is false if a part of some step had no
// effect, as when it removes lines that onto lacks, because the turn that added them was never committed.
func (s *survey) apply(f *file, steps []*step, onto entry) (result entry, ok, whole bool) {
	whole = true
	for _, st := range steps {
		before, after := s.entry(f.before(st)), s.entry(f.after(st))
		if result, ok = s.merge(before, after, onto); !ok {
			return onto, false, false
		}
		back, _ := s.merge(after, before, result)
		whole, onto = whole && back == onto, result
	}
	return onto, true, whole
}
