package profile

import (
	"bufio"
	"bytes"
	"io"
)

// promptKeys is the terminal as the line editor sees it: Ctrl-C clears the line,
// and a paste is only text.
type promptKeys struct {
	io.Writer
	in *bufio.Reader
	// pasted means that the present line has had a paste.
	pasting, pasted bool
	pending         []byte
}

func (k *promptKeys) Read(to []byte) (int, error) {
	for len(k.pending) == 0 || (k.in.Buffered() > 0 && len(k.pending) < len(to)) {
		key, err := k.in.ReadByte()
		if err != nil {
			return 0, err
		}
		k.pending = append(k.pending, k.translate(key)...)
	}
	n := copy(to, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

// translate returns what the line editor is to get for one byte from the terminal.
func (k *promptKeys) translate(key byte) []byte {
	const ctrlC, toEnd, eraseBack, escape = 3, 5, 21, 27
	const pasteStart, pasteEnd = "[200~", "[201~" // Each follows an escape.
	switch {
	case key == escape:
		next, _ := k.in.Peek(min(k.in.Buffered(), len(pasteStart)))
		if k.pasting {
			next, _ = k.in.Peek(len(pasteEnd)) // A paste's end is sure to come.
		}
		if string(next) == pasteStart || string(next) == pasteEnd {
			k.pasting, k.pasted = string(next) == pasteStart, true
			return []byte{key}
		}
		if !k.pasting && bytes.HasPrefix(next, []byte("[")) { // An arrow, or another such key.
			return []byte{key}
		}
		return nil // The editor would take Esc for the start of a key, and swallow what follows.
	case !k.pasting && key == ctrlC:
		return []byte{toEnd, eraseBack}
	case !k.pasting || key >= ' ':
		return []byte{key}
	case key == '\r' || key == '\n':
		return []byte(pastedBreak)
	case key == '\t':
		return []byte("    ")
	}
	return nil
}
