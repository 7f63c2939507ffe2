package profile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// A standInHome replaces the folder of a CLI that takes hooks only from the user's settings file.
// It has a settings file of its own, and links to everything else in the user's folder.
type standInHome struct {
	// theirs is the user's folder, ours is the stand-in, and settings names the settings file in each.
	theirs, ours, settings string
	// records, with a suffix, is the path of each of baton's own files about the stand-in.
	records string
	// folders and files are linked before the CLI has made them, so that a login or a conversation in the pane is the user's too.
	folders, files []string
}

// carry brings the folder up to date, with merged as its settings.
func (h standInHome) carry(merged []byte) error {
	err := os.MkdirAll(h.ours, 0o700)
	for _, name := range h.folders {
		err = errors.Join(err, os.MkdirAll(filepath.Join(h.theirs, name), 0o700))
	}
	if err != nil {
		return err
	}
	lock := flock.New(h.records + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if err := linkAll(h.theirs, h.ours, h.settings, h.files); err != nil {
		return err
	}

	// What the user sets in the pane lasts until their own settings change.
	origin, file := h.records+".origin", filepath.Join(h.ours, h.settings)
	last, _ := os.ReadFile(origin)
	if _, err := os.Stat(file); err == nil && bytes.Equal(last, merged) {
		return nil
	}
	if err := renameio.WriteFile(file, merged, 0o600); err != nil {
		return err
	}
	return os.WriteFile(origin, merged, 0o600)
}

// linkAll links each entry of from in to. Where the CLI has put something of its own,
// that stays, unless it is a file and the user's is newer.
func linkAll(from, to, except string, also []string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	names := slices.Clone(also)
	for _, entry := range entries {
		// A lock that is held just now would be held for good.
		if entry.Name() != except && filepath.Ext(entry.Name()) != ".lock" {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		target, link := filepath.Join(from, name), filepath.Join(to, name)
		if outdated(link, target) {
			_ = os.Remove(link)
		}
		if err := os.Symlink(target, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// outdated reports whether what is at link should be replaced by a link to target.
func outdated(link, target string) bool {
	if points, err := os.Readlink(link); err == nil {
		return points != target
	}
	own, err := os.Lstat(link)
	theirs, missing := os.Stat(target)
	return err == nil && missing == nil && own.Mode().IsRegular() && theirs.ModTime().After(own.ModTime())
}
