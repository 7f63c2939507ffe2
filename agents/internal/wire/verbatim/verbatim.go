// Package verbatim carries strings of any bytes through JSON. It is apart from wire, which is too heavy for a keeper.
package verbatim

import (
	"encoding/json"
	"strconv"
)

// Words are strings of any bytes. Plain JSON would replace invalid UTF-8, which
// file names and environments may hold.
type Words []string

// MarshalJSON writes each word as a Go string literal.
func (w Words) MarshalJSON() ([]byte, error) {
	quoted := make([]string, len(w))
	for i, word := range w {
		quoted[i] = strconv.Quote(word)
	}
	return json.Marshal(quoted)
}

// UnmarshalJSON reverses MarshalJSON.
func (w *Words) UnmarshalJSON(data []byte) error {
	var words []string
	err := json.Unmarshal(data, &words)
	for i := 0; err == nil && i < len(words); i++ {
		words[i], err = strconv.Unquote(words[i])
	}
	*w = words
	return err
}
