package checkpoint

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
)

// A replica's record is in its own folder, so that one write stores its owner's state and the checkpoints which that needs.
// The store has a link to it, which leads nowhere once that folder is deleted.
const (
	recordFile    = "record"
	recordSuffix  = ".replica"
	recordVersion = 1
)

// A storeReplica implements [replica.Replica], whose comments describe its exported methods.
type storeReplica struct {
	store *Store
	replica.Options
	cache statCache
	// held has the roots that it has pinned: first those since the last Release, and then those between the two last.
	held [2]map[sum]bool
	// originals is for files above maxHashed, which are known by their stamps. A copy has another stamp than its original, so this
	// maps the sum of the copy's stamp to the sum by which the original is recorded.
	originals map[sum]sum
	// guide is the checkpoint that was last outlined, read whole. The next scan or fill goes by it.
	guide *scanned
}

// Replica is the store's part in the drafts of package workspace. No other module can use it.
func (s *Store) Replica(opts replica.Options) (replica.Replica[ID], error) {
	target, err := filepath.Rel(hostfs.RealPath(s.dir), filepath.Join(hostfs.RealPath(opts.Dir), recordFile))
	if err != nil {
		target = filepath.Join(opts.Dir, recordFile)
	}
	err = os.Symlink(target, filepath.Join(s.dir, fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(target)), recordSuffix)))
	if err == nil {
		err = hostfs.Sync(s.dir)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, writeFailure(err)
	}
	r := &storeReplica{store: s, Options: opts, held: [2]map[sum]bool{{}, {}}, originals: map[sum]sum{}}
	r.cache.folder = opts.Dir
	s.mu.Lock()
	defer s.mu.Unlock()
	s.caches[&r.cache] = true
	return r, nil
}

func (r *storeReplica) Close() error {
	r.Release()
	r.Release() // Each frees one of the two generations in held.
	r.cache.tracker.Close()
	s := r.store
	err := s.saveCache(&r.cache)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.caches, &r.cache)
	return err
}

func (r *storeReplica) Release() {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	for root := range r.held[1] {
		r.store.unpinLocked(root)
	}
	r.held = [2]map[sum]bool{{}, r.held[0]}
}

// hold pins a root until the second Release from now, and returns its ID.
func (r *storeReplica) hold(root sum) ID {
	s := r.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if !r.held[0][root] {
		r.held[0][root] = true
		s.pins[root]++
	}
	s.madeLocked(root)
	return root.id()
}

// use is [Store.use] for a call that may also add objects.
func (r *storeReplica) use(ctx context.Context, ids ...ID) (roots []node, done func(), err error) {
	if err := r.store.replicating.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	roots, unuse, err := r.store.use(ids...)
	if err != nil {
		r.store.replicating.Release(1)
		return nil, nil, err
	}
	for _, root := range roots {
		r.hold(root.sum)
	}
	return roots, func() {
		unuse()
		r.store.replicating.Release(1)
	}, nil
}

func (r *storeReplica) Save(ctx context.Context, record []byte, keep ...ID) error {
	roots, done, err := r.use(ctx, keep...)
	if err != nil {
		return err
	}
	defer done()
	if err := r.store.objects.sync(); err != nil {
		return err
	}
	data := binary.AppendUvarint(binary.AppendUvarint(nil, recordVersion), uint64(len(roots)))
	for _, root := range roots {
		data = append(data, root.sum[:]...)
	}
	data = binary.AppendUvarint(data, uint64(len(r.originals)))
	for stamped, original := range r.originals {
		data = append(append(data, stamped[:]...), original[:]...)
	}
	return hostfs.WritePrivate(ctx, filepath.Join(r.Dir, recordFile), bytes.NewReader(withChecksum(append(data, record...))))
}

func (r *storeReplica) Load() ([]byte, error) {
	_, record, err := readRecord(filepath.Join(r.Dir, recordFile), r.originals)
	return record, err
}

// readRecord returns the roots that a replica keeps and its owner's state, and adds to originals. A missing file is no error.
func readRecord(path string, originals map[sum]sum) (keep []sum, record []byte, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	d := decoder{data: withoutChecksum(data)}
	if version := d.number(); version > recordVersion {
		return nil, nil, fmt.Errorf("%s has format %d and this baton reads %d: upgrade baton", path, version, recordVersion)
	}
	for count := d.number(); count > 0 && !d.bad; count-- {
		keep = append(keep, d.sum())
	}
	for count := d.number(); count > 0 && !d.bad; count-- {
		stamped := d.sum()
		originals[stamped] = d.sum()
	}
	if d.bad {
		return nil, nil, fmt.Errorf("%s is %w", path, errDamaged)
	}
	return keep, d.data, nil
}

// keptByReplicas returns the checkpoints in the records of all replicas, open or not.
func (s *Store) keptByReplicas() (roots []sum, _ error) {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return nil, readFailure(err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), recordSuffix) {
			keep, _, err := readRecord(filepath.Join(s.dir, entry.Name()), map[sum]sum{})
			if err != nil && !errors.Is(err, errDamaged) {
				return nil, err
			}
			roots = append(roots, keep...)
		}
	}
	return roots, nil
}

// originalOf returns the sum to record for a file that is known by its stamp. r may be nil.
func (r *storeReplica) originalOf(stamped sum) sum {
	if r != nil {
		if original, copied := r.originals[stamped]; copied {
			return original
		}
	}
	return stamped
}
