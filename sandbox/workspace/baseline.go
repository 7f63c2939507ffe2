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

// A listing is entries by path. The baseline is the listing that both sides had
// at their last sync.
type listing map[string]tree.Entry

func index(entries []tree.Entry) listing {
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
	// Opened is set only while a flush has read-only folders of the host open.
	Opened sealedFolders
}

// saveSync first puts the sandbox's files on the disk. If a power cut took back files that
// the baseline lists, the next flush would write that loss to the host as a change.
func (w *Workspace) saveSync(ctx context.Context, record syncRecord) error {
	record.Version = syncVersion
	if err := w.noteDisposable(record.Baseline); err != nil {
		return err
	}
	if w.opts.SyncFile == "" {
		w.lastSync = record
		return nil
	}
	if w.hostRoot != "" {
		if err := hostfs.SyncAll(w.hostRoot); err != nil {
			return hostfs.Unavailable(fmt.Errorf("sync %s: %w", w.hostRoot, err))
		}
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(record); err != nil {
		return err
	}
	return hostfs.WritePrivate(context.WithoutCancel(ctx), w.opts.SyncFile, &data)
}

// loadSync returns a record that the caller may change.
func (w *Workspace) loadSync() (syncRecord, error) {
	stored := syncRecord{Baseline: listing{}}
	if w.opts.SyncFile == "" {
		maps.Copy(stored.Baseline, w.lastSync.Baseline)
		return stored, nil
	}
	data, err := os.ReadFile(w.opts.SyncFile)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&stored)
	}
	if err != nil {
		return stored, fmt.Errorf("the record of the last sync, %s, cannot be read, so copy the changes out by hand: %w",
			w.opts.SyncFile, err)
	}
	if stored.Version != syncVersion {
		return stored, fmt.Errorf("%s has format %d and this baton reads %d: upgrade baton", w.opts.SyncFile, stored.Version, syncVersion)
	}
	return stored, nil
}
