package git

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
)

// Why a commit leaves out a file. Package control explains them.
const (
	LeftIgnored     = "ignored"
	LeftSecret      = "secret"
	LeftTooLarge    = "too_large"
	LeftInSubmodule = "in_submodule"
	LeftTakenBack   = "taken_back"
)

// A survey is a history set against HEAD, file by file.
type survey struct {
	blobs
	history History
	// head and files are by the path from the top of the repository.
	head  map[string]entry
	files map[string]*file
	// pending holds the turns that have a pending step.
	pending map[int]bool
}

// A file is one path and the steps that have changed it, oldest first.
type file struct {
	path       string
	head       entry
	steps      []*step
	attributes map[string]string
	// left is why no commit takes it, if none does.
	left    string
	entries map[checkpoint.Version]entry
}

// A step is one turn's edit of a file.
type step struct {
	Edit
	turn *Turn
	// committed means that HEAD descends from the edit's Commit, and pending that HEAD lacks the edit.
	committed, pending bool
	// reverted is the later step that put the file back as HEAD has it, if this one had led away from there.
	reverted *step
}

// survey finds out what HEAD lacks. A secret counts only if it is among named.
func (r *Repo) survey(ctx context.Context, git runner, history History, named []string) (*survey, error) {
	s := &survey{blobs: blobs{Repo: r, ctx: ctx, git: git}, history: history, files: map[string]*file{}, pending: map[int]bool{}}
	s.head = s.tree(r.Commit)
	inHead := s.commitsInHead()
	for i := range history.Turns {
		for _, edit := range history.Turns[i].Edits {
			at := r.prefix + string(edit.Path)
			f := s.files[at]
			if f == nil {
				f = &file{path: at, head: s.head[at], entries: map[checkpoint.Version]entry{}}
				s.files[at] = f
			}
			f.steps = append(f.steps, &step{Edit: edit, turn: &history.Turns[i], committed: inHead[edit.Commit]})
			if edit.Withheld == checkpoint.Secret && !slices.Contains(named, string(edit.Path)) {
				f.left = LeftSecret
			}
		}
	}
	s.leaveWhatGitWould()
	attributes, err := git.attributes(ctx, slices.Collect(maps.Keys(s.files)))
	s.note(err)
	dirty, err := r.dirty(ctx)
	s.note(err)
	for _, f := range s.files {
		if f.attributes = attributes[f.path]; f.left == "" {
			s.findPending(f, dirty[f.path])
		}
	}
	return s, s.err
}

// commitsInHead returns those of the edits' commits that HEAD descends from.
func (s *survey) commitsInHead() map[string]bool {
	var asked []byte
	found := map[string]bool{}
	for _, turn := range s.history.Turns {
		for _, edit := range turn.Edits {
			if _, known := found[edit.Commit]; edit.Commit != "" && !known {
				found[edit.Commit], asked = false, append(asked, edit.Commit+"\n"...)
			}
		}
	}
	if len(found) == 0 || s.Commit == "" {
		return found
	}
	existing, err := s.standIn.run(s.ctx, asked, "rev-list", "--ignore-missing", "--no-walk", "--stdin")
	s.note(err)
	elsewhere, err := s.standIn.run(s.ctx, existing, "rev-list", "--stdin", "^"+s.Commit)
	s.note(err)
	for id := range strings.FieldsSeq(string(existing)) {
		found[id] = true
	}
	for id := range strings.FieldsSeq(string(elsewhere)) {
		found[id] = false
	}
	return found
}

// leaveWhatGitWould marks the files that git ignores, or that belong to another repository.
func (s *survey) leaveWhatGitWould() {
	var untracked []string
	for at, f := range s.files {
		if !f.head.absent() {
			continue
		}
		behindLink := false
		for dir := path.Dir(at); dir != "."; dir = path.Dir(dir) {
			if s.head[dir].mode == modeSubmodule || hasDotGit(filepath.Join(s.top, dir)) {
				f.left = LeftInSubmodule
			}
			info, err := os.Lstat(filepath.Join(s.top, dir))
			behindLink = behindLink || (err == nil && info.Mode()&os.ModeSymlink != 0)
		}
		if f.left == "" && !behindLink { // Git refuses to say anything about a path behind a link.
			untracked = append(untracked, "./"+at)
		}
	}
	ignored, err := s.standIn.records(s.ctx, untracked, "check-ignore", "-z", "--stdin", "--no-index")
	s.note(err)
	for _, at := range ignored {
		s.files[strings.TrimPrefix(at, "./")].left = LeftIgnored
	}
}

// sides returns the file before and after a step, as git would store it.
func (s *survey) sides(f *file, st *step) (before, after entry) {
	return s.entry(f, st.Before, Stored{st.turn.Before, st.Path}), s.entry(f, st.After, Stored{st.turn.After, st.Path})
}

func (s *survey) entry(f *file, version checkpoint.Version, at Stored) entry {
	e, known := f.entries[version]
	if known || version.Mode == "" || s.err != nil {
		return e
	}
	content, err := s.history.Read(s.ctx, at)
	s.note(err)
	switch e.mode = version.Mode; {
	case e.mode == modeLink:
		e.id = s.put(content)
	case f.head.mode == modeLink && !s.isOn("core.symlinks", true):
		e = entry{modeLink, s.put(content)}
	default:
		e.id = s.add(f.path, content, f.attributes, f.head)
		if !s.isOn("core.filemode", true) {
			if e.mode = modeFile; f.head.regular() {
				e.mode = f.head.mode
			}
		}
	}
	f.entries[version] = e
	return e
}

// findPending marks the steps that HEAD lacks. Those come after the last moment at which the file was as HEAD has it.
func (s *survey) findPending(f *file, dirty bool) {
	isHead := func(st *step, version checkpoint.Version, in checkpoint.ID) bool {
		if version.Mode == "" || f.head.absent() {
			return version.Mode == "" && f.head.absent()
		}
		return st.Withheld != checkpoint.TooLarge && s.entry(f, version, Stored{in, st.Path}) == f.head
	}
	first, anchored := len(f.steps), !dirty
	for !anchored && first > 0 {
		st := f.steps[first-1]
		if anchored = isHead(st, st.After, st.turn.After); !anchored {
			first--
			anchored = isHead(st, st.Before, st.turn.Before)
		}
	}
	if first > 0 {
		last := f.steps[first-1]
		for i := first - 1; i >= 0 && !f.steps[i].committed; i-- {
			if f.steps[i].Before == last.After {
				for _, st := range f.steps[i:first] {
					st.reverted = last
				}
			}
		}
	}

	later := f.steps[first:]
	if slices.ContainsFunc(later, func(st *step) bool { return st.Withheld == checkpoint.TooLarge }) {
		f.left = LeftTooLarge
		return
	}
	// With no such moment, HEAD may have some of the steps and not others, and only a merge can tell.
	now := f.head
	for _, st := range later {
		if st.committed {
			continue
		}
		if st.pending = true; !anchored {
			before, after := s.sides(f, st)
			merged, ok := s.merge(before, after, now)
			st.pending, now = !ok || merged != now, merged
		}
		s.pending[st.turn.Number] = s.pending[st.turn.Number] || st.pending
	}
}

// A Standing says whether HEAD lacks any of a turn's changes, and names the commit in HEAD's history that baton made of any.
type Standing struct {
	Pending bool
	Commit  string
}

// Standings returns the standing of each turn, by its number. It runs nothing that the repository names.
func (r *Repo) Standings(ctx context.Context, history History) (map[int]Standing, error) {
	s, err := r.survey(ctx, r.standIn, history, nil)
	standings := map[int]Standing{}
	for _, turn := range history.Turns {
		standings[turn.Number] = Standing{Pending: s.pending[turn.Number]}
	}
	for _, at := range slices.Sorted(maps.Keys(s.files)) {
		for _, st := range s.files[at].steps {
			if st.committed {
				standings[st.turn.Number] = Standing{s.pending[st.turn.Number], st.Commit}
			}
		}
	}
	return standings, err
}
