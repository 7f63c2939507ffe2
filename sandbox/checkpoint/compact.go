package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/baton/baton/sandbox/internal/tree"
)

// records returns those that match, in the order in which each pack has them.
func (o *objects) records(match func(location) bool) (found []record) {
	o.mu.RLock()
	for s, at := range o.index {
		if match(at) {
			found = append(found, record{s, at})
		}
	}
	o.mu.RUnlock()
	slices.SortFunc(found, func(a, b record) int { return cmp.Or(cmp.Compare(a.pack, b.pack), cmp.Compare(a.offset, b.offset)) })
	return found
}

// rebase stores anew each needed delta whose base has expired, so that the base can be deleted. The new base is the nearest needed
// record in its chain. If there is none, the first version that stems from the chain's whole record is stored whole. It is that
// record's heir, and the base of its other versions.
func (o *objects) rebase(ctx context.Context) error {
	heirs := map[sum]sum{}
	for _, r := range o.records(func(at location) bool { return !at.expired && at.base != nil && o.index[*at.base].expired }) {
		chain, packs, err := o.openChain(ctx, r.sum)
		var content []byte
		if err == nil {
			content, err = o.assemble(chain, packs)
			packs.close()
		}
		if errors.Is(err, errDamaged) {
			continue
		} else if err != nil {
			return err
		}
		origin := chain[len(chain)-1].sum
		var data []byte
		base, ok := heirs[origin]
		if i := slices.IndexFunc(chain[1:], func(r record) bool { return !r.expired }); i >= 0 {
			base, ok = chain[1+i].sum, true
		}
		if ok {
			data = o.deltaRecord(content, base, len(content)/2)
		}
		if data != nil {
			err = o.addBytes(r.sum, data, &base, nil)
		} else {
			err, heirs[origin] = o.addBytes(r.sum, content, nil, nil), r.sum
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sweep drops from the index what has expired, unless a needed chain still has it.
func (o *objects) sweep() {
	o.mu.Lock()
	defer o.mu.Unlock()
	bases := map[sum]bool{}
	for _, at := range o.index {
		if at.expired {
			continue
		}
		for ; at.base != nil && !bases[*at.base]; at = o.index[*at.base] {
			bases[*at.base] = true
		}
	}
	maps.DeleteFunc(o.index, func(s sum, at location) bool { return at.expired && !bases[s] })
}

// retire closes the packs that have waste in them to new records, and returns them.
// The emptiest come first, since they free room on a full disk.
func (o *objects) retire() (retired []packID) {
	o.appending.Lock()
	defer o.appending.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	live := map[packID]int64{}
	for _, at := range o.index {
		live[at.pack] += headerSize + at.size
	}
	for id, p := range o.packs {
		if live[id] < p.size {
			p.retired, retired = true, append(retired, id)
		}
	}
	o.closeActive()
	slices.SortFunc(retired, func(a, b packID) int { return cmp.Compare(live[a], live[b]) })
	return retired
}

// evacuate copies the needed records of a pack to others, and deletes it once those are on the disk.
func (o *objects) evacuate(ctx context.Context, id packID) error {
	residents := o.records(func(at location) bool { return at.pack == id })
	if err := o.move(ctx, id, residents); err != nil && !errors.Is(err, errDamaged) {
		return err
	}
	if err := o.sync(); err != nil {
		return err
	}
	o.mu.Lock()
	for _, r := range residents {
		if o.index[r.sum].pack == id {
			delete(o.index, r.sum)
			o.losses.Add(1)
		}
	}
	size := o.packs[id].size
	delete(o.packs, id)
	o.mu.Unlock()
	if err := os.Remove(o.path(id)); err != nil && !errors.Is(err, os.ErrNotExist) {
		return writeFailure(err)
	}
	o.size.Add(-size)
	return nil
}

// move copies records as they are. It leaves behind those that are damaged, and those that Take has stored anew meanwhile.
func (o *objects) move(ctx context.Context, id packID, residents []record) error {
	file, err := o.openPack(id)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, r := range residents {
		if err := ctx.Err(); err != nil {
			return err
		}
		unmoved := func() bool { return o.index[r.sum].pack == id }
		_, _, err := o.add(location{base: r.base, expired: r.expired}, unmoved, func(w io.Writer) (sum, error) {
			return r.sum, r.copyTo(w, file)
		})
		if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return nil
}

// copyTo fails with errDamaged if what it has copied is not sound.
func (r record) copyTo(w io.Writer, pack *os.File) error {
	stored := io.TeeReader(io.NewSectionReader(pack, r.offset, r.size), w)
	if r.base != nil {
		data, err := io.ReadAll(stored)
		if _, _, ok := splitDelta(data); err == nil && !ok {
			return errDamaged
		}
		return err
	}
	found, _, err := tree.Digest(stored)
	if err == nil && found != r.sum {
		return errDamaged
	}
	return err
}
