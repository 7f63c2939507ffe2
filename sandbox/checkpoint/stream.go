package checkpoint

import (
	"crypto/sha256"
	"io"
	"sync"
)

const bufferSize = 256 << 10

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// pour is io.Copy with a buffer that is used again.
func pour(w io.Writer, r io.Reader) (int64, error) {
	buffer, _ := buffers.Get().(*[bufferSize]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, buffer[:])
}

func digest(content io.Reader) (sum, int64, error) {
	hash := sha256.New()
	size, err := pour(hash, content)
	return sum(hash.Sum(nil)), size, err
}
