package gitdraft

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
)

// An entry is a path's version in a commit or an index. The zero entry is its absence.
type entry struct{ Mode, ID string }

const regularMode, executableMode, linkMode, submoduleMode = "100644", "100755", "120000", "160000"

func (e entry) exists() bool  { return e != entry{} }
func (e entry) regular() bool { return e.Mode == regularMode || e.Mode == executableMode }

type change struct {
	path     string
	from, to entry
	unmerged bool
}

// parseChanges reads git's raw format for a diff, with -z.
func parseChanges(raw string) (changes []change) {
	version := func(mode, id string) entry {
		if mode == "000000" {
			return entry{}
		}
		return entry{mode, id}
	}
	for records := strings.Split(raw, "\x00"); len(records) > 2; records = records[2:] {
		if f := strings.Fields(strings.TrimPrefix(records[0], ":")); len(f) == 5 {
			changes = append(changes, change{records[1], version(f[0], f[2]), version(f[1], f[3]), f[4] == "U"})
		}
	}
	return changes
}

func (p *pair) idOf(kind string, content []byte) string {
	sum := p.newHash()
	fmt.Fprintf(sum, "%s %d\x00", kind, len(content))
	sum.Write(content)
	return hex.EncodeToString(sum.Sum(nil))
}

// treeish lets the empty tree stand for the time before the first commit.
func (p *pair) treeish(commit string) string { return cmp.Or(commit, p.idOf("tree", nil)) }

func (s *standIn) diff(from, to string) []change {
	if from == to {
		return nil
	}
	return parseChanges(s.git("", "diff-tree", "-r", "-z", "--no-renames", s.treeish(from), s.treeish(to), "--"))
}

func (s *standIn) files(commit string) map[string]entry {
	files := map[string]entry{}
	for _, c := range s.diff("", commit) {
		files[c.path] = c.to
	}
	return files
}

// mergeValues merges a single value three ways. It is not ok if both sides changed it differently.
func mergeValues[T comparable](base, left, right T) (_ T, ok bool) {
	if left == base {
		return right, true
	}
	return left, right == base || right == left
}

// merge merges three ways, by line, as a landing merges files.
func (s *standIn) merge(base, left, right entry) (entry, bool) {
	if picked, ok := mergeValues(base, left, right); ok || !base.regular() || !left.regular() || !right.regular() {
		return picked, ok
	}
	mode, _ := mergeValues(base.Mode, left.Mode, right.Mode)
	id, ok := mergeValues(base.ID, left.ID, right.ID)
	if !ok {
		var merged []byte
		if merged, ok = checkpoint.MergeLines(s.object("blob", base.ID), s.object("blob", left.ID), s.object("blob", right.ID)); ok {
			id = s.git(string(merged), "hash-object", "-w", "--stdin")
		}
	}
	return entry{mode, id}, ok
}

// A commit is one of the draft's own.
type commit struct {
	id string
	// parent is the first, and is empty for a root.
	parent  string
	isMerge bool
}

// commits lists what leads to tip along first parents, oldest first, without what the others lead to.
func (s *standIn) commits(tip string, without ...string) (commits []commit) {
	if tip == "" || slices.Contains(without, tip) {
		return nil
	}
	wanted := revisions([]string{tip}, without...)
	listing := s.git(wanted, "rev-list", "--ignore-missing", "--first-parent", "--reverse", "--parents", "--stdin")
	for line := range strings.Lines(listing) {
		ids := append(strings.Fields(line), "")
		commits = append(commits, commit{id: ids[0], parent: ids[1], isMerge: len(ids) > 3})
	}
	return commits
}

// A replay makes commits anew on top of another, and touches no working file.
type replay struct {
	onto string
	// prefix goes before each path.
	prefix string
	// adjust, if set, changes a version of a path in one of the commits.
	adjust func(at string, version entry) entry
	// pushed are the commits that must stay as they are.
	pushed map[string]bool

	// The rest are results. successors leads from each commit that was made anew to its replacement. changed counts the commits that
	// still change something, and unsigned says that one has lost its signature.
	successors map[string]string
	changed    int
	unsigned   bool
}

// replay returns the new tip. A commit that needs no change stays as it is, and one with nothing left to change is dropped.
func (s *standIn) replay(commits []commit, r *replay) (tip string) {
	var x index
	var files map[string]entry
	for tip = r.onto; len(commits) > 0 && s.err == nil; commits = commits[1:] {
		c := commits[0]
		changes, same := s.diff(c.parent, c.id), tip == c.parent && r.prefix == ""
		for i, was := range changes {
			if r.adjust != nil {
				changes[i].from, changes[i].to = r.adjust(was.path, was.from), r.adjust(was.path, was.to)
			}
			same = same && changes[i] == was
		}
		if same {
			tip, r.changed = c.id, r.changed+min(len(changes), 1)
			continue
		}
		if r.pushed[c.id] {
			s.fail(errors.New("they are on a remote already, and would have to be rewritten"))
		}
		if files == nil {
			x, files = s.indexOf("replay", tip), s.files(tip)
		}
		edits := s.edit(files, changes, r.prefix)
		if len(edits) > 0 || len(changes) == 0 || c.isMerge {
			x.apply(edits)
			text, signed := rewriteCommit(s.object("commit", c.id), x.git("", "write-tree", "--missing-ok"), tip)
			tip = s.git(string(text), "hash-object", "-w", "-t", "commit", "--stdin")
			r.changed, r.unsigned = r.changed+min(len(edits), 1), r.unsigned || signed
		}
		setOrDelete(&r.successors, c.id, tip)
	}
	return tip
}

// edit merges changes into files, and returns what that has changed.
func (s *standIn) edit(files map[string]entry, changes []change, prefix string) map[string]entry {
	edits := map[string]entry{}
	for _, c := range changes {
		at := prefix + c.path
		merged, ok := s.merge(c.from, files[at], c.to)
		if !ok {
			s.fail(fmt.Errorf("their change to %q does not merge with the checkout's commits", c.path))
		} else if merged != files[at] {
			edits[at], files[at] = merged, merged
		}
	}
	for at, e := range files { // Git would drop one of the two without a word.
		for dir := path.Dir(at); e.exists() && dir != "." && dir != "/"; dir = path.Dir(dir) {
			if files[dir].exists() {
				s.fail(fmt.Errorf("%q would be both a file and a folder", dir))
			}
		}
	}
	return edits
}

// rewriteCommit gives a commit's text another tree and first parent. A signature would no longer hold, so it goes.
func rewriteCommit(text []byte, tree, parent string) (_ []byte, signed bool) {
	header, message, _ := bytes.Cut(text, []byte("\n\n"))
	made := []byte("tree " + tree + "\n")
	if parent != "" {
		made = append(made, "parent "+parent+"\n"...)
	}
	parents, skipping := 0, false
	for line := range bytes.SplitSeq(header, []byte("\n")) {
		switch field, _, _ := bytes.Cut(line, []byte(" ")); string(field) {
		case "": // It continues the line before.
		case "gpgsig", "gpgsig-sha256":
			skipping, signed = true, true
		case "parent":
			parents++
			skipping = parents == 1
		default:
			skipping = string(field) == "tree"
		}
		if !skipping {
			made = append(append(made, line...), '\n')
		}
	}
	return append(append(made, '\n'), message...), signed
}
