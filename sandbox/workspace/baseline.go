package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"maps"
	"os"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A listing holds entries by their path. The baseline is the listing that the host and the sandbox had at their last sync.
type listing map[string]tree.Entry

func indexByPath(entries []tree.Entry) listing {
	indexed := make(listing, len(entries))
	for _, entry := range entries {
		indexed[entry.Path] = entry
	}
	return indexed
}

const syncVersion = 1

// syncRecord is stored as gob and not JSON, which would change names that are not UTF-8.
type syncRecord struct {
	Version  int
	Baseline listing
	// Bases is empty in a record of an older baton's, whose files then merge only once they have been synced again.
	Bases offsets
	// Opened is set only while a flush has read-only folders of the host open.
	Opened sealedFolders
}

// syncRoot puts the sandbox's files on the disk, which must come before saveSync. If a power cut took
// back files that the baseline lists, the next flush would write that loss to the host as a change.
func (s *seedFolder) syncRoot() error {
	if s.syncFile == "" || s.root.path == "" {
		return nil
	}
	if err := hostfs.SyncAll(s.root.path); err != nil {
		return hostfs.Unavailable(fmt.Errorf("sync %s: %w", s.root.path, err))
	}
	return nil
}

func (s *seedFolder) saveSync(ctx context.Context, record syncRecord) error {
	record.Version = syncVersion
	if err := s.root.noteDisposable(record.Baseline); err != nil {
		return err
	}
	if s.syncFile == "" {
		s.lastSync = record
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	return hostfs.WritePrivate(context.WithoutCancel(ctx), s.syncFile, &data)
}

// loadSync returns a copy of the last record, which the caller may change.
func (s *seedFolder) loadSync() (syncRecord, error) {
	stored := syncRecord{Baseline: listing{}, Bases: offsets{}}
	if s.syncFile == "" {
		maps.Copy(stored.Baseline, s.lastSync.Baseline)
		maps.Copy(stored.Bases, s.lastSync.Bases)
		return stored, nil
	}
	data, err := os.ReadFile(s.syncFile)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	}
	if err != nil {
		return stored, fmt.Errorf("the record of the last sync, %s, cannot be read, so copy the changes out by hand: %w", s.syncFile, err)
	}
	if stored.Version != syncVersion {
		return stored, fmt.Errorf("%s has format %d and this baton reads %d: upgrade baton", s.syncFile, stored.Version, syncVersion)
	}
	return stored, nil
}
