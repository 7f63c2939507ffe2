package gitdraft

import (
	"bytes"
	"crypto/sha256"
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

// workingFile reads a file of the repository from a checkpoint of the workspace. It is not ok for a folder, or a file too large to store.
func (j *job) workingFile(files sandbox.FS, at string) (_ File, ok bool) {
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

// pointsTo reports whether a committed version is what LFS leaves in place of a file.
func (s *standIn) pointsTo(version entry, file File) bool {
	return version.regular() && file.regular() &&
		bytes.Contains(s.object("blob", version.ID), fmt.Appendf(nil, "oid sha256:%x\n", sha256.Sum256(file.Data)))
}

// fileOf returns a committed version as git would check it out. It starts no process if likely turns out to be that version.
func (s *standIn) fileOf(at string, version entry, likely File) File {
	switch {
	case !version.exists():
		return File{}
	case likely.Exists() && s.idOf("blob", likely.Data) == version.ID:
		return likely
	case version.Mode == linkMode:
		return File{fs.ModeSymlink | 0o777, s.object("blob", version.ID)}
	}
	file := File{0o644, []byte(s.output(call{args: []string{"cat-file", "--filters", "--path=" + s.prefix + at, version.ID}}))}
	if version.Mode == executableMode {
		file.Mode = 0o755
	}
	return file
}
