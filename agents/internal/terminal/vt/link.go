package vt

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

const (
	maxAddress = 2048
	// maxLinkBytes bounds all addresses together, each charged linkOverhead too.
	maxLinkBytes = 1 << 20
	linkOverhead = 64
	// maxRowLinkBytes bounds the addresses in one rendered row.
	maxRowLinkBytes = 8192
	maxLinkNumber   = int(linkMask >> linkShift)
)

// links holds the addresses of hyperlinks, which cells know by number, from 1.
// The oldest are forgotten, and their text is then plain.
type links struct {
	addresses []string
	numbers   map[string]int
	forgotten int
	size      int
}

func (l *links) address(number int) string {
	if number <= l.forgotten {
		return ""
	}
	return l.addresses[number-l.forgotten-1]
}

func (l *links) add(address string) int {
	if number, known := l.numbers[address]; known {
		return number
	}
	if l.numbers == nil {
		l.numbers = map[string]int{}
	}
	for l.size += len(address) + linkOverhead; l.size > maxLinkBytes; l.forgotten++ {
		l.size -= len(l.addresses[0]) + linkOverhead
		delete(l.numbers, l.addresses[0])
		l.addresses[0], l.addresses = "", l.addresses[1:]
	}
	l.addresses = append(l.addresses, address)
	l.numbers[address] = l.forgotten + len(l.addresses)
	return l.numbers[address]
}

var scheme = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`) })

// setLink follows OSC 8. The address will go to another terminal, so it is made
// printable ASCII.
func (t *Terminal) setLink(arguments string) {
	_, given, _ := strings.Cut(arguments, ";")
	address := make([]byte, 0, len(given))
	for _, b := range []byte(given) {
		if b <= ' ' || b >= del {
			address = fmt.Appendf(address, "%%%02X", b)
		} else {
			address = append(address, b)
		}
	}
	t.cursor.pen.Attrs &^= linkMask
	if len(address) > maxAddress || !scheme().Match(address) {
		return
	}
	if t.links.forgotten+len(t.links.addresses) == maxLinkNumber {
		t.dropLinks()
	}
	t.cursor.pen.Attrs |= Attrs(t.links.add(string(address))) << linkShift
}

// dropLinks frees the numbers, so that old text cannot come to have a new address.
func (t *Terminal) dropLinks() {
	unlink := func(r *row) {
		for x := range r.cells {
			r.cells[x].style.Attrs &^= linkMask
		}
	}
	old, r := t.history, new(row)
	t.history = history{limit: old.limit, base: old.first(), end: old.first()}
	for line := old.first(); line < old.end; line++ {
		old.load(line, r, &t.clusters)
		unlink(r)
		t.history.push(r, &t.clusters)
	}
	for _, s := range []*screen{&t.primary, &t.alt} {
		for _, r := range s.rows {
			unlink(r)
		}
		s.saved.pen.Attrs &^= linkMask
	}
	t.parked.pen.Attrs &^= linkMask
	t.links = links{}
}

// appendLink opens a hyperlink, or with no address closes it.
func appendLink(out []byte, address string) []byte {
	return append(append(append(out, "\x1b]8;;"...), address...), stringTerminator...)
}
