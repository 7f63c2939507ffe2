package copydir

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/tree"
)

// A Fresh is a folder that is being filled, and that nobody uses yet, beside its original.
type Fresh struct{ pair }

// OpenFresh takes two host folders.
func OpenFresh(original, fresh string) (Fresh, error) {
	p, err := openPair(os.OpenRoot, os.OpenRoot, original, fresh)
	return Fresh{p}, err
}

// Make adds a folder. Its original need not be there.
func (f Fresh) Make(name string) (Fresh, error) {
	if err := f.to.Mkdir(name, 0o700); err != nil {
		return Fresh{}, err
	}
	p, err := f.enter(name)
	return Fresh{p}, err
}

// Chmod sets the folder's own permissions.
func (f Fresh) Chmod(perm fs.FileMode) error { return f.to.Chmod(".", perm) }

// Close frees both folders.
func (f Fresh) Close() { f.close() }

// Clone copies a file, sharing its blocks where the file system can. It makes nothing unless the original has the stamp
// and the size throughout. The size counts because a file that is being truncated shrinks before its stamp changes.
func (f Fresh) Clone(name string, stamp tree.Stamp, size int64, perm fs.FileMode, modified time.Time) (made bool, err error) {
	if f.from == nil {
		return false, nil
	}
	source, err := f.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, nil // The caller has another source.
	}
	defer source.Close()
	unchanged := func() bool {
		var stat unix.Stat_t
		return unix.Fstat(int(source.Fd()), &stat) == nil && stat.Size == size && stamp == tree.Stamp{Changed: stat.Ctim.Nano(), Inode: stat.Ino}
	}
	if !unchanged() {
		return false, nil
	}
	if !clone(source, f.to, name) {
		err = pour(source, f.to, name, perm)
	}
	if err == nil && unchanged() {
		return true, f.to.Chtimes(name, time.Time{}, modified)
	}
	return false, errors.Join(err, f.to.Remove(name))
}
