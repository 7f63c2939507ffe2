package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/baton/baton/sandbox/internal/tree"
)

// openChain opens the packs that hold an object. They stay readable when Collect deletes them.
func (o *objects) openChain(ctx context.Context, s sum) ([]record, openPacks, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	o.mu.RLock()
	defer o.mu.RUnlock()
	chain, packs := o.chainLocked(s), openPacks{}
	if o.index == nil {
		return nil, nil, errClosed
	} else if chain == nil {
		return nil, nil, damaged(o.dir, fmt.Sprintf("object %.6x is missing", s))
	}
	for _, r := range chain {
		if packs[r.pack] != nil {
			continue
		}
		file, err := o.openPack(r.pack)
		if err != nil {
			packs.close()
			return nil, nil, err
		}
		packs[r.pack] = file
	}
	return chain, packs, nil
}

// openPack does without os.Open, whose try at polling the file costs more than reading a small object.
func (o *objects) openPack(id packID) (*os.File, error) {
	path := o.path(id)
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	for errors.Is(err, syscall.EINTR) {
		fd, err = syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, damaged(o.dir, filepath.Base(path)+" is missing")
	} else if err != nil {
		return nil, readFailure(&fs.PathError{Op: "open", Path: path, Err: err})
	}
	return os.NewFile(uintptr(fd), path), nil
}

type openPacks map[packID]*os.File

func (p openPacks) close() {
	for _, file := range p {
		file.Close()
	}
}

// open streams an object. Damage is an error, at the latest in place of the end of the stream.
func (o *objects) open(ctx context.Context, s sum) (io.ReadCloser, error) {
	chain, packs, err := o.openChain(ctx, s)
	if err != nil {
		return nil, err
	}
	if len(chain) > 1 {
		defer packs.close()
		content, err := o.assemble(chain, packs)
		if err != nil {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(content)), nil
	}
	r, file := chain[0], packs[chain[0].pack]
	content := io.NewSectionReader(file, r.offset, r.size)
	return &checkedReader{ctx: ctx, content: content, Closer: file, hash: sha256.New(), check: func(found sum) error {
		if found == s {
			return nil
		}
		return o.markDamaged(r)
	}}, nil
}

// markDamaged notes that a record is damaged, and returns the error for that.
func (o *objects) markDamaged(r record) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if now := o.index[r.sum]; now == r.location {
		now.damaged = true
		o.losses.Add(1)
		o.index[r.sum] = now
	}
	return damaged(o.dir, fmt.Sprintf("object %.6x does not match its checksum", r.sum))
}

// A checkedReader passes the sum of its content to check when that ends. An error from check replaces io.EOF.
type checkedReader struct {
	io.Closer
	ctx     context.Context
	content io.Reader
	hash    hash.Hash
	check   func(found sum) error
}

func (r *checkedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.content.Read(p)
	r.hash.Write(p[:n])
	if errors.Is(err, io.EOF) {
		err = cmp.Or(r.check(sum(r.hash.Sum(nil))), err)
	}
	return n, err
}

func (o *objects) copyTo(ctx context.Context, w io.Writer, s sum) error {
	r, err := o.open(ctx, s)
	if err != nil {
		return err
	}
	defer r.Close()
	_, err = tree.Pour(w, r)
	return err
}

func (o *objects) read(ctx context.Context, s sum) ([]byte, error) {
	chain, packs, err := o.openChain(ctx, s)
	if err != nil {
		return nil, err
	}
	defer packs.close()
	return o.assemble(chain, packs)
}
