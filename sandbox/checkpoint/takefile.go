package checkpoint

import (
	"bytes"
	"context"
	"io"
	"math"
	"time"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxHashed is the size above which a file that is not stored is not read either,
// and is known by its stamp. Reading a database of many gigabytes would stall every turn.
const maxHashed = 256 << 20

// file records one regular file, and reads it only if it may have changed.
func (sc *scan) file(ctx context.Context, it *item, dir tree.Folder, listed *tree.Listed, old *item) (err error) {
	now, large := stampOf(listed), listed.Size > sc.maxFileSize
	if sc.measured != nil {
		if !large {
			sc.measured.Add(listed.Size)
		}
		return nil
	}
	stamped := now.Changed != 0
	if stamped && now == old.stamp && old.size == listed.Size && old.perm == listed.Mode.Perm() {
		if (large && old.kind == largeFile) || (!large && old.kind == file && sc.objects.has(old.sum)) {
			*it = *old
			return nil
		}
	}

	it.node = node{kind: file, name: listed.Name, perm: listed.Mode.Perm(), size: listed.Size}
	if listed.Links > 1 {
		it.note.remark = ofLinked
	}
	if stamped && large && listed.Size > maxHashed {
		it.sum = sc.replica.originalOf(stampSum(listed))
		// After this wait, any write gives it another stamp.
		longest := now.Settles().Sub(time.Unix(0, now.Changed)) // The stamp may be in the future.
		time.Sleep(min(time.Until(now.Settles()), longest))
	} else if it.sum, it.size, err = sc.content(ctx, dir, listed, old.sum); err != nil {
		return err
	}
	if it.size > sc.maxFileSize {
		it.kind = largeFile
	}
	it.stamp = sc.settledStamp(listed)
	return nil
}

// settledStamp returns a file's stamp if any later write must change it, and otherwise zero.
func (sc *scan) settledStamp(listed *tree.Listed) stamp {
	if now := stampOf(listed); now.Changed != 0 && now.Settles().Before(sc.began) {
		return now
	}
	return stamp{}
}

// content sums a file, and stores it unless it is too large.
func (sc *scan) content(ctx context.Context, dir tree.Folder, listed *tree.Listed, former sum) (sum, int64, error) {
	opened, err := dir.Open(ctx, listed.Name)
	if err != nil {
		return sum{}, 0, err
	}
	defer opened.Close()
	// The limit ends the reading of a file that grows as fast as it is read.
	limit := min(max(listed.Size, sc.maxFileSize), math.MaxInt64-1) + 1
	rest := io.LimitReader(hostfs.Cancellable(ctx, opened), limit)

	// A file that fits in the buffer is read once. A longer one is summed first, and read again only if it is new.
	buffer, _ := tree.Buffers.Get().(*[tree.BufferSize]byte)
	defer tree.Buffers.Put(buffer)
	head := bytes.NewBuffer(buffer[:0])
	const headSize = tree.BufferSize - bytes.MinRead // More would make the buffer grow.
	size, err := head.ReadFrom(io.LimitReader(rest, headSize))
	if err != nil {
		return sum{}, 0, err
	}
	if size < headSize && size <= sc.maxFileSize {
		s, err := sc.objects.putVersion(head.Bytes(), former)
		return s, size, err
	}
	s, size, err := tree.Digest(io.MultiReader(head, rest))
	if err != nil || size > sc.maxFileSize || sc.objects.has(s) {
		return s, size, err
	}

	again, err := dir.Open(ctx, listed.Name)
	if err != nil {
		return sum{}, 0, err
	}
	defer again.Close()
	return sc.objects.streamVersion(io.LimitReader(hostfs.Cancellable(ctx, again), limit), size, former)
}
