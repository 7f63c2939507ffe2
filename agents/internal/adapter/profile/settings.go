package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
)

// settings is a JSON object of which baton understands only what it adds.
type settings map[string]json.RawMessage

// Both patterns match strings first, so that nothing inside a string is touched.
const (
	comments       = `("(?:[^"\\]|\\.)*")|//[^\n]*|(?s:/\*.*?\*/)`
	trailingCommas = `("(?:[^"\\]|\\.)*")|,(\s*[\]}])`
)

// parseSettings allows a byte order mark, comments and trailing commas, as the CLIs do.
func parseSettings(text []byte) (settings, error) {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	text = regexp.MustCompile(comments).ReplaceAll(text, []byte("$1"))
	text = regexp.MustCompile(trailingCommas).ReplaceAll(text, []byte("$1$2"))
	parsed := settings{}
	if len(bytes.TrimSpace(text)) == 0 {
		return parsed, nil
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return nil, err
	}
	if parsed == nil {
		return nil, errors.New("null is not an object")
	}
	return parsed, nil
}

// readSettings allows for a file that is not there.
func readSettings(file string) (settings, error) {
	text, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	parsed, err := parseSettings(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a JSON object: %w", file, err)
	}
	return parsed, nil
}

// settingsIn returns nothing for a malformed file, of which the CLI itself complains.
func settingsIn(file string) settings {
	parsed, _ := readSettings(file)
	return parsed
}

// settingIn returns the JSON of a setting in a group, from the first of the files that has it.
func settingIn(files []string, group, name string) (value, file string) {
	for _, file := range files {
		var inner settings
		if json.Unmarshal(settingsIn(file)[group], &inner) == nil && inner[name] != nil {
			return string(inner[name]), file
		}
	}
	return "", ""
}

// encode returns JSON for one of baton's own values, for which that cannot fail.
func encode[T any](value T) json.RawMessage {
	data, _ := json.Marshal(value)
	return data
}

// update replaces the value at a path, making objects on the way.
func (s settings) update(path []string, change func(old json.RawMessage) json.RawMessage) {
	if len(path) == 1 {
		s[path[0]] = change(s[path[0]])
		return
	}
	var inner settings
	if json.Unmarshal(s[path[0]], &inner) != nil || inner == nil {
		inner = settings{}
	}
	inner.update(path[1:], change)
	s[path[0]] = encode(inner)
}

func (s settings) set(value json.RawMessage, path ...string) {
	s.update(path, func(json.RawMessage) json.RawMessage { return value })
}

// push adds to the list at a path.
func (s settings) push(item json.RawMessage, path ...string) {
	s.update(path, func(old json.RawMessage) json.RawMessage {
		var list []json.RawMessage
		_ = json.Unmarshal(old, &list)
		return encode(append(slices.Clip(list), item))
	})
}
