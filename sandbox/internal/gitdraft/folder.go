package gitdraft

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxFile is the most that is read into memory of one file, such as an index.
const maxFile = 512 << 20

// A folder is a place in a file system that no link leads out of. What is missing there, or of the wrong kind, reads as nothing.
type folder struct {
	pair  *pair
	files *hostfs.FS
	at    string
}

func (p *pair) hostFolder(dir string) folder {
	return folder{pair: p, files: &hostfs.FS{Root: dir}, at: "."}
}

func (f folder) path(name string) string { return path.Join(f.at, name) }
func (f folder) host(name string) string { return filepath.Join(f.files.Root, f.at, name) }

func isMissing(err error) bool {
	missing := []error{fs.ErrNotExist, sandbox.ErrNotDir, sandbox.ErrNotFile, sandbox.ErrOutside}
	return slices.ContainsFunc(missing, func(kind error) bool { return errors.Is(err, kind) })
}

// found reports whether a call that reads has succeeded.
func (f folder) found(err error) bool {
	if !isMissing(err) {
		f.pair.fail(err)
	}
	return err == nil && f.pair.err == nil
}

func (f folder) stat(name string) tree.Entry {
	entry, err := tree.Stat(f.pair.ctx, f.files, f.path(name))
	f.found(err)
	return entry
}

// stampOf is zero for anything but a file. It lists the folder, since a stat does not tell.
func (f folder) stampOf(name string) tree.Stamp {
	dir, listing, err := tree.List(f.pair.ctx, f.files, f.at)
	if err != nil {
		return tree.Stamp{}
	}
	defer dir.Close()
	if i := slices.IndexFunc(listing, func(l tree.Listed) bool { return l.Name == name && l.Mode.IsRegular() }); i >= 0 {
		return listing[i].Stamp
	}
	return tree.Stamp{}
}

func (f folder) has(name string) bool { return f.stat(name).Exists() }

func (f folder) read(name string) []byte {
	file, err := f.files.Open(f.pair.ctx, f.path(name))
	if !f.found(err) {
		return nil
	}
	defer file.Close()
	info, _ := f.files.Lstat(f.pair.ctx, f.path(name)) // Growing to the size of an index would cost more than reading it.
	data := bytes.NewBuffer(make([]byte, 0, min(info.Size, maxFile)+bytes.MinRead))
	_, err = data.ReadFrom(io.LimitReader(file, maxFile))
	f.pair.fail(err)
	return data.Bytes()
}

func (f folder) names(dir string) (names []string) {
	listing, err := f.files.ReadDir(f.pair.ctx, f.path(dir))
	f.found(err)
	for _, info := range listing {
		names = append(names, info.Name)
	}
	return names
}

// walk lists the files and links at or under some names, with their paths from the folder.
func (f folder) walk(names ...string) (entries []tree.Entry) {
	for _, name := range names {
		walked, err := tree.Walk(f.pair.ctx, f.files, f.path(name), nil)
		f.found(err)
		for _, entry := range walked.Entries {
			if entry.Path = strings.TrimPrefix(entry.Path, f.at+"/"); !entry.IsDir() {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

// stamp tells one state of some files from the next, without reading them.
func stamp(entries ...tree.Entry) string {
	sum := sha256.New()
	for _, e := range entries {
		fmt.Fprintln(sum, e.Path, uint32(e.Mode), e.Size, e.ModTime.UnixNano(), e.Target)
	}
	return string(sum.Sum(nil))
}

func (f folder) put(name string, content io.Reader, opts sandbox.WriteOptions) {
	if there := f.stat(name); there.Exists() && !there.IsFile() {
		f.remove(name)
	}
	if opts.ReplaceLink = true; f.pair.err == nil {
		f.pair.err = f.files.WriteFile(f.pair.ctx, f.path(name), content, opts)
	}
}

// write waits for the disk no more than git does for a ref or an index.
func (f folder) write(name string, data []byte) {
	f.put(name, bytes.NewReader(data), sandbox.WriteOptions{NoSync: true})
}

// copy brings a file from another folder, if it is there, with its permissions and time.
func (f folder) copy(name string, from folder, source tree.Entry) {
	file, err := from.files.Open(f.pair.ctx, from.path(source.Path))
	if f.found(err) {
		defer file.Close()
		f.put(name, file, sandbox.WriteOptions{Perm: source.Mode.Perm(), ModTime: source.ModTime, NoSync: true})
	}
}

func (f folder) mkdir(name string) {
	if f.pair.err == nil {
		f.pair.err = f.files.MkdirAll(f.pair.ctx, f.path(name))
	}
}

func (f folder) link(name, target string) {
	if f.remove(name); f.pair.err == nil {
		f.pair.err = f.files.Symlink(f.pair.ctx, target, f.path(name))
	}
}

func (f folder) remove(name string) {
	if f.pair.err == nil {
		f.found(f.files.RemoveAll(f.pair.ctx, f.path(name)))
	}
}
