package git

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
)

const (
	modeFile      = "100644"
	modeLink      = "120000"
	modeSubmodule = "160000"
)

// An entry is a file as git stores it, in a tree or in the index. The zero entry is its absence.
type entry struct{ mode, id string }

func (e entry) absent() bool  { return e == entry{} }
func (e entry) regular() bool { return strings.HasPrefix(e.mode, "100") }

// blobs holds file contents by their git ids. New ones stay out of the repository until a commit needs them.
// Its methods return no errors: the first failure is kept in err, after which their answers are worthless.
type blobs struct {
	*Repo
	ctx context.Context
	git runner
	err error
	// memory holds contents until they add up to maxHeld. The rest are files in the temporary folder.
	memory map[string][]byte
	held   int
}

const maxHeld = 128 << 20

func (b *blobs) note(err error) { b.err = cmp.Or(b.err, err) }

func (b *blobs) file(id string) string { return filepath.Join(b.scratch, id) }

func (b *blobs) idOf(content []byte) string {
	hash := sha1.New()
	if b.usesSHA256() {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(content))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}

// put keeps content, and returns its id.
func (b *blobs) put(content []byte) string {
	id := b.idOf(content)
	switch _, known := b.memory[id]; {
	case known:
	case b.held+len(content) <= maxHeld:
		b.memory[id] = content
		b.held += len(content)
	default:
		b.note(os.WriteFile(b.file(id), content, 0o600))
	}
	return id
}

// read returns a content that was put, or else fetches it from the repository.
func (b *blobs) read(id string) []byte {
	if content, known := b.memory[id]; known {
		return content
	}
	content, err := os.ReadFile(b.file(id))
	if err != nil && b.err == nil {
		content, b.err = b.git.run(b.ctx, nil, "cat-file", "blob", id)
		b.put(content)
	}
	return content
}

// store writes to the repository those of the entries' contents that may be new to it.
func (b *blobs) store(entries map[string]entry) error {
	var files []byte
	for _, e := range entries {
		if content, known := b.memory[e.id]; known {
			delete(b.memory, e.id)
			if err := os.WriteFile(b.file(e.id), content, 0o600); err != nil {
				return err
			}
		}
		if !e.absent() && exists(b.file(e.id)) {
			files = append(files, b.file(e.id)+"\n"...)
		}
	}
	_, err := b.git.run(b.ctx, files, "hash-object", "-w", "--no-filters", "--stdin-paths")
	return err
}

// gitConverts reports whether `git add` would change content on its way in. committed is HEAD's version of the file.
func (b *blobs) gitConverts(content []byte, attributes map[string]string, committed entry) bool {
	has := func(name string) bool { return attributes[name] != "" && attributes[name] != "unset" }
	if has("filter") || has("ident") || has("working-tree-encoding") {
		return true
	}
	crlf, text := []byte("\r\n"), cmp.Or(attributes["text"], attributes["crlf"])
	normalizes := text != "unset" && (text != "" || has("eol") || b.isOn("core.autocrlf", false))
	if !normalizes || !bytes.Contains(content, crlf) {
		return false
	}
	// Where git has to guess what is text, it leaves alone a file that was committed with CRLF. hash-object does not know that.
	guesses := text == "auto" || (text == "" && !has("eol"))
	return !guesses || !committed.regular() || !bytes.Contains(b.read(committed.id), crlf)
}

// add keeps content as `git add` would store it at path, and returns its id.
func (b *blobs) add(path string, content []byte, attributes map[string]string, committed entry) string {
	if !b.gitConverts(content, attributes, committed) || b.err != nil {
		return b.put(content)
	}
	objects := filepath.Join(b.scratch, "objects")
	b.note(os.MkdirAll(objects, 0o700))
	aside := b.git.with("GIT_OBJECT_DIRECTORY=" + objects)
	id, err := aside.run(b.ctx, content, "hash-object", "-w", "--stdin", "--path="+path)
	if err == nil {
		content, err = aside.run(b.ctx, nil, "cat-file", "blob", strings.TrimSpace(string(id)))
	}
	b.note(err)
	return b.put(content)
}

// merge takes the change from before to after, and applies it to onto. ok is false for a conflict.
func (b *blobs) merge(before, after, onto entry) (merged entry, ok bool) {
	merged, ok = pick(before, after, onto)
	if ok || !before.regular() || !after.regular() || !onto.regular() {
		return merged, ok
	}
	merged.mode, _ = pick(before.mode, after.mode, onto.mode) // A regular file has one of two modes, so they cannot all differ.
	if merged.id, ok = pick(before.id, after.id, onto.id); ok {
		return merged, true
	}
	content, ok := checkpoint.MergeLines(b.read(before.id), b.read(after.id), b.read(onto.id))
	if !ok {
		return onto, false
	}
	return entry{merged.mode, b.put(content)}, true
}

// pick merges one value three ways. It is not ok if all three differ.
func pick[T comparable](before, after, onto T) (merged T, ok bool) {
	if onto == before {
		return after, true
	}
	return onto, before == after || onto == after
}

// tree lists a commit's files, by their paths from the top. With no commit there are none.
func (b *blobs) tree(commit string) map[string]entry {
	files := map[string]entry{}
	if commit == "" {
		return files
	}
	records, err := b.git.records(b.ctx, nil, "ls-tree", "-r", "-z", commit)
	b.note(err)
	for _, record := range records {
		about, path, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about)
		files[path] = entry{fields[0], fields[2]}
	}
	return files
}
