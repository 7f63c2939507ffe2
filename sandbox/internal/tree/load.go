package tree

import (
	"context"
	"io"
	"io/fs"

	"github.com/baton/baton/sandbox"
)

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
