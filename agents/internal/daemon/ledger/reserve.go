package ledger

import (
	"crypto/rand"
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
type reserve struct{ file *os.File }

func openReserve(path string) (*reserve, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &reserve{file}, err
}

// refill fails if the disk has no room for the whole reserve.
func (r *reserve) refill() error {
	info, err := r.file.Stat()
	if err != nil || info.Size() >= reserveSize {
		return err
	}
	// Zeros would take no room on a disk that compresses.
	_, err = io.CopyN(r.file, rand.Reader, reserveSize-info.Size())
	return err
}

// spendOn runs write, and gives up room for as long as that fails for lack of it.
func (r *reserve) spendOn(write func() error) error {
	for {
		err := write()
		if !mayLackRoom(err) || !r.shrink() {
			return err
		}
	}
}

func (r *reserve) shrink() bool {
	info, err := r.file.Stat()
	return err == nil && info.Size() > 0 && r.file.Truncate(max(info.Size()-reserveStep, 0)) == nil
}
