package workspace

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/linediff"
)

// writeNewTree writes a new tree, in place of whatever an attempt that was cut short has left.
func (f *draftFiles) writeNewTree(ctx context.Context) error {
	base, err := f.history.Settled(ctx)
	if err != nil {
		return err
	}
	if err := f.save(ctx, draftRecord{}); err != nil {
		return err
	}
	leftovers, err := os.ReadDir(f.view.tree)
	for _, entry := range leftovers {
		err = errors.Join(err, hostfs.RemoveTree(filepath.Join(f.view.tree, entry.Name())))
	}
	if err != nil {
		return err
	}
	base, flushed, err := f.replica.Fill(ctx, base)
	if err != nil {
		return err
	}
	// The random part tells these markers from any that belong in a file, such as a test's.
	mark := strings.ToLower(rand.Text()[:6])
	next := draftRecord{Base: base, Markers: linediff.Markers{
		Left: fmt.Sprintf("%s's draft (baton %s)", quotePath(f.agent), mark), Right: fmt.Sprintf("the checkout (baton %s)", mark),
	}}
	if !flushed {
		next.UnflushedIn = hostfs.BootID()
	}
	return f.save(ctx, next)
}

// syncNewTree puts a new tree on the disk. It runs in the background, so that making a draft does not wait for that.
func (f *draftFiles) syncNewTree(ctx context.Context) {
	defer close(f.synced)
	f.busy <- struct{}{}
	needed := f.record.UnflushedIn != ""
	<-f.busy
	if needed && hostfs.SyncAll(f.view.tree) == nil && f.enter(ctx) == nil {
		defer f.leave()
		next := f.record
		next.UnflushedIn = ""
		_ = f.save(ctx, next) // After a failure, the next boot only looks for torn files in vain.
	}
}

// mendTornFiles writes again what a power cut may have taken from a new tree, which would otherwise land as the agent's work.
func (f *draftFiles) mendTornFiles(ctx context.Context) error {
	seen, err := f.scan(ctx)
	if err != nil {
		return err
	}
	var torn []string
	for _, difference := range seen.differences {
		whole, err := f.replica.Text(ctx, f.record.Base, difference.Path)
		if err != nil {
			return err
		}
		now, err := f.replica.Text(ctx, seen.own, difference.Path)
		if err != nil {
			return err
		}
		// A torn file is missing, or is the start of its content, perhaps with zeros after that.
		_, missing := os.Lstat(filepath.Join(f.view.tree, difference.Path))
		cutShort := len(whole) > 0 && !bytes.Equal(whole, now) && bytes.HasPrefix(whole, bytes.TrimRight(now, "\x00"))
		if missing != nil || cutShort {
			torn = append(torn, difference.Path)
		}
	}
	mended, err := f.replica.Pick(ctx, seen.own, f.record.Base, torn)
	if err != nil {
		return err
	}
	next := f.record
	next.UnflushedIn = ""
	return f.rewrite(ctx, next, seen.own, mended)
}
