package gitdraft

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/tree"
)

// modeAt is where an index entry's mode is among its stat data.
const modeAt = 24

func (p *pair) newHash() hash.Hash {
	if p.checkout.HashSize() == sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// An indexSummary caches what every prompt needs to know of an index file, which takes long to read in a large repository.
type indexSummary struct {
	// of is the stamp of the file that was summarized. It is zero if the file was so new that a later write might get the same stamp.
	of tree.Stamp
	// sum covers what the index stages. It leaves out the stat data, which change without any staging.
	sum string
	// unmerged has the paths that have an entry for each side.
	unmerged []string
}

func (j *job) summaryOf(data []byte) indexSummary {
	sum := sha256.New()
	var previous []byte
	var unmerged []string
	link, _ := gitrepo.ScanIndex(data, j.checkout.HashSize(), func(e gitrepo.IndexEntry) {
		sum.Write(e.Stat[modeAt : modeAt+4])
		sum.Write(e.Object)
		sum.Write(append(e.Path, 0))
		if len(previous) > 0 && bytes.Equal(e.Path, previous) {
			unmerged = append(unmerged, string(e.Path))
		}
		previous = append(previous[:0], e.Path...)
	})
	return indexSummary{sum: string(sum.Sum(link)), unmerged: slices.Compact(unmerged)}
}

// summarize returns last, brought up to date with the index in a folder.
func (j *job) summarize(dir folder, last *indexSummary) *indexSummary {
	began, now := time.Now(), dir.stampOf("index")
	if now != (tree.Stamp{}) && now == last.of {
		return last
	}
	*last = j.summaryOf(dir.read("index"))
	if j.err == nil && now.Settles().Before(began) {
		last.of = now
	}
	return last
}

// An index is an index file in the stand-in, on which baton can run git.
type index struct {
	in   *standIn
	name string
}

// loadIndex gives the stand-in a copy of data, the index of the folder from. The copy keeps the file's time, since git does not trust
// the entries that are as new as their index.
func (s *standIn) loadIndex(name string, from folder, data []byte) index {
	x := index{s, name}
	s.gitDir().remove(name)
	if data == nil {
		return x
	}
	s.gitDir().put(name, bytes.NewReader(data), sandbox.WriteOptions{ModTime: from.stat("index").ModTime, NoSync: true})
	if link, _ := gitrepo.ScanIndex(data, s.checkout.HashSize(), func(gitrepo.IndexEntry) {}); link != nil {
		for _, shared := range from.names(".") {
			if strings.HasPrefix(shared, "sharedindex.") {
				s.gitDir().write(shared, from.read(shared))
			}
		}
		x.git("", "update-index", "--no-split-index")
	}
	return x
}

// indexOf returns an index that has just a commit's files.
func (s *standIn) indexOf(name, commit string) index {
	x := s.loadIndex(name, folder{}, nil)
	x.git("", "read-tree", s.treeish(commit))
	return x
}

func (x index) call(args ...string) call {
	return call{args: args, env: []string{"GIT_INDEX_FILE=" + x.in.gitDir().host(x.name)}}
}

func (x index) git(input string, args ...string) string {
	c := x.call(args...)
	c.input = strings.NewReader(input)
	return strings.TrimSuffix(x.in.output(c), "\n")
}

func (x index) bytes() []byte { return x.in.gitDir().read(x.name) }

// staged returns how the index differs from a commit.
func (x index) staged(commit string) []change {
	return parseChanges(x.git("", "diff-index", "--cached", "-z", "--no-renames", "--ita-invisible-in-index", x.in.treeish(commit), "--"))
}

func (x index) apply(edits map[string]entry) {
	var removals, additions strings.Builder
	for _, at := range slices.Sorted(maps.Keys(edits)) {
		// A removal also drops the sides of a conflict.
		removals.WriteString("0 " + strings.Repeat("00", x.in.checkout.HashSize()) + "\t" + at + "\x00")
		if e := edits[at]; e.exists() {
			additions.WriteString(e.Mode + " " + e.ID + "\t" + at + "\x00")
		}
	}
	if len(edits) > 0 {
		x.git(removals.String()+additions.String(), "update-index", "-z", "--index-info")
	}
}

// refresh has git note the checkout's files that are as the index has them, so that it need not read them again.
func (x index) refresh() {
	c := x.call("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
	c.mayDeny = true
	x.in.run(c)
}

// carryStaged returns the edits that move an index from one commit to another, and keep the changes that are staged in it. It updates
// staged to what is staged afterwards. Where a staged change does not merge, the commit's version wins, and the path is in clashes.
func (s *standIn) carryStaged(staged map[string]entry, from, to string) (edits map[string]entry, clashes []string) {
	edits = map[string]entry{}
	for _, c := range s.diff(from, to) {
		edits[c.path] = c.to
		if version, isStaged := staged[c.path]; isStaged {
			merged, ok := s.merge(c.from, c.to, version)
			delete(staged, c.path)
			if !ok {
				clashes = append(clashes, c.path)
			} else if merged != c.to {
				edits[c.path], staged[c.path] = merged, merged
			}
		}
	}
	return edits, clashes
}

// followIndex gives the draft, whose HEAD is about to move to tip, the user's index with the draft's own commits.
// base is the checkout's commit as the draft sees it. With keep, what the agent has staged stays so.
func (j *job) followIndex(users []byte, base, tip string, keep bool) {
	var next index
	var theirs []change
	unreadable := j.try(func() {
		next = j.loadIndex("next", j.checkoutGit, users)
		theirs = next.staged(j.checkout.Head.Commit)
	})
	if unreadable != nil {
		j.notef("What is staged in the checkout is not staged in your draft: %v.", unreadable)
	}
	edits, staged := map[string]entry{}, map[string]entry{}
	for _, c := range theirs {
		at, inside := strings.CutPrefix(c.path, j.prefix)
		if inside && c.unmerged { // The user's merge is not the draft's.
			edits[at] = c.from
		} else if inside {
			staged[at] = c.to
		}
	}
	if j.prefix != "" || unreadable != nil {
		next, edits = j.indexOf("next", base), maps.Clone(staged)
	}
	carried, _ := j.carryStaged(staged, base, tip)
	maps.Copy(edits, carried)

	old := j.draftGit.read("index")
	if keep && old != nil {
		_ = j.try(func() { maps.Copy(edits, j.stagedByAgent(old, tip)) }) // If git cannot read it, the files still have that work.
	}
	next.apply(edits)
	j.giveObjectsToDraft()
	if data := next.bytes(); data == nil {
		j.draftGit.remove("index")
	} else {
		data = j.withDraftStats(data, old)
		j.draftGit.put("index", bytes.NewReader(data), sandbox.WriteOptions{ModTime: j.draftGit.stat("index").ModTime, NoSync: true})
	}
	j.state.Staged = staged
}

// stagedByAgent returns what the agent has staged, as it would be on top of another commit.
func (j *job) stagedByAgent(data []byte, tip string) map[string]entry {
	staged := map[string]entry{}
	for _, c := range j.loadIndex("old", j.draftGit, data).staged(j.head.Commit) {
		if users, known := j.state.Staged[c.path]; !c.unmerged && (!known || users != c.to) {
			staged[c.path] = c.to
		}
	}
	if len(staged) > 0 {
		j.carryStaged(staged, j.head.Commit, tip)
	}
	return staged
}

// filesWithMarkers lists the draft's files that git could not merge, and that still have its markers.
// `git stash pop` and `git merge --squash` leave those with no operation under way.
func (j *job) filesWithMarkers() []string {
	return slices.DeleteFunc(slices.Clone(j.summarize(j.draftGit, &j.draftIndex).unmerged), func(at string) bool {
		file, _ := j.workingFile(j.draftGit.files, at)
		return !firstMarker.Match(file.Data)
	})
}

var firstMarker = regexp.MustCompile(`(?m)^<{7,} `)
