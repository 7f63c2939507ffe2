package gitdraft

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A File is a version of a working file. Data is a link's target. The zero File is its absence.
type File struct {
	Mode fs.FileMode
	Data []byte
}

// Exists reports whether anything is there.
func (f File) Exists() bool { return f.Mode != 0 }

func (f File) regular() bool { return f.Exists() && f.Mode.IsRegular() }

func (f File) same(other File) bool {
	return f.Exists() == other.Exists() && f.Mode.Type() == other.Mode.Type() && bytes.Equal(f.Data, other.Data)
}

// mergeFiles is not ok if the three do not merge by line.
func mergeFiles(base, left, right File) (_ File, ok bool) {
	switch {
	case base.same(left):
		return right, true
	case base.same(right) || left.same(right):
		return left, true
	case !base.regular() || !left.regular() || !right.regular():
		return File{}, false
	}
	right.Data, ok = checkpoint.MergeLines(base.Data, left.Data, right.Data)
	return right, ok
}

// working reads a file of the repository from a checkpoint of the workspace. It is not ok for a folder, or a file too large to store.
func (j *job) working(files sandbox.FS, at string) (_ File, ok bool) {
	at = path.Join(j.opts.At, at)
	found, err := tree.Stat(j.ctx, files, at)
	switch {
	case err != nil || !found.Exists() || found.IsDir():
		return File{}, err == nil && !found.IsDir()
	case found.IsLink():
		return File{fs.ModeSymlink | 0o777, []byte(found.Target)}, true
	}
	file, err := files.Open(j.ctx, at)
	if err != nil {
		return File{}, false
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return File{found.Mode | 0o400, data}, err == nil
}

// filtered returns those of the paths that go through a program of the user's, such as LFS. Their commits cannot be compared with files.
func (s *standIn) filtered(paths []string) map[string]bool {
	var input strings.Builder
	for _, at := range paths {
		input.WriteString(s.prefix + at + "\x00")
	}
	found := map[string]bool{}
	answers := strings.Split(s.git(input.String(), "check-attr", "-z", "--stdin", "filter"), "\x00")
	for ; len(answers) > 3; answers = answers[3:] {
		found[strings.TrimPrefix(answers[0], s.prefix)] = answers[2] != "unspecified" && answers[2] != "unset"
	}
	return found
}

// entryOf returns a working file as git would commit it. It asks git only if the file is none of the likely versions.
func (s *standIn) entryOf(at string, file File, likely ...entry) entry {
	if !file.Exists() {
		return entry{}
	}
	made := entry{regularMode, s.idOf("blob", file.Data)}
	store := []string{"hash-object", "-w", "--stdin", "--path=" + s.prefix + at}
	switch {
	case !file.Mode.IsRegular():
		made.Mode, store = linkMode, store[:3]
	case !s.checkout.IsOn("core.filemode", true):
		if i := slices.IndexFunc(likely, entry.regular); i >= 0 {
			made.Mode = likely[i].Mode
		}
	case file.Mode&0o100 != 0:
		made.Mode = executableMode
	}
	if !slices.ContainsFunc(likely, func(e entry) bool { return e.ID == made.ID }) {
		made.ID = s.git(string(file.Data), store...)
	}
	return made
}

// withoutOthersWork takes out of some commits what the checkout had uncommitted, and not from this agent, as `git commit -a` sweeps it up.
// committed is the checkout's commit under them. If no file was edited and they cannot do without it, committing it was the point.
func (j *job) withoutOthersWork(commits []commit, committed string, opts FollowOptions) (tip string, changed bool) {
	last := commits[len(commits)-1].id
	heads, taken := j.files(committed), []string{}
	others := map[string]entry{}
	var paths []string
	for _, c := range commits {
		for _, change := range j.diff(c.parent, c.id) {
			paths = append(paths, change.path)
		}
	}
	filtered := j.filtered(paths)

	r := replay{onto: commits[0].parent, adjust: func(at string, version entry) entry {
		head := heads[at]
		if version == head || filtered[at] || version.Mode == submoduleMode || head.Mode == submoduleMode {
			return version
		}
		if _, known := others[at]; !known {
			others[at] = head
			if file, ok := j.othersFile(opts.Before, at); ok {
				others[at] = j.entryOf(at, file, head, version)
			}
		}
		without, ok := j.merge(others[at], head, version)
		if staged, isStaged := j.state.Staged[at]; isStaged && (!ok || version == staged) {
			without, ok = j.merge(staged, head, version)
		}
		if !ok {
			j.fail(fmt.Errorf("their change to %q builds on uncommitted work of others", at))
		}
		if without != version && !slices.Contains(taken, at) {
			taken = append(taken, at)
		}
		return without
	}}
	err := j.try(func() { tip = j.replay(commits, &r) })
	if !opts.Edited && (err != nil || r.changed == 0) {
		return last, false
	}
	if j.fail(err); j.err != nil || tip == last {
		return last, false
	}
	j.replayed(r)
	j.noteForBoth("Uncommitted work of others was left out of %s's commits, and stays uncommitted: %s.", j.opts.Agent, some(taken))
	return tip, true
}

func some(paths []string) string {
	const most = 5
	text := strings.Trim(strings.ReplaceAll(fmt.Sprintf("%q", paths[:min(len(paths), most)]), `" "`, `", "`), "[]")
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}

// ownEdit is what the agent has landed in one file since that was last committed, which is the agent's to commit.
type ownEdit struct {
	Without, With File
	// Whole means that the file was too large to keep, and all of it counts as the agent's.
	Whole bool
}

const maxOwnEdit = 1 << 20

func ownEditFile(at string) string { return fmt.Sprintf("own/%x", sha256.Sum256([]byte(at))) }

// othersFile returns a file of the checkout without the agent's own landed work. It is not ok if there is no telling.
func (j *job) othersFile(checkout sandbox.FS, at string) (_ File, ok bool) {
	file, ok := j.working(checkout, at)
	var own ownEdit
	if data := j.hostFolder(j.opts.Dir).read(ownEditFile(at)); !ok || gob.NewDecoder(bytes.NewReader(data)).Decode(&own) != nil {
		return file, ok
	}
	if without, ok := mergeFiles(own.With, own.Without, file); ok || own.Whole {
		return without, !own.Whole
	}
	return file, true
}

// Landed notes that the agent has changed some files of the checkout, which are given by their paths in the repository.
func (r *Repo) Landed(ctx context.Context, before, after sandbox.FS, paths []string) error {
	if !r.state.Made {
		return nil
	}
	j := r.newJob(ctx)
	for _, at := range paths {
		without, readBefore := j.othersFile(before, at)
		with, readAfter := j.working(after, at)
		own := ownEdit{Without: without, With: with}
		if !readBefore || !readAfter || max(len(with.Data), len(without.Data)) > maxOwnEdit {
			own = ownEdit{Whole: true}
		}
		var data bytes.Buffer
		j.fail(gob.NewEncoder(&data).Encode(own))
		j.hostFolder(r.opts.Dir).write(ownEditFile(at), data.Bytes())
	}
	return j.err
}

// siftOwn forgets the agent's landed work in the files that have been committed on the way to base.
func (j *job) siftOwn(base string) {
	dir := j.hostFolder(j.opts.Dir)
	if base == j.state.Base || len(dir.names("own")) == 0 {
		return
	}
	if j.try(func() {
		for _, c := range j.diff(j.state.Base, base) {
			dir.remove(ownEditFile(c.path))
		}
	}) != nil {
		dir.remove("own")
	}
}
