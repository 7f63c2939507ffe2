package tree

import (
	"crypto/sha256"
	"io"
	"sync"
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
