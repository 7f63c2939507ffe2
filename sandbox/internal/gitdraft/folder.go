package gitdraft

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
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

// A folder is a host folder whose calls no link leads out of. Its methods return no errors, and keep a failure in the pair. What is
// missing, or of the wrong kind, reads as empty.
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

// found reports whether a read has succeeded. It keeps err as the pair's failure, unless that only says that the file is missing.
func (f folder) found(err error) bool {
	if !tree.Vanished(err) {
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
	// The buffer starts at the file's size, since growing it for a large index would cost more than the reading.
	info, _ := f.files.Lstat(f.pair.ctx, f.path(name))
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
			entry.Path = strings.TrimPrefix(entry.Path, f.at+"/")
			if !entry.IsDir() {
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
	opts.ReplaceLink = true
	if f.pair.err == nil {
		f.pair.err = f.files.WriteFile(f.pair.ctx, f.path(name), content, opts)
	}
}

// write replaces a file. It does not wait for the disk, as git does not for a ref or an index.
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
	f.remove(name)
	if f.pair.err == nil {
		f.pair.err = f.files.Symlink(f.pair.ctx, target, f.path(name))
	}
}

func (f folder) remove(name string) {
	if f.pair.err == nil {
		f.found(f.files.RemoveAll(f.pair.ctx, f.path(name)))
	}
}
