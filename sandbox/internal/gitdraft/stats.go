package gitdraft

import (
	"bytes"
	"encoding/binary"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// A Likeness says that a draft's files are as the checkout's were at some time, but for some paths in the workspace.
type Likeness struct {
	At     time.Time
	Except map[string]bool
}

// withDraftStats replaces an index's stat data, which are of the checkout's files, with those that the draft's old index has for the same
// entries, or that a new draft's files have. Otherwise a `git status` that may not write the index would hash every file each time.
func (j *job) withDraftStats(data, old []byte) []byte {
	size, known := j.checkout.HashSize(), map[string]gitrepo.IndexEntry{}
	gitrepo.ScanIndex(old, size, func(e gitrepo.IndexEntry) { known[string(e.Path)] = e })
	// The user's index vouches only for files that are older than it, and the likeness only for those from before its time.
	sure := min(j.checkoutGit.stat("index").ModTime.UnixNano(), j.likeness.At.UnixNano())
	_, ok := gitrepo.ScanIndex(data, size, func(e gitrepo.IndexEntry) {
		switch was := known[string(e.Path)]; {
		case bytes.Equal(was.Object, e.Object) && bytes.Equal(was.Stat[modeAt:modeAt+4], e.Stat[modeAt:modeAt+4]):
			copy(e.Stat, was.Stat)
		case j.likeness.At.IsZero():
			setStat(e, unix.Stat_t{})
		default:
			setStat(e, j.statOfCopy(e, sure))
		}
	})
	if !ok {
		return data
	}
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

// statOfCopy describes the draft's file if that is a copy of the checkout's, which was last changed before sure and is as the user's index
// has it. Otherwise it returns zeros, and git reads the file.
func (j *job) statOfCopy(e gitrepo.IndexEntry, sure int64) (none unix.Stat_t) {
	var theirs, ours unix.Stat_t
	at := path.Join(j.opts.At, string(e.Path))
	if j.likeness.Except[at] || unix.Lstat(j.opts.Root+"/"+at, &theirs) != nil || unix.Lstat(j.opts.Tree+"/"+at, &ours) != nil {
		return none
	}
	const deviceAt = 16 // The device is left out of the comparison, as in git.
	noted := gitrepo.IndexEntry{Stat: slices.Clone(e.Stat)}
	setStat(noted, theirs)
	copy(noted.Stat[deviceAt:], e.Stat[deviceAt:deviceAt+4])
	if !bytes.Equal(noted.Stat, e.Stat) || theirs.Size != ours.Size || max(theirs.Ctim.Nano(), theirs.Mtim.Nano()) >= sure {
		return none
	}
	return ours
}
