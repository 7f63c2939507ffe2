package vt

import (
	"bytes"
	"encoding/base64"
	"strconv"
	"strings"
	"unicode"
)

const (
	stringTerminator = "\x1b\\"
	// maxString bounds an OSC or a DCS, but for a write to the clipboard.
	maxString = 4096
	// maxClipboardString allows for 1 MiB of text, in base64.
	maxClipboardString = (1<<20+2)/3*4 + len("52;c;")
)

// collect adds to the string being read.
func (p *parser) collect(data []byte) {
	if p.malformed {
		return
	}
	p.text = append(p.text, data[:min(len(data), maxClipboardString+1)]...)
	limit := maxString
	if p.state == inOSC && bytes.HasPrefix(p.text, []byte("52;")) {
		limit = maxClipboardString
	}
	if p.malformed = len(p.text) > limit; p.malformed {
		p.text = nil // Half of an address or of a copied text is worse than none.
	}
}

// endString acts on an OSC or a DCS. An answer ends as its question did.
func (t *Terminal) endString(end string) {
	p := &t.parser
	switch {
	case p.malformed:
	case p.state == inOSC:
		t.dispatchOSC(string(p.text), end)
	case p.state == inDCS:
		t.dispatchDCS(string(p.text))
	}
	if cap(p.text) > 2*maxString {
		p.text = nil
	}
}

func (t *Terminal) dispatchOSC(body, end string) {
	number, arguments, _ := strings.Cut(body, ";")
	command, err := strconv.Atoi(number)
	if err != nil {
		return
	}
	switch command {
	case 0, 2:
		t.title = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return -1
			}
			return r
		}, arguments)
	case 4:
		t.paletteColors(arguments, end)
	case 8:
		t.setLink(arguments)
	case 9:
		t.setProgress(arguments)
	case 10, 11, 12:
		t.dynamicColors(foregroundSlot+slot(command-10), arguments, end)
	case 104:
		t.colors.resetPalette(arguments)
	case 110, 111, 112:
		delete(t.colors.changed, foregroundSlot+slot(command-110))
	case 52:
		t.writeClipboard(arguments)
	}
}

// writeClipboard follows OSC 52. A read, "?", is not base64 and gets no answer.
func (t *Terminal) writeClipboard(arguments string) {
	_, encoded, _ := strings.Cut(arguments, ";")
	if text, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil && len(text) > 0 {
		t.clipboard = strings.ToValidUTF8(string(text), "\ufffd")
	}
}

// TakeClipboard returns the last text that the program has asked to copy since
// the last call.
func (t *Terminal) TakeClipboard() (text string, ok bool) {
	text, t.clipboard = t.clipboard, ""
	return text, text != ""
}
