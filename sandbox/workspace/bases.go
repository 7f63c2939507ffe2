package workspace

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/tree"
)

// basesSuffix makes the name of the bases' file from the SyncFile's.
const basesSuffix = ".bases"

// bases holds the content of the baseline's text files, which a merge by line starts from. It is one file that only grows. Nothing
// waits for it to reach the disk, and its failures never fail a flush: content is checked when it is read, and a file whose base is
// lost becomes a conflict, so both versions are kept.
type bases struct {
	file *os.File // nil if it cannot be opened
	at   offsets
}

// offsets says where in the bases' file the content with each sum begins.
type offsets map[[sha256.Size]byte]int64

// openBases returns the bases that at describes. Without a SyncFile they are in a file with no name, which goes with the process.
func (s *seedFolder) openBases(at offsets) (_ bases, done func()) {
	if s.syncFile != "" {
		_ = os.MkdirAll(filepath.Dir(s.syncFile), 0o700)
		file, _ := os.OpenFile(s.syncFile+basesSuffix, os.O_RDWR|os.O_CREATE, 0o600)
		return bases{file, at}, func() { file.Close() }
	}
	if s.unnamedBases == nil {
		if s.unnamedBases, _ = os.CreateTemp("", "baton-bases-"); s.unnamedBases != nil {
			_ = os.Remove(s.unnamedBases.Name())
		}
	}
	return bases{s.unnamedBases, at}, func() {}
}

// closeBases frees the room of bases that no later process can use.
func (s *seedFolder) closeBases() {
	if s.unnamedBases != nil {
		s.unnamedBases.Close()
		s.unnamedBases = nil
	}
}

// keep stores the content of the text files among entries. It reads them from side, and skips any that no longer has its entry's sum.
func (b bases) keep(ctx context.Context, side sandbox.FS, entries []tree.Entry) {
	b.keepIf(ctx, side, entries, func(entry tree.Entry, data []byte) bool { return sha256.Sum256(data) == entry.Sum })
}

// keepCopied is keep for files that were summed a moment ago, and checks only their sizes. One that has changed since fails its check
// when it is read.
func (b bases) keepCopied(ctx context.Context, side sandbox.FS, entries []tree.Entry) {
	b.keepIf(ctx, side, entries, func(entry tree.Entry, data []byte) bool { return int64(len(data)) == entry.Size })
}

func (b bases) keepIf(ctx context.Context, side sandbox.FS, entries []tree.Entry, matches func(tree.Entry, []byte) bool) {
	end, err := b.file.Seek(0, io.SeekEnd)
	if err != nil {
		return
	}
	var wanted tree.Tree
	for _, entry := range entries {
		if _, kept := b.at[entry.Sum]; !kept && mayBeText(entry) {
			wanted.Entries = append(wanted.Entries, entry)
		}
	}
	var mu sync.Mutex
	buffers := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	out := bufio.NewWriterSize(b.file, 1<<20)
	_ = wanted.Read(ctx, side, func(entry tree.Entry, content io.Reader) error {
		buffer, _ := buffers.Get().(*bytes.Buffer)
		defer buffers.Put(buffer)
		buffer.Reset()
		_, _ = buffer.ReadFrom(io.LimitReader(content, entry.Size)) // What is cut short does not match.
		data := buffer.Bytes()
		if !matches(entry, data) || bytes.IndexByte(data, 0) >= 0 {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		_, err := out.Write(data)
		b.at[entry.Sum], end = end, end+entry.Size
		return err
	})
	_ = out.Flush()
}

// read returns the content of one of the baseline's files, if it was kept and is whole.
func (b bases) read(entry tree.Entry) ([]byte, bool) {
	offset, kept := b.at[entry.Sum]
	if !kept {
		return nil, false
	}
	return readAs(entry, io.NewSectionReader(b.file, offset, entry.Size))
}

// offsetsFor returns only the offsets that a listing's files need.
func (b bases) offsetsFor(files listing) offsets {
	needed := offsets{}
	for _, entry := range files {
		if offset, kept := b.at[entry.Sum]; kept {
			needed[entry.Sum] = offset
		}
	}
	return needed
}

func mayBeText(entry tree.Entry) bool { return entry.IsFile() && entry.Size <= linediff.MaxSize }

// readAs reads content, and reports whether that is what entry describes.
func readAs(entry tree.Entry, content io.Reader) ([]byte, bool) {
	data := make([]byte, entry.Size)
	_, err := io.ReadFull(content, data)
	return data, err == nil && sha256.Sum256(data) == entry.Sum
}
