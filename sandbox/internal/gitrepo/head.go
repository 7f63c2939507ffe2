package gitrepo

import (
	"bytes"
	"cmp"
	"strings"
)

// Head is where a working tree stands. It is zero if that cannot be told.
type Head struct {
	// Branch is empty if HEAD is detached. Commit is empty until the branch has one.
	Branch, Commit string
	// Operation is what git has stopped in the middle of, such as "rebase".
	Operation string
}

func (h Head) String() string {
	commit := h.Commit[:min(len(h.Commit), 7)]
	text := h.Branch + " (" + cmp.Or(commit, "no commit") + ")"
	if h.Branch == "" {
		text = "detached " + commit
	}
	if h.Operation != "" {
		text += ", in the middle of a " + h.Operation
	}
	return text
}

// Encode returns what [DecodeHead] reads. No part has a space.
func (h Head) Encode() string { return h.Branch + " " + h.Commit + " " + h.Operation }

// DecodeHead is the reverse of [Head.Encode].
func DecodeHead(text string) (h Head) {
	h.Branch, text, _ = strings.Cut(text, " ")
	h.Commit, h.Operation, _ = strings.Cut(text, " ")
	return h
}

// An Operation is something that git can stop in the middle of. File is what it keeps in its folder meanwhile.
type Operation struct{ File, Name string }

// Operations lists those that a [Head] tells of.
var Operations = []Operation{
	{"rebase-merge", "rebase"}, {"rebase-apply", "rebase"}, {"MERGE_HEAD", "merge"},
	{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
}

// reftableStub is what HEAD holds where the refs are in binary tables.
const reftableStub = "ref: refs/heads/.invalid"

func (repo *Repo) readHead(r *reader) (h Head) {
	value := strings.TrimSpace(r.text(repo.gitDir + "/HEAD"))
	if value == reftableStub {
		h = repo.askForHead(r.ctx)
	}
	for hops := 0; value != reftableStub && hops < 5; hops++ {
		ref, isSymbolic := strings.CutPrefix(value, "ref: ")
		if !isSymbolic || !strings.HasPrefix(ref, "refs/") || strings.ContainsAny(ref, " \n") || strings.Contains(ref, "..") {
			break
		}
		h.Branch, value = strings.TrimPrefix(ref, "refs/heads/"), repo.readRef(r, ref)
	}
	if IsObjectID(value) {
		h.Commit = value
	}
	if h == (Head{}) {
		return h
	}
	for _, operation := range Operations {
		if r.exists(repo.gitDir + "/" + operation.File) {
			h.Operation = operation.Name
			break
		}
	}
	return h
}

func (repo *Repo) readRef(r *reader, ref string) string {
	if loose := strings.TrimSpace(r.text(repo.commonDir + "/" + ref)); loose != "" {
		return loose
	}
	return PackedRef(r.bytes(repo.commonDir+"/packed-refs", maxList), ref)
}

// PackedRef returns a ref's value in the content of a packed-refs file, or "".
func PackedRef(packed []byte, ref string) string {
	before, _, found := bytes.Cut(packed, []byte(" "+ref+"\n"))
	if !found {
		return ""
	}
	return string(before[bytes.LastIndexByte(before, '\n')+1:])
}

// IsObjectID reports whether text is the full name of an object.
func IsObjectID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}
