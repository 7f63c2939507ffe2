package vt

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
)

// FuzzTerminal reads cuts in threes: how much to write, then maybe a new size. One
// terminal gets each piece whole and another a byte at a time.
func FuzzTerminal(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(randomOutput(rand.New(rand.NewPCG(seed, 2))), []byte{40, 7, 3, 9, 0, 0, 60, 30, 1})
	}
	f.Add("\x1b]52;c;aGk=\a\x1bP$qm\x1b\\\x1bP+q436f\x1b\\\x1b]4;1;rgb:1/2/3;2;?\a\x1b[>1u\x1b[<65535u\x1b[22ta\x1b[65535b\x1b[?7s", []byte{3, 2, 1})
	f.Fuzz(func(t *testing.T, output string, cuts []byte) {
		whole, bytewise := New(10, 4, 50), New(10, 4, 50)
		for len(output) > 0 {
			n, cols, rows := len(output), 0, 0
			if len(cuts) >= 3 {
				n, cols, rows, cuts = min(n, int(cuts[0])), int(cuts[1]%40), int(cuts[2]%10), cuts[3:]
			}
			feed(whole, output[:n])
			for i := range n {
				feed(bytewise, output[i:i+1])
			}
			if output = output[n:]; cols > 0 {
				whole.Resize(cols, rows)
				bytewise.Resize(cols, rows)
			}
			checkInvariants(t, whole)
		}
		if !bytes.Equal(whole.Repaint(), bytewise.Repaint()) || !bytes.Equal(whole.TakeReplies(), bytewise.TakeReplies()) ||
			whole.Text(TextOptions{}) != bytewise.Text(TextOptions{}) {
			t.Fatal("the split points made a difference")
		}
		_, top := whole.Lines()
		word := whole.WordAt(Point{top, len(cuts)})
		whole.AppendMarked(nil, top, View{Cols: 5}, word)
		if text := whole.Between(word); text != "" {
			if _, found := whole.Find(text, Point{Line: -1}, false); !found {
				t.Fatalf("the word %q is not found", text)
			}
		}
	})
}

func TestMemoryIsBounded(t *testing.T) {
	long := strings.Repeat("y", 1000)
	for name, c := range map[string]struct{ start, format string }{
		"title":      {"\x1b]0;", "%d" + long},
		"clipboard":  {"\x1b]52;c;", "%d" + long},
		"DCS":        {"\x1bP+q", "%d" + long},
		"parameters": {"\x1b[", "%d" + strings.Repeat("1;", 500)},
		"marks":      {"a", "\x1b[%dm" + strings.Repeat("\u0301", 100)},
		"links":      {"", link("x:%d"+long) + "a"},
		"stacks":     {"", "\x1b]0;%d" + long + "\a\x1b[22t\x1b[>1u"},
		"replies":    {"", "\x1b[%dm" + strings.Repeat("\x1b[c", 50)},
	} {
		before := liveHeap()
		term := feed(New(80, 24, 100), c.start)
		for i := range 8000 {
			feed(term, fmt.Sprintf(c.format, i))
		}
		if grown := liveHeap() - before; grown > 2e6 {
			t.Errorf("%s: %.1f MB", name, grown/1e6)
		}
		runtime.KeepAlive(term)
	}
}
