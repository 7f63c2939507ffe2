package profile

import (
	"bytes"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/baton/baton/agents"
)

const memoryVersion = 1

// builtinMemory is the conversation from before a restart. It is kept as gob,
// since a model's tool arguments need not be valid JSON.
type builtinMemory struct {
	Version  int
	Session  string
	Messages []agents.Message
}

func builtinMemoryFile(dir string) string { return filepath.Join(dir, "conversation.gob") }

// recallBuiltin returns that session's conversation, or else a new one.
func recallBuiltin(dir, session string) (builtinMemory, error) {
	fresh := builtinMemory{Session: rand.Text()}
	data, err := os.ReadFile(builtinMemoryFile(dir))
	if session == "" || errors.Is(err, fs.ErrNotExist) {
		return fresh, nil
	}
	var saved builtinMemory
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&saved)
	}
	if err == nil && saved.Version != memoryVersion {
		err = fmt.Errorf("it has format %d, and this baton reads %d", saved.Version, memoryVersion)
	}
	if err != nil {
		return fresh, fmt.Errorf("the earlier conversation cannot be read: %w", err)
	}
	if saved.Session != session {
		return fresh, nil
	}
	return saved, nil
}

func (m builtinMemory) save(dir string) error {
	m.Version = memoryVersion
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(m); err != nil {
		return err
	}
	if err := renameio.WriteFile(builtinMemoryFile(dir), data.Bytes(), 0o600); err != nil {
		return fmt.Errorf("a restart will lose this conversation: %w", err)
	}
	return nil
}
