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
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:]) // The wrappers hide ReadFrom and WriteTo.
}

// Digest returns the SHA-256 of content, and its size.
func Digest(content io.Reader) (sum [sha256.Size]byte, size int64, err error) {
	hash := sha256.New()
	size, err = Pour(hash, content)
	return [sha256.Size]byte(hash.Sum(nil)), size, err
}
