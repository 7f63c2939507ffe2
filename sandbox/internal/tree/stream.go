package tree

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"sync"

	"github.com/baton/baton/sandbox"
)

// BufferSize is how much of a file is read at once.
const BufferSize = 256 << 10

// Buffers lends arrays of BufferSize bytes.
var Buffers = sync.Pool{New: func() any { return new([BufferSize]byte) }}

// Pour is [io.Copy] with a borrowed buffer.
func Pour(w io.Writer, r io.Reader) (int64, error) {
	buffer, _ := Buffers.Get().(*[BufferSize]byte)
	defer Buffers.Put(buffer)
	plain := &struct {
		io.Writer
		io.Reader
	}{w, r} // It hides ReadFrom and WriteTo, which would bring their own buffers.
	return io.CopyBuffer(plain, plain, buffer[:])
}

// Digest returns the SHA-256 of content, and its size.
func Digest(content io.Reader) (sum [sha256.Size]byte, size int64, err error) {
	hash := sha256.New()
	size, err = Pour(hash, content)
	return [sha256.Size]byte(hash.Sum(nil)), size, err
}

// WriterFunc is a writer that never fails.
type WriterFunc func([]byte)

func (f WriterFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// A Loader is a file system that is far away, and takes many files best as one stream.
type Loader interface {
	// Load makes all that fill puts, in a workspace that nobody uses yet.
	Load(ctx context.Context, fill func(Putter) error) error
}

// A Putter takes one entry, after the folder that it is in. It may be called side by side.
type Putter func(entry Entry, content io.Reader) error

// fill runs write on a workspace that nobody uses yet, as one stream if that is a [Loader]. write may use only [Put] and [Seal].
func fill(ctx context.Context, to sandbox.FS, write func(to sandbox.FS) error) error {
	if loader, ok := to.(Loader); ok {
		return loader.Load(ctx, func(put Putter) error { return write(loading{to, put}) })
	}
	return write(to)
}

type loading struct {
	sandbox.FS
	put Putter
}

// Chmod has nothing to do, since each folder was put with its mode.
func (loading) Chmod(context.Context, string, fs.FileMode) error { return nil }
