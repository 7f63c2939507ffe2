package gitrepo

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/baton/baton/sandbox"
)

// A Disk is where a repository's own files are read. Any [sandbox.FS] is one.
type Disk interface {
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	Lstat(ctx context.Context, path string) (sandbox.FileInfo, error)
}

// Host is the [Disk] of this machine.
type Host struct{}

// Open refuses all but a regular file, since a repository may name a FIFO or a device.
func (Host) Open(_ context.Context, path string) (io.ReadCloser, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, sandbox.ErrNotFile
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{io.LimitReader(file, info.Size()), file}, nil
}

// Lstat implements [Disk].
func (Host) Lstat(_ context.Context, path string) (sandbox.FileInfo, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return sandbox.FileInfo{}, err
	}
	return sandbox.FileInfo{Name: info.Name(), Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime()}, nil
}

// The most that is read of a file of settings or patterns, and of a list of paths or refs.
const maxText, maxList = 4 << 20, 512 << 20

// A reader treats a file that is missing or closed to us as empty, as git does. It keeps the
// first other failure, such as a lack of descriptors, after which its answers are worthless.
type reader struct {
	ctx  context.Context
	disk Disk
	err  error
}

// note keeps err, unless it only means that a file is not there to be read.
func (r *reader) note(err error) {
	for _, harmless := range []error{
		nil, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid, sandbox.ErrNotDir, sandbox.ErrNotFile, sandbox.ErrOutside,
		syscall.ENOTDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL,
	} {
		if errors.Is(err, harmless) {
			return
		}
	}
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) bytes(path string, limit int64) []byte {
	file, err := r.disk.Open(r.ctx, path)
	if err != nil {
		r.note(err)
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	r.note(err)
	return data
}

func (r *reader) text(path string) string { return string(r.bytes(path, maxText)) }

func (r *reader) stat(path string) (info sandbox.FileInfo, exists bool) {
	info, err := r.disk.Lstat(r.ctx, path)
	r.note(err)
	return info, err == nil
}

func (r *reader) exists(path string) bool {
	_, exists := r.stat(path)
	return exists
}
