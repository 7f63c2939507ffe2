package tree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox"
)

// Progress is how far a copy has come, in files and their bytes.
type Progress struct {
	Files, TotalFiles int
	Bytes, TotalBytes int64
}

// CopyOptions adjusts [Tree.Copy].
type CopyOptions struct {
	// Under puts the copy in this folder of the destination.
	Under string
	// Unwatched says that nobody uses the destination yet, so that a new file need
	// not appear all at once.
	Unwatched bool
	// Progress is called often, and never twice at once.
	Progress func(Progress)
}

// Hash fills in each file's Sum. Files that cannot be read move to Skipped.
func (t *Tree) Hash(ctx context.Context, fsys sandbox.FS) error {
	return t.eachFile(ctx, fsys, nil, func(_ context.Context, _ sandbox.FS, entry *Entry, content io.Reader) (err error) {
		entry.Sum, entry.Size, err = Digest(content)
		return err
	})
}

// Read passes each file's content to use, from several workers. Files that cannot be read move to Skipped.
func (t *Tree) Read(ctx context.Context, fsys sandbox.FS, use func(Entry, io.Reader) error) error {
	return t.eachFile(ctx, fsys, nil, func(_ context.Context, _ sandbox.FS, entry *Entry, content io.Reader) error {
		return use(*entry, content)
	})
}

// read passes content to consume, and sets Sum and Size to those of what that has read.
func (e *Entry) read(content io.Reader, consume func(io.Reader) error) error {
	hash := sha256.New()
	e.Size = 0
	err := consume(io.TeeReader(content, WriterFunc(func(p []byte) {
		hash.Write(p)
		e.Size += int64(len(p))
	})))
	hash.Sum(e.Sum[:0])
	return err
}

// cursor returns a file system's faster view for a run of neighbours, if it has one.
func cursor(fsys sandbox.FS) (view sandbox.FS, done func()) {
	if fast, ok := fsys.(interface{ Cursor() (sandbox.FS, func()) }); ok {
		return fast.Cursor()
	}
	return fsys, func() {}
}

// A fileUser reads the content of one entry. to is its worker's view of the destination.
type fileUser func(ctx context.Context, to sandbox.FS, entry *Entry, content io.Reader) error

// eachFile calls use for each file, from several workers. A file that cannot be read moves to Skipped.
// Each worker takes a run of neighbours, since writers in one folder wait for each other in the kernel.
func (t *Tree) eachFile(ctx context.Context, from, to sandbox.FS, use fileUser) error {
	const run = 64
	var mu sync.Mutex
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0)+1, 8))
	for entries := range slices.Chunk(t.Entries, run) {
		workers.Go(func() error {
			from, doneReading := cursor(t.Files(from))
			defer doneReading()
			to, doneWriting := cursor(to)
			defer doneWriting()
			for i := range entries {
				entry := &entries[i]
				if !entry.IsFile() {
					continue
				}
				file, err := from.Open(ctx, entry.Path)
				skip := err != nil
				if err == nil {
					err = use(ctx, to, entry, file)
					file.Close()
					_, skip = errors.AsType[LeftOut](err)
				}
				if skip {
					mu.Lock()
					err, *entry = t.leaveOut(entry.Path, err), Entry{}
					mu.Unlock()
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := workers.Wait()
	t.Entries = slices.DeleteFunc(t.Entries, func(e Entry) bool { return !e.Exists() })
	slices.SortFunc(t.Skipped, func(a, b Skip) int { return strings.Compare(a.Path, b.Path) })
	return err
}

// Copy writes the tree's entries, keeping modes and times, and fills in the Sum of what it wrote. It removes
// only what is in an entry's way. It does not wait for the disk, since the files exist elsewhere too.
func (t *Tree) Copy(ctx context.Context, from, to sandbox.FS, opts CopyOptions) error {
	if opts.Unwatched {
		return fill(ctx, to, func(to sandbox.FS) error { return t.copy(ctx, from, to, opts) })
	}
	return t.copy(ctx, from, struct{ sandbox.FS }{to}, opts) // The wrapper hides the cursor, whose writes are not atomic.
}

func (t *Tree) copy(ctx context.Context, from, to sandbox.FS, opts CopyOptions) error {
	moved := func(entry Entry) Entry {
		entry.Path = path.Join(opts.Under, entry.Path)
		return entry
	}
	var progress Progress
	var folders []Entry
	for _, entry := range t.Entries {
		if entry.IsFile() {
			progress.TotalFiles, progress.TotalBytes = progress.TotalFiles+1, progress.TotalBytes+entry.Size
		} else if err := Put(ctx, to, moved(entry), nil, false); err != nil {
			return err
		}
		if entry.IsDir() {
			folders = append(folders, moved(entry))
		}
	}

	var mu sync.Mutex
	advance := func(files, bytes int) {
		mu.Lock()
		defer mu.Unlock()
		progress.Files, progress.Bytes = progress.Files+files, progress.Bytes+int64(bytes)
		if opts.Progress != nil {
			opts.Progress(progress)
		}
	}
	err := t.eachFile(ctx, from, to, func(ctx context.Context, to sandbox.FS, entry *Entry, content io.Reader) error {
		defer advance(1, 0)
		return entry.read(io.TeeReader(content, WriterFunc(func(p []byte) { advance(0, len(p)) })), func(content io.Reader) error {
			return Put(ctx, to, moved(*entry), content, false)
		})
	})
	if err != nil {
		return err
	}
	return Seal(ctx, to, folders)
}

// CopyFile copies one file durably, and returns it as it was written.
func CopyFile(ctx context.Context, from, to sandbox.FS, entry Entry) (Entry, error) {
	file, err := from.Open(ctx, entry.Path)
	if err != nil {
		return Entry{}, err
	}
	defer file.Close()
	err = entry.read(file, func(content io.Reader) error { return Put(ctx, to, entry, content, true) })
	return entry, err
}

// Put makes one entry, replacing a file, link or empty folder that is there. A
// folder gets its permissions later, from [Seal], since they may forbid writing.
func Put(ctx context.Context, to sandbox.FS, entry Entry, content io.Reader, durable bool) error {
	if stream, ok := to.(loading); ok {
		return stream.put(entry, content)
	}
	if entry.IsFile() {
		opts := sandbox.WriteOptions{Perm: entry.Mode, ModTime: entry.ModTime, ReplaceLink: true, NoSync: !durable}
		err := to.WriteFile(ctx, entry.Path, content, opts)
		if errors.Is(err, sandbox.ErrNotFile) {
			if err = to.Remove(ctx, entry.Path); err == nil {
				err = to.WriteFile(ctx, entry.Path, content, opts)
			}
		}
		if err == nil && entry.Mode == 0 {
			err = to.Chmod(ctx, entry.Path, 0)
		}
		return err
	}

	present, err := Stat(ctx, to, entry.Path)
	if err == nil && present.Exists() && present.IsDir() != entry.IsDir() {
		err = to.Remove(ctx, entry.Path)
	}
	switch {
	case err != nil:
		return err
	case entry.IsDir():
		return to.MkdirAll(ctx, entry.Path)
	case !present.Exists():
		return to.Symlink(ctx, entry.Target, entry.Path)
	}
	staging := path.Join(path.Dir(entry.Path), StagingName())
	if err := to.Symlink(ctx, entry.Target, staging); err != nil {
		return err
	}
	if err := to.Rename(ctx, staging, entry.Path); err != nil {
		return errors.Join(err, to.Remove(context.WithoutCancel(ctx), staging))
	}
	return nil
}

// Seal gives folders their permissions, innermost first.
func Seal(ctx context.Context, to sandbox.FS, folders []Entry) error {
	for _, folder := range slices.Backward(folders) {
		if err := to.Chmod(ctx, folder.Path, folder.Mode.Perm()); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes one entry. A folder that still has something in it stays, and
// then gone is false.
func Remove(ctx context.Context, from sandbox.FS, entry Entry) (gone bool, err error) {
	if entry.IsDir() {
		if inside, err := from.ReadDir(ctx, entry.Path); err == nil && len(inside) > 0 {
			return false, nil
		}
	}
	if err := from.Remove(ctx, entry.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, fmt.Errorf("remove: %w", err)
	}
	return true, nil
}
