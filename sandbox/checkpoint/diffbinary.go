package checkpoint

import (
	"bufio"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// binary streams both versions, so that the patch also applies in reverse.
func (w patch) binary(ctx context.Context, p pair) error {
	oldName, err := w.blobName(ctx, p.from)
	if err != nil {
		return err
	}
	newName, err := w.blobName(ctx, p.to)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "index %s..%s\nGIT binary patch\n", oldName, newName)
	deflated, err := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	if err != nil {
		return err
	}
	for _, n := range []node{p.to, p.from} {
		fmt.Fprintf(w, "literal %d\n", n.size)
		encoded := base85Lines{out: w.Writer}
		deflated.Reset(&encoded)
		if n.kind == file {
			if err := w.objects.copyTo(ctx, deflated, n.sum); err != nil {
				return err
			}
		}
		if err := deflated.Close(); err != nil {
			return err
		}
		if err := encoded.flush(); err != nil {
			return err
		}
		fmt.Fprintln(w)
	}
	return nil
}

// blobName returns git's name for a file's content. git applies no binary patch without it.
func (w patch) blobName(ctx context.Context, n node) (string, error) {
	if n.kind == absent {
		return strings.Repeat("0", 2*sha1.Size), nil
	}
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", n.size)
	err := w.objects.copyTo(ctx, hash, n.sum)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func linkName(n node) string {
	return fmt.Sprintf("%x", sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(n.target), n.target)))
}

// base85Lines is git's encoding: a letter for the line's length, then its bytes in
// an alphabet that is not that of encoding/ascii85.
type base85Lines struct {
	out     *bufio.Writer
	pending [52]byte
	n       int
}

func (e *base85Lines) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := copy(e.pending[e.n:], rest)
		e.n, rest = e.n+n, rest[n:]
		if e.n == len(e.pending) {
			if err := e.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (e *base85Lines) flush() error {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	if e.n == 0 {
		return nil
	}
	clear(e.pending[e.n:])
	line := append(e.out.AvailableBuffer(), alphabet[9+e.n]) // A is 1, and z is 52.
	for i := 0; i < e.n; i += 4 {
		var digits [5]byte
		for j, group := 4, binary.BigEndian.Uint32(e.pending[i:]); j >= 0; j, group = j-1, group/85 {
			digits[j] = alphabet[group%85]
		}
		line = append(line, digits[:]...)
	}
	e.n = 0
	_, err := e.out.Write(append(line, '\n'))
	return err
}
