package ledger

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
)

const (
	reserveSize = 2 << 20
	// reserveStep is small, so that little is lost if another program takes what is freed.
	reserveStep = 64 << 10
)

// A reserve is a file that only takes up room. When the disk is full it shrinks, so that
// the ledger can still record the end of what has begun.
type reserve struct {
	file *os.File
	size int64
}

func openReserve(path string) (*reserve, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &reserve{file: file, size: info.Size()}, nil
}

// refill fails if the disk has no room for the whole reserve.
func (r *reserve) refill() error {
	if r.size >= reserveSize {
		return nil
	}
	// Zeros would take no room on a disk that compresses.
	written, err := io.CopyN(r.file, rand.Reader, reserveSize-r.size)
	r.size += written
	return err
}

// spendOn runs write, and gives up room for as long as that fails for lack of it.
func (r *reserve) spendOn(write func() error) error {
	for {
		err := write()
		if !mayLackRoom(err) || r.size == 0 {
			return err
		}
		smaller := max(r.size-reserveStep, 0)
		if r.file.Truncate(smaller) != nil {
			return err
		}
		r.size = smaller
	}
}
