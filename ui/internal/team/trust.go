package team

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/baton/baton/config"
)

const trustVersion = 1

// Trust is what the user has said of a team file.
type Trust string

// The degrees of trust. Changed is a file whose earlier content was trusted.
const (
	Untrusted Trust = "untrusted"
	Changed   Trust = "changed"
	Trusted   Trust = "trusted"
)

type trustStore struct {
	Version int `json:"version"`
	// Files has one digest for each path, so going back to an old content needs trust anew.
	Files map[string]string `json:"files"`
}

func trustPath(paths config.Paths) string { return filepath.Join(paths.StateDir, "trust.json") }

func readTrust(path string) (store trustStore, err error) {
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return trustStore{Version: trustVersion, Files: map[string]string{}}, nil
	case err != nil:
		return store, err
	}
	switch err := json.Unmarshal(data, &store); {
	case store.Version > trustVersion:
		return store, fmt.Errorf("%s is from a newer baton: upgrade, or delete it and trust your team files again", path)
	case err != nil || store.Version != trustVersion || store.Files == nil:
		return store, fmt.Errorf("%s is damaged: delete it, and trust your team files again", path)
	}
	return store, nil
}

// TrustOf says whether the user has trusted this content at this path.
func TrustOf(paths config.Paths, file config.Team) (Trust, error) {
	store, err := readTrust(trustPath(paths))
	switch digest := store.Files[file.Path]; {
	case err != nil || digest == "":
		return Untrusted, err
	case digest != file.Digest:
		return Changed, nil
	}
	return Trusted, nil
}

// RecordTrust remembers the user's decision. The caller must know that the user made it, and no agent.
func RecordTrust(paths config.Paths, file config.Team) error {
	path := trustPath(paths)
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	store, err := readTrust(path)
	if err != nil {
		return err
	}
	store.Files[file.Path] = file.Digest
	data, err := json.MarshalIndent(store, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, append(data, '\n'), 0o600)
}
