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

// geminiLogins are linked before they exist, so that a login made in the pane is the user's.
var geminiLogins = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json"}

// carryGeminiHome makes ours a home that is the user's in all but its settings file,
// which is the only place that Gemini CLI takes hooks from without root.
func carryGeminiHome(theirs, ours string, merged []byte) error {
	from, to := filepath.Join(theirs, ".gemini"), filepath.Join(ours, ".gemini")
	// Conversations are kept in tmp, where the user's own gemini finds them too.
	if err := errors.Join(os.MkdirAll(filepath.Join(from, "tmp"), 0o700), os.MkdirAll(to, 0o700)); err != nil {
		return err
	}
	lock := flock.New(ours + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	// It also looks in the home for .env, .agents and whatever a setting calls ~.
	if err := errors.Join(linkAll(theirs, ours, ".gemini", nil), linkAll(from, to, "settings.json", geminiLogins)); err != nil {
		return err
	}

	// What the user sets in the pane lasts until their own settings change.
	origin, file := ours+".origin", filepath.Join(to, "settings.json")
	if last, _ := os.ReadFile(origin); bytes.Equal(last, merged) && exists(file) {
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

func outdated(link, target string) bool {
	if points, err := os.Readlink(link); err == nil {
		return points != target
	}
	own, err := os.Lstat(link)
	theirs, missing := os.Stat(target)
	return err == nil && missing == nil && own.Mode().IsRegular() && theirs.ModTime().After(own.ModTime())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
