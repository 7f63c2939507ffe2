package workspace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/linediff"
)

// A draftRecord is all that is stored of a draft but its files. Each change is stored before it is acted on.
type draftRecord struct {
	// Base is the workspace as the draft last caught up with it. It is empty until a new tree has been written whole.
	Base checkpoint.ID
	// UnflushedIn is the id of the boot in which a new tree was written, until that tree is known to be on the disk. Finding another
	// boot's id here means that a power cut may have torn its files.
	UnflushedIn string
	// Rewrite and Delivery are what is being written to the tree and to the workspace.
	Rewrite  *rewrite
	Delivery *delivery

	// Markers have labels that are this draft's alone.
	Markers linediff.Markers
	// Marked means that markers have been written, so that any changed file may have some.
	Marked    bool
	Conflicts []conflictRecord
	// Guarded lists the changed files that git ignores and that may be the user's, such as .env. They never land by themselves, even
	// if the agent edits the rules that ignore them.
	Guarded []string
	// Scratch means that what is in the draft is a read-only agent's.
	Scratch bool

	// Changed lists the paths that others have changed, until the agent has been told of them.
	Changed []string
	// Tag and Landed are of the latest landing. Committing means that its commits are still to follow.
	Tag        string
	Landed     checkpoint.Step
	Committing bool
}

// checkpoints lists those that the record needs.
func (r draftRecord) checkpoints() []checkpoint.ID {
	ids := []checkpoint.ID{r.Base, r.Landed.Before, r.Landed.After}
	if w := r.Rewrite; w != nil {
		ids = append(ids, w.Before, w.After, w.OldBase)
	}
	if d := r.Delivery; d != nil {
		ids = append(ids, d.Step.Before, d.Step.After, d.Base, d.Write.Before, d.Write.After)
	}
	for _, c := range r.Conflicts {
		ids = append(ids, c.Base, c.Own, c.Other, c.Merged)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), func(id checkpoint.ID) bool { return id == "" })
}

func (f *draftFiles) readRecord(ctx context.Context) error {
	data, err := f.replica.Load()
	if err != nil {
		return err
	} else if data == nil {
		if inside, err := os.ReadDir(f.view.tree); err != nil || len(inside) > 0 {
			return cmp.Or(err, errors.New("the draft's record is missing"))
		}
		return nil
	}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&f.record); err != nil || f.record.Base == "" {
		return err
	}
	f.lastLanding = Landing{Tag: f.record.Tag, Step: f.record.Landed}
	if _, err := f.replica.Outline(ctx, f.record.Base); err != nil {
		return fmt.Errorf("the checkpoint that the draft began from cannot be read: %w", err)
	}
	return nil
}

// save replaces the record. If it fails, the old one stays.
func (f *draftFiles) save(ctx context.Context, next draftRecord) error {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(next)
	if step := f.set.beforeStep; err == nil && step != nil {
		err = step()
	}
	if err == nil {
		err = f.replica.Save(ctx, data.Bytes(), next.checkpoints()...)
	}
	if err != nil {
		return fmt.Errorf("store the state of %q's draft: %w", f.agent, err)
	}
	f.record = next
	return nil
}
