package git

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// A Plan is a commit that has not been made. Its paths are from the top of the sandbox's folder.
type Plan struct {
	// Turns are the chosen ones that the commit has something of, each with only those edits.
	Turns   []Turn
	Changes []checkpoint.Change
	// Left has the reason for each file that the turns changed and the commit leaves out.
	Left map[string]string
	// Needs are the further turns without which there can be no commit.
	Needs []int
	// Conflicts are the files whose changes do not fit HEAD. Hopeless are those of them that no further turn would help.
	Conflicts, Hopeless []string
	// Staged are the files whose staged changes cannot be kept apart from the commit.
	Staged []string
	// Hooks names those that git would run.
	Hooks []string

	*survey
	// paths, if there are any, limit the commit to what is at or under them.
	paths []string
	// commit and index hold the entries that change, in HEAD and in the user's index.
	commit, index map[string]entry
	// staged is the user's index as it was last read.
	staged map[string]entry
	// overlooked holds the files whose changes git is told to overlook, with --skip-worktree or --assume-unchanged.
	overlooked map[string]bool
}

// Plan works out a commit of some turns. If there are paths, it takes only what is at or under them.
func (r *Repo) Plan(ctx context.Context, history History, numbers []int, paths []string) (*Plan, error) {
	if operation := r.operation(); operation != "" {
		return nil, wire.Refused.Withf("a git %s is under way: finish that, or end it with `git %[1]s --abort`", operation)
	}
	s, err := r.survey(ctx, r.real, history, paths)
	if err != nil {
		return nil, err
	}
	p := &Plan{survey: s, paths: paths, Left: map[string]string{}, commit: map[string]entry{}, index: map[string]entry{}}
	if err := p.readIndex(); err != nil {
		return nil, err
	}
	if p.Hooks, err = r.hooks(ctx); err != nil {
		return nil, err
	}
	chosen := map[int]bool{}
	for _, number := range numbers {
		chosen[number] = true
	}
	if err := p.checkPaths(chosen); err != nil {
		return nil, err
	}
	p.assemble(chosen)
	p.findNeeds(chosen)
	p.Changes = p.describe()
	return p, p.err
}

func (p *Plan) readIndex() error {
	records, err := p.standIn.records(p.ctx, nil, "ls-files", "-z", "--stage", "-v")
	p.staged, p.overlooked = make(map[string]entry, len(records)), map[string]bool{}
	empty := p.idOf(nil)
	for _, record := range records {
		about, at, _ := strings.Cut(record, "\t")
		tag, about, _ := strings.Cut(about, " ")
		if tag != "H" {
			p.overlooked[at] = true
		}
		fields := strings.Fields(about)
		if fields[2] != "0" {
			return wire.Refused.Withf("%s has a conflict that is not resolved: resolve it, and `git add` it", at)
		}
		if fields[1] != empty || !p.head[at].absent() { // After `git add -N` a file is listed as empty, but is not staged.
			p.staged[at] = entry{fields[0], fields[1]}
		}
	}
	return err
}

func covers(dir, at string) bool { return dir == "." || at == dir || strings.HasPrefix(at, dir+"/") }

// checkPaths refuses a path at which the turns changed nothing, since a typo would leave its file out.
func (p *Plan) checkPaths(chosen map[int]bool) error {
	for _, dir := range p.paths {
		changes := func(t Turn) bool {
			return chosen[t.Number] && slices.ContainsFunc(t.Edits, func(e Edit) bool { return covers(dir, string(e.Path)) })
		}
		if !slices.ContainsFunc(p.history.Turns, changes) {
			return wire.NotFound.Withf("those turns changed nothing at %s: give a path from the top of the sandbox's folder", dir)
		}
	}
	return nil
}

// local turns a path from the top of the repository into one from the top of the sandbox's folder.
func (p *Plan) local(at string) string { return strings.TrimPrefix(at, p.prefix) }

// filesOf returns, in order of path, the files that are wanted and that some of the turns changed.
func (p *Plan) filesOf(turns map[int]bool) (files []*file) {
	for _, at := range slices.Sorted(maps.Keys(p.files)) {
		wanted := len(p.paths) == 0 || slices.ContainsFunc(p.paths, func(dir string) bool { return covers(dir, p.local(at)) })
		if f := p.files[at]; wanted && (anyOf(f.steps, turns) || anyOf(f.takenBack, turns)) {
			files = append(files, f)
		}
	}
	return files
}

func anyOf(steps []*step, turns map[int]bool) bool {
	return slices.ContainsFunc(steps, func(st *step) bool { return turns[st.turn.Number] })
}

// committable reports whether a step can go into a commit. One that a later turn has reverted still can, along
// with the rest of its turn: the first of two renames would otherwise lose its file.
func (p *Plan) committable(st *step) bool {
	return st.pending || (st.reverted && p.pending[st.turn.Number] && !st.tooLarge())
}

// stepsOf returns the steps of a file that a commit of some turns takes.
func (p *Plan) stepsOf(f *file, turns map[int]bool) (steps []*step) {
	for _, st := range f.steps {
		continues := len(steps) > 0 && st.reverted && !st.tooLarge()
		if turns[st.turn.Number] && (p.committable(st) || continues) {
			steps = append(steps, st)
		}
	}
	return steps
}

// commitOf returns a file as HEAD has it, with steps applied. ok and whole are as for apply. If HEAD already has a later step,
// an earlier one may not fit after it. So the steps are replayed in their first order, and what that adds is merged into HEAD.
func (p *Plan) commitOf(f *file, steps []*step) (result entry, ok, whole bool) {
	if len(steps) == 0 {
		return f.head, true, true
	}
	since := f.steps[slices.IndexFunc(f.steps, p.committable):]
	inHead := func(st *step) bool { return !st.pending && !st.reverted && !st.tooLarge() }
	if slices.ContainsFunc(f.steps[slices.Index(f.steps, steps[0]):], inHead) {
		base := p.entry(f.before(since[0]))
		replay := func(also []*step) (entry, bool, bool) {
			skipped := func(st *step) bool { return !inHead(st) && !slices.Contains(also, st) }
			return p.apply(f, slices.DeleteFunc(slices.Clone(since), skipped), base)
		}
		without, okWithout, _ := replay(nil)
		if with, ok, whole := replay(steps); ok && okWithout {
			if result, ok := p.merge(without, with, f.head); ok {
				return result, true, whole
			}
		}
	}
	return p.apply(f, steps, f.head)
}

// assemble works out the commit and the index, and lists what stands in their way.
func (p *Plan) assemble(chosen map[int]bool) {
	var results []side
	for _, f := range p.filesOf(chosen) {
		for _, st := range p.stepsOf(f, chosen) {
			if f.left == "" {
				results = append(results, f.after(st))
			}
		}
	}
	p.load(results)
	edits := map[int][]Edit{}
	for _, f := range p.filesOf(chosen) {
		steps := p.stepsOf(f, chosen)
		switch {
		case f.left != "":
			p.Left[p.local(f.path)] = f.left
			continue
		case len(steps) == 0 && anyOf(f.takenBack, chosen):
			p.Left[p.local(f.path)] = LeftTakenBack
		case len(steps) == 0 && p.overlooked[f.path]:
			p.Left[p.local(f.path)] = LeftIgnored
		}
		for _, st := range steps {
			edits[st.turn.Number] = append(edits[st.turn.Number], st.Edit)
		}
		if result, ok, _ := p.commitOf(f, steps); ok && result != f.head {
			p.commit[f.path] = result
			if p.index[f.path], ok = p.restage(f, steps, result); !ok {
				p.Staged = append(p.Staged, p.local(f.path))
			}
		}
	}
	for _, turn := range p.history.Turns {
		if turn.Edits = edits[turn.Number]; len(turn.Edits) > 0 {
			p.Turns = append(p.Turns, turn)
		}
	}
}

// restage returns what the index is to have of a file: what it has now, with the commit's changes.
func (p *Plan) restage(f *file, steps []*step, committed entry) (_ entry, ok bool) {
	staged := p.staged[f.path]
	if staged == f.head || staged == committed {
		return committed, true
	}
	for _, last := range slices.Backward(slices.Concat(f.takenBack, f.steps)) { // After `git add`, it has all the steps up to some point.
		if !last.tooLarge() && p.entry(f.after(last)) == staged {
			lacking := slices.DeleteFunc(slices.Clone(steps), func(st *step) bool { return st.turn.Number <= last.turn.Number })
			if result, ok, _ := p.apply(f, lacking, staged); ok {
				return result, true
			}
		}
	}
	if merged, ok := p.merge(f.head, committed, staged); ok || !f.head.absent() {
		return merged, ok
	}
	for at, e := range p.head { // All that `git mv` stages is a file of HEAD's under a new name, so no work is lost with it.
		if e == staged && p.staged[at].absent() {
			return committed, true
		}
	}
	return staged, false
}

// findNeeds sets Needs, Conflicts and Hopeless. It repeats until no turn is added, since a needed turn may need others.
func (p *Plan) findNeeds(chosen map[int]bool) {
	all, conflicts, hopeless := maps.Clone(chosen), map[string]bool{}, map[string]bool{}
	for count := 0; count != len(all) && p.err == nil; {
		count = len(all)
		results := map[string]entry{}
		for _, f := range p.filesOf(all) {
			if f.left != "" {
				continue
			}
			needed, possible := p.needsOf(f, all)
			if len(needed) > 0 || !possible {
				conflicts[p.local(f.path)] = true
			}
			if !possible {
				hopeless[p.local(f.path)] = true
			}
			maps.Copy(all, needed)
			results[f.path], _, _ = p.commitOf(f, p.stepsOf(f, all))
		}
		for _, at := range p.inTheWay(results) {
			if f := p.files[at]; f != nil {
				for _, st := range f.steps {
					if st.pending && st.After.Mode == "" {
						all[st.turn.Number] = true
					}
				}
			}
			conflicts[p.local(at)] = true
			if len(all) == count { // No turn removes it.
				hopeless[p.local(at)] = true
			}
		}
	}
	maps.DeleteFunc(all, func(number int, _ bool) bool { return chosen[number] })
	p.Needs, p.Conflicts = slices.Sorted(maps.Keys(all)), slices.Sorted(maps.Keys(conflicts))
	p.Hopeless = slices.Sorted(maps.Keys(hopeless))
}

// needsOf returns a minimal set of further turns with which the chosen turns' steps of a file apply. possible is false if no
// turns would help. An undo or a restore of a chosen turn is always needed, or the commit would have what the user has rejected.
func (p *Plan) needsOf(f *file, chosen map[int]bool) (needed map[int]bool, possible bool) {
	steps, needed := p.stepsOf(f, chosen), map[int]bool{}
	if len(steps) == 0 {
		return nil, true
	}
	var earlier []int
	for _, st := range f.steps {
		switch number := st.turn.Number; {
		case chosen[number] || !p.committable(st):
		case slices.ContainsFunc(steps, func(own *step) bool { return st.turn.takesBack(own.turn.Number) }):
			needed[number] = true
		case number < steps[len(steps)-1].turn.Number:
			earlier = append(earlier, number)
		}
	}
	fit := func(also []int) (ok, whole bool) {
		turns := maps.Clone(chosen)
		for _, number := range also {
			turns[number] = true
		}
		_, ok, whole = p.commitOf(f, p.stepsOf(f, turns))
		// Once a file has been deleted and made anew, lines may fit HEAD's only by chance.
		remade := func(st *step) bool {
			addsOrDeletes := st.Before.Mode == "" || st.After.Mode == ""
			leftOut := slices.Contains(earlier, st.turn.Number) && !turns[st.turn.Number]
			return st.pending && addsOrDeletes && leftOut
		}
		return ok, whole && !slices.ContainsFunc(f.steps, remade)
	}
	ok, whole := fit(nil)
	if whole {
		return needed, true
	}
	okWithAll, wholeWithAll := fit(earlier)
	if earlierHelp := wholeWithAll || (okWithAll && !ok); !earlierHelp {
		return needed, ok
	}
	// Drop each earlier turn without which the steps fit as well as they do with all.
	for i := len(earlier) - 1; i >= 0; i-- {
		fewer := slices.Delete(slices.Clone(earlier), i, i+1)
		if ok, whole := fit(fewer); whole || (ok && !wholeWithAll) {
			earlier = fewer
		}
	}
	for _, number := range earlier {
		needed[number] = true
	}
	return needed, true
}

// inTheWay returns the files of HEAD that block results: a file where a result needs a folder,
// or one inside a folder where a result needs a file. A file that results delete blocks nothing.
func (p *Plan) inTheWay(results map[string]entry) (blocking []string) {
	stays := func(at string) bool {
		result, changes := results[at]
		return !p.head[at].absent() && (!changes || !result.absent())
	}
	for at, result := range results {
		for dir := path.Dir(at); dir != "." && !result.absent(); dir = path.Dir(dir) {
			if stays(dir) {
				blocking = append(blocking, dir)
			}
		}
	}
	for at := range p.head {
		for dir := path.Dir(at); dir != "."; dir = path.Dir(dir) {
			if !results[dir].absent() && stays(at) {
				blocking = append(blocking, at)
			}
		}
	}
	return blocking
}

// describe lists the commit's changes.
func (p *Plan) describe() []checkpoint.Change {
	contentOf := func(e entry) []byte {
		if e.absent() || e.mode == modeSubmodule {
			return nil
		}
		return p.read(e.id)
	}
	changes := []checkpoint.Change{}
	for _, at := range slices.Sorted(maps.Keys(p.commit)) {
		change := checkpoint.Change{Path: p.local(at), Kind: workspace.Modified, Content: checkpoint.Text}
		before, after := p.head[at], p.commit[at]
		switch {
		case after.absent():
			change.Kind = workspace.Deleted
		case before.absent():
			change.Kind = workspace.Added
		}
		var isText bool
		change.Added, change.Removed, isText = checkpoint.CountLines(contentOf(before), contentOf(after))
		if !isText {
			change.Content = checkpoint.Binary
		}
		changes = append(changes, change)
	}
	return changes
}
