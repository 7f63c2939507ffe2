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

// A survey compares a sandbox's turns with HEAD, file by file.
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
	path  string
	head  entry
	steps []*step
	// takenBack are further steps, which the user has discarded with git, an editor, an undo or a restore.
	takenBack  []*step
	attributes map[string]string
	// left is why no commit takes it, if none does.
	left string
	// entries has the versions that have been loaded, as git would store them.
	entries map[checkpoint.Version]entry
}

// A step is one turn's edit of a file.
type step struct {
	Edit
	turn *Turn
	// committed means that HEAD descends from the edit's Commit, and pending that HEAD lacks the edit.
	committed, pending bool
	// reverted means that it led away from the file as HEAD has it, and that a later step led back.
	reverted bool
}

func (st *step) tooLarge() bool { return st.Withheld == checkpoint.TooLarge }

// survey finds out what HEAD lacks. A secret counts only if it is among named.
func (r *Repo) survey(ctx context.Context, git runner, history History, named []string) (*survey, error) {
	s := &survey{history: history, files: map[string]*file{}, pending: map[int]bool{}}
	s.blobs = blobs{Repo: r, ctx: ctx, git: git, memory: map[string][]byte{}}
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
	paths := slices.Collect(maps.Keys(s.files))
	attributes, err := git.attributes(ctx, paths)
	s.note(err)
	dirty, err := r.dirty(ctx, paths...)
	s.note(err)
	var latest []side
	for _, f := range s.files {
		f.attributes = attributes[f.path]
		if st := f.steps[len(f.steps)-1]; f.left == "" && dirty[f.path] && !f.head.absent() && !st.tooLarge() {
			latest = append(latest, f.before(st), f.after(st))
		}
	}
	s.load(latest)
	for _, f := range s.files {
		if f.left == "" {
			s.classifySteps(f, dirty[f.path])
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

// A side is a file before or after a step.
type side struct {
	*file
	checkpoint.Version
	at Stored
}

func (f *file) before(st *step) side { return side{f, st.Before, Stored{st.turn.Before, st.Path}} }
func (f *file) after(st *step) side  { return side{f, st.After, Stored{st.turn.After, st.Path}} }

// entry returns a side as git would store it.
func (s *survey) entry(of side) entry {
	s.load([]side{of})
	return of.entries[of.Version]
}

// load fetches the sides that are not yet known. One request for many is much quicker than one for each.
func (s *survey) load(sides []side) {
	sides = slices.DeleteFunc(sides, func(of side) bool { return of.Mode == "" || !of.entries[of.Version].absent() })
	for batch := range slices.Chunk(sides, 1000) {
		if s.err != nil {
			return
		}
		asked := make([]Stored, len(batch))
		for i, of := range batch {
			asked[i] = of.at
		}
		for content, err := range s.history.Read(s.ctx, asked) {
			s.note(err)
			if s.err != nil {
				return
			}
			of := batch[0]
			of.entries[of.Version] = s.convert(of, content)
			batch = batch[1:]
		}
	}
}

// convert returns a side with this content as git would store it, given the repository's settings on links and modes.
func (s *survey) convert(of side, content []byte) entry {
	if of.Mode == modeLink || (of.head.mode == modeLink && !s.isOn("core.symlinks", true)) {
		return entry{modeLink, s.put(content)}
	}
	e := entry{of.Mode, s.add(of.path, content, of.attributes, of.head)}
	if !s.isOn("core.filemode", true) {
		e.mode = modeFile
		if of.head.regular() {
			e.mode = of.head.mode
		}
	}
	return e
}

// A Standing says whether HEAD lacks any of a turn's changes. Commit is one that baton made of the turn, if HEAD descends from it.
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
