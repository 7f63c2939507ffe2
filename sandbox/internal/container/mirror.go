package container

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

const (
	mirrorVersion = 1
	// stagingLife is longer than any transfer, so an older staging file was left by a crash.
	stagingLife = 24 * time.Hour
)

// A mirror is the host folder that keeps what has been read of a copy's workspace. It spares
// a walk the files that have not changed, and fills a new container when the last is gone.
// Nothing in it has a name, a mode or a link of the container's choosing.
//
//	index      the last listing; gob, since names may not be UTF-8
//	contents/  the files, by entry.Content
//	written/   a note of each file that baton has written since that listing
//	drafts/    transfers under way
//	shelved    there while no container has anything newer
type mirror struct{ dir string }

type index struct {
	Version int
	// Entries are sorted by path.
	Entries []entry
}

func (m mirror) path(content string) string {
	return filepath.Join(m.dir, "contents", filepath.Base(content))
}

func (m mirror) has(content string) bool {
	_, err := os.Stat(m.path(content))
	return content != "" && err == nil
}

// subfolder makes a folder in the mirror. It never makes the mirror itself, which may have been removed.
func (m mirror) subfolder(name string) (string, error) {
	dir := filepath.Join(m.dir, name)
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", hostfs.Unavailable(err)
	}
	return dir, nil
}

// A kept file is one of the mirror's own, which never change.
type kept struct{ *os.File }

// stage copies content into a new file, which the caller closes, and keeps or removes.
func (m mirror) stage(content io.Reader) (_ *os.File, size int64, err error) {
	dir, err := m.subfolder("drafts")
	if err != nil {
		return nil, 0, err
	}
	if own, is := content.(kept); is {
		name := filepath.Join(dir, rand.Text())
		// Its new time keeps it from passing for a staging file that a crash has left.
		if info, err := own.Stat(); err == nil && os.Chtimes(own.Name(), time.Time{}, time.Now()) == nil && os.Link(own.Name(), name) == nil {
			file, err := os.Open(name)
			return file, info.Size(), hostfs.Unavailable(err)
		}
	}
	file, err := os.CreateTemp(dir, "")
	if err != nil {
		return nil, 0, hostfs.Unavailable(err)
	}
	if size, err = io.Copy(file, content); err != nil {
		file.Close()
		return nil, 0, errors.Join(err, os.Remove(file.Name()))
	}
	return file, size, nil
}

func (m mirror) keep(staging, content string) error {
	if _, err := m.subfolder("contents"); err != nil {
		return err
	}
	return hostfs.Unavailable(os.Rename(staging, m.path(content)))
}

func (m mirror) store(content string, from io.Reader) error {
	staging, _, err := m.stage(from)
	if err != nil {
		return err
	}
	staging.Close()
	return m.keep(staging.Name(), content)
}

func (m mirror) load() (entries []entry, encoded []byte, err error) {
	var stored index
	name := filepath.Join(m.dir, "index")
	if encoded, err = os.ReadFile(name); errors.Is(err, fs.ErrNotExist) {
		stored.Version, err = mirrorVersion, nil
	} else if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&stored)
	}
	switch {
	case err != nil:
		return nil, nil, hostfs.Unavailable(fmt.Errorf("%s cannot be read, and is left as it is: %w", name, err))
	case stored.Version != mirrorVersion:
		return nil, nil, sandbox.Unavailablef("%s has format %d and this baton reads %d: upgrade baton", name, stored.Version, mirrorVersion)
	}
	entries, err = m.withWritten(stored.Entries)
	return entries, encoded, err
}

func (m mirror) lock(ctx context.Context) (unlock func(), _ error) {
	lock := flock.New(filepath.Join(m.dir, "lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return nil, cmp.Or(ctx.Err(), hostfs.Unavailable(err))
	}
	return func() { lock.Close() }, nil
}

// restorable returns what is below the workspace, each file with the last content that was
// read of it. It passes over one that was listed and never read, such as a build's output.
func (m mirror) restorable() (restorable []entry, _ error) {
	entries, _, err := m.load()
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		keep := e.Mode.IsDir() || (e.isLink() && e.Target != "")
		for _, content := range []string{e.Content, e.Earlier} {
			if keep || content == "" {
				continue
			}
			if info, err := os.Stat(m.path(content)); err == nil {
				keep, e.Content, e.Size = true, content, info.Size()
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, hostfs.Unavailable(err)
			}
		}
		if keep && e.Path != sandbox.WorkspaceDir {
			restorable = append(restorable, e)
		}
	}
	return restorable, nil
}

// record replaces what the index says of top with a listing of it, and keeps the staging files
// that are given by content. What that listing could not see stays as it was.
func (m mirror) record(ctx context.Context, top string, listing []entry, staged map[string]string) error {
	if !tree.Within(top, sandbox.WorkspaceDir) {
		return nil
	}
	unlock, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	old, before, err := m.load()
	if err != nil {
		return err
	}
	for content, staging := range staged {
		if err := m.keep(staging, content); err != nil {
			return err
		}
	}
	stored := m.contents()
	merged := merge(old, top, listing, stored)
	var after bytes.Buffer
	if err := gob.NewEncoder(&after).Encode(index{mirrorVersion, merged}); err != nil {
		return err
	}
	if !bytes.Equal(before, after.Bytes()) {
		err = hostfs.WritePrivate(context.WithoutCancel(ctx), filepath.Join(m.dir, "index"), &after)
	}
	if err == nil {
		err = os.RemoveAll(m.writtenDir())
	}
	if err != nil {
		return hostfs.Unavailable(err)
	}
	m.collect(merged, stored)
	return nil
}

func (m mirror) contents() map[string]bool {
	stored := map[string]bool{}
	if dir, err := os.Open(filepath.Join(m.dir, "contents")); err == nil {
		defer dir.Close()
		names, _ := dir.Readdirnames(0)
		for _, name := range names {
			stored[name] = true
		}
	}
	return stored
}

func merge(old []entry, top string, listing []entry, stored map[string]bool) (merged []entry) {
	unseen, folders := map[string]bool{}, map[string]bool{}
	for _, e := range listing {
		unseen[e.Path] = e.Mode.IsDir() && (e.pruned || e.closed)
	}
	earlier := map[string]string{}
	for _, e := range old {
		belowUnseen := unseen[path.Dir(e.Path)]
		unseen[e.Path] = unseen[e.Path] || belowUnseen
		switch {
		case belowUnseen || !tree.Within(e.Path, top):
			if e.Mode.IsDir() || !tree.Within(top, e.Path) {
				merged, folders[e.Path] = append(merged, e), true
			}
		case stored[e.Content]:
			earlier[e.Path] = e.Content
		default:
			earlier[e.Path] = e.Earlier
		}
	}
	for dir := path.Dir(top); dir != "/" && !folders[dir]; dir = path.Dir(dir) {
		merged = append(merged, entry{Path: dir, Mode: fs.ModeDir | 0o755})
	}
	for _, e := range listing {
		if e.Mode.IsRegular() && !stored[e.Content] {
			e.Earlier = earlier[e.Path]
		}
		merged = append(merged, e)
	}
	slices.SortFunc(merged, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	return merged
}

// collect deletes the contents that no entry names, and old staging files. It ignores errors, which cost only space.
func (m mirror) collect(entries []entry, stored map[string]bool) {
	for _, e := range entries {
		delete(stored, e.Content)
		delete(stored, e.Earlier)
	}
	for content := range stored {
		_ = os.Remove(m.path(content))
	}
	staged, _ := os.ReadDir(filepath.Join(m.dir, "drafts"))
	for _, staging := range staged {
		if info, err := staging.Info(); err == nil && time.Since(info.ModTime()) > stagingLife {
			_ = os.Remove(filepath.Join(m.dir, "drafts", staging.Name()))
		}
	}
}
