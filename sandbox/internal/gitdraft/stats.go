package gitdraft

import (
	"bytes"
	"encoding/binary"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// withStats replaces an index's stat data, which are of the checkout's files, with those that the draft's old index has for the same
// entries. Without an old one it looks at the draft's files. Otherwise a `git status` that may not write the index, as an agent
// CLI's own, would hash every file each time.
func (j *job) withStats(data, old []byte) []byte {
	size, known := j.checkout.HashSize(), map[string]gitrepo.IndexEntry{}
	gitrepo.ScanIndex(old, size, func(e gitrepo.IndexEntry) { known[e.Path] = e })
	var unknown []gitrepo.IndexEntry
	_, ok := gitrepo.ScanIndex(data, size, func(e gitrepo.IndexEntry) {
		switch was := known[e.Path]; {
		case old == nil:
			unknown = append(unknown, e)
		case bytes.Equal(was.Object, e.Object) && bytes.Equal(was.Stat[modeAt:modeAt+4], e.Stat[modeAt:modeAt+4]):
			copy(e.Stat, was.Stat)
		default:
			setStat(e, unix.Stat_t{})
		}
	})
	if !ok {
		return data
	}
	var readers sync.WaitGroup
	indexed := j.own.stat("index").ModTime.UnixNano()
	for share := range slices.Chunk(unknown, 1+len(unknown)/runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			theirs, ours := newReader(j.top, j.prefix), newReader(j.opts.Tree, j.opts.At)
			defer theirs.close()
			defer ours.close()
			for _, e := range share {
				setStat(e, j.statOfCopy(e, indexed, theirs, ours))
			}
		})
	}
	readers.Wait()
	sum := j.newHash()
	sum.Write(data[:len(data)-size])
	return sum.Sum(data[:len(data)-size])
}

func setStat(e gitrepo.IndexEntry, stat unix.Stat_t) {
	changed, changedNanos := stat.Ctim.Unix()
	modified, modifiedNanos := stat.Mtim.Unix()
	for i, field := range []int64{
		changed, changedNanos, modified, modifiedNanos, int64(stat.Dev), int64(stat.Ino),
		int64(binary.BigEndian.Uint32(e.Stat[modeAt:])), int64(stat.Uid), int64(stat.Gid), stat.Size,
	} {
		binary.BigEndian.PutUint32(e.Stat[4*i:], uint32(field))
	}
}

// statOfCopy describes the draft's file if that equals the checkout's, and the user's index, written at indexed, vouches for the latter.
// Otherwise it returns zeros, and git reads the file. Comparing is faster than hashing, and needs none of the user's filters.
func (j *job) statOfCopy(e gitrepo.IndexEntry, indexed int64, theirs, ours *reader) (none unix.Stat_t) {
	if j.ctx.Err() != nil || !theirs.open(e.Path) || !ours.open(e.Path) {
		return none
	}
	for left := theirs.stat.Size; left > 0; {
		a, b := theirs.next(), ours.next()
		if left -= int64(len(a)); len(a) == 0 || !bytes.Equal(a, b) {
			return none
		}
	}
	noted := gitrepo.IndexEntry{Stat: slices.Clone(e.Stat)}
	if unix.Fstat(theirs.file, &theirs.stat) != nil || theirs.stat.Size != ours.stat.Size || theirs.stat.Mtim.Nano() >= indexed {
		return none
	}
	const deviceAt = 16 // Git does not compare that either.
	setStat(noted, theirs.stat)
	if copy(noted.Stat[deviceAt:], e.Stat[deviceAt:deviceAt+4]); !bytes.Equal(noted.Stat, e.Stat) {
		return none
	}
	return ours.stat
}

// A reader reads regular files under a folder, one after the other, with few calls to the kernel. It never leaves that folder.
type reader struct {
	root *os.Root
	// prefix goes before each path. dir is the open folder at dirPath.
	prefix, dirPath string
	dir             *os.File

	file   int
	stat   unix.Stat_t
	buffer [64 << 10]byte
}

func newReader(top, prefix string) *reader {
	root, _ := os.OpenRoot(top) // Then no file opens.
	return &reader{root: root, prefix: prefix, file: -1}
}

func (r *reader) open(at string) bool {
	r.closeFile()
	if dir := path.Join(r.prefix, path.Dir(at)); dir != r.dirPath && r.root != nil {
		_ = r.dir.Close()
		r.dir, _ = r.root.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
		r.dirPath = dir
	}
	if r.dir == nil {
		return false
	}
	r.file, _ = unix.Openat(int(r.dir.Fd()), path.Base(at), unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	return r.file >= 0 && unix.Fstat(r.file, &r.stat) == nil && r.stat.Mode&unix.S_IFMT == unix.S_IFREG
}

// next returns more of the file, or after a failure nothing.
func (r *reader) next() []byte {
	n, _ := unix.Read(r.file, r.buffer[:])
	return r.buffer[:max(n, 0)]
}

func (r *reader) closeFile() {
	if r.file >= 0 {
		_ = unix.Close(r.file)
	}
	r.file = -1
}

func (r *reader) close() {
	if r.closeFile(); r.root != nil {
		_, _ = r.dir.Close(), r.root.Close()
	}
}
