package vt

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

const (
	arrow  = "\u27a1\ufe0f"
	family = "👨\u200d👩\u200d👧"
)

var measures = []ansi.Method{ansi.WcWidth, ansi.GraphemeWidth}

func TestEmojiAreShownWholeAndColumnsStay(t *testing.T) {
	for _, emoji := range []string{arrow, family, "👍🏽", "1\ufe0f\u20e3", "🏳\ufe0f\u200d🌈", "⌚\ufe0e"} {
		for _, mode := range []string{"", "\x1b[?2027h"} {
			for _, measure := range measures {
				view, term := View{20, measure}, feed(New(20, 1, 0), mode+"a"+emoji+"b")
				x, _ := term.Cursor()
				typed := string(term.AppendMarked(nil, 0, view, Nowhere))
				if at := term.ShownAt(Point{Col: x}, view); at != measure.StringWidth(typed) {
					t.Errorf("%+q: the cursor is in column %d after %+q", mode, at, typed)
				}
				shown := string(feed(term, "\x1b[20G|").AppendMarked(nil, 0, view, Nowhere))
				if !strings.Contains(shown, "a"+emoji) || !strings.HasSuffix(shown, " |") || measure.StringWidth(shown) != 20 {
					t.Errorf("%+q shows as %+q by measure %d", mode+emoji, shown, measure)
				}
			}
		}
	}
}

func TestProtectionDoesNotShow(t *testing.T) {
	term := feed(New(4, 1, 0), "a"+protect+"b\x1bP$q\"q\x1b\\")
	if shown, reply := string(term.AppendStyled(nil, 0, 4)), string(term.TakeReplies()); shown != "ab" || reply != "\x1bP1$r1\"q\x1b\\" {
		t.Errorf("shows %q, answers %q", shown, reply)
	}
}

func TestGraphemes(t *testing.T) {
	for _, c := range []struct {
		text            string
		runes, grapheme int // its width without mode 2027, and with it
	}{
		{arrow, 1, 2}, {family, 6, 2}, {"🇯🇵", 2, 2}, {"🇯🇵🇫🇷", 4, 4}, {"👍🏽", 4, 2}, {"1\ufe0f\u20e3", 1, 2},
		{"🏳\ufe0f\u200d🌈", 3, 2}, {"e\u0301", 1, 1}, {"世", 2, 2},
	} {
		for mode, width := range map[string]int{"": c.runes, "\x1b[?2027h": c.grapheme} {
			// It ends in the last column, and then leaves for the history.
			line := strings.Repeat("a", 8-width) + c.text
			term := feed(New(8, 1, 10), mode+line)
			for _, more := range []string{"", "x"} {
				feed(term, more)
				for _, measure := range measures {
					shown := string(term.AppendMarked(nil, 0, View{8, measure}, Nowhere))
					if term.RowText(0) != line || measure.StringWidth(shown) != 8 {
						t.Errorf("%+q: holds %+q, shows %+q", mode+line+more, term.RowText(0), shown)
					}
				}
			}
		}
	}
}

func TestGraphemeThatGrowsAtTheEdgeWraps(t *testing.T) {
	term := feed(New(4, 2, 0), "\x1b[?2027habc"+arrow+"x")
	if x, _ := term.Cursor(); show(term) != "abc|"+arrow+"x" || x != 3 || term.Text(TextOptions{Unwrap: true}) != "abc"+arrow+"x\n" {
		t.Errorf("screen %+q, column %d", show(term), x)
	}
}

func TestLettersAreShownAsWritten(t *testing.T) {
	for _, text := range []string{"हिन्दी", "\u1112\u1161\u11ab", "น้ำ", "🇯🇵", "a\u200db"} {
		if shown := string(feed(New(20, 1, 0), text).AppendStyled(nil, 0, 20)); shown != text {
			t.Errorf("%+q shows as %+q", text, shown)
		}
	}
}

func link(address string) string { return "\x1b]8;;" + address + "\x1b\\" }

func TestLinksAndChangedColors(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b]8;id=1;https://a/b;c\aa\x1b[1mb\x1b[mc" + link("") + "d":             link("https://a/b;c") + "a\x1b[0;1mb\x1b[0mc" + link("") + "d",
		link("file:///é \u009c") + "a":                                             link("file:///%C3%A9%20%C2%9C") + "a" + link(""),
		link("x:y") + "abcde":                                                      link("x:y") + "abcd" + link(""),
		link("no scheme") + "a" + link("x:"+strings.Repeat("y", maxAddress)) + "b": "ab",
		"\x1b]4;1;rgb:01/02/03\x1b\\\x1b[31ma\x1b[32mb":                            "\x1b[0;38;2;1;2;3ma\x1b[0;32mb\x1b[0m",
		"\x1b]4;1;#010203\a\x1b[31ma\x1b]104\a":                                    "\x1b[0;31ma\x1b[0m",
		"\x1b]11;#010203\aa":                                                       "\x1b[0;48;2;1;2;3ma   \x1b[0m",
		"a\x1b[?5h":                                                                "\x1b[0;7ma   \x1b[0m",
	} {
		term := feed(New(4, 1, 10), input)
		onScreen := string(term.AppendStyled(nil, 0, 4))
		inHistory := string(feed(term, "\x1b[m\r\n").AppendStyled(nil, 0, 4))
		if onScreen != want || inHistory != want {
			t.Errorf("%q: screen %q, history %q, want %q", input, onScreen, inHistory, want)
		}
	}
}

func TestOldLinksAreForgotten(t *testing.T) {
	term, long := New(4, 1, 10_000), strings.Repeat("y", 2000)
	for i := range 1000 {
		feed(term, link(fmt.Sprintf("x:%d%s", i, long))+"a\r\n")
	}
	if first, last := term.AppendStyled(nil, 0, 4), term.AppendStyled(nil, 999, 4); string(first) != "a" || !strings.Contains(string(last), "x:999y") {
		t.Errorf("the first is %.20q and the last %.20q", first, last)
	}

	// When the numbers run out, the first is used again.
	term = feed(New(4, 1, 10), link("x:old")+"a\r\n")
	term.links = links{forgotten: maxLinkNumber}
	if got := string(feed(term, link("x:new")+"b").AppendStyled(term.AppendStyled(nil, 0, 4), 1, 4)); got != "a"+link("x:new")+"b"+link("") {
		t.Errorf("rows %q", got)
	}
}

func TestRepaint(t *testing.T) {
	state := func(term *Terminal) string {
		_, top := term.Lines()
		var rows []byte
		for y := range 4 {
			rows = append(term.AppendStyled(rows, top+y, 6), '|')
		}
		return fmt.Sprintf("%q %q %+v %+v %q", rows, term.Text(TextOptions{From: top, Unwrap: true}), term.cursor, term.Modes(), term.Title())
	}
	for before, after := range map[string]string{
		"\x1b[31mabcdefgh\r\n\x1b[44m\x1b[K\x1b]2;t\a":               "x",
		"\r\n\r\n\r\nabcd世":                                          "x",
		"\x1b[>1ush\x1b[?1049h\x1b[2;3r\x1b[?6h\x1b(0q\x1b[4h":       "q\n\nq",
		"\x1b[1msh\x1b[?1049h\x1b[mvim":                              "\x1b[?1049lx",
		"\x1b[?2027h" + family + "\x1b7\x1b[3g\x1b[5G\x1bH\r\n":      "\tx\x1b8y",
		"\x1b[?69h\x1b[2;4s\x1b]4;1;#010203\a\x1b[31m" + link("x:y"): "abcdefgh",
		"a" + protect + "b" + unprotect + "c" + protect:              "d\x1b[?2J",
		"\x1b[?1049h\x1b[3;3H\x1b[1m\x1b7\x1b[?1049l":                "\x1b[?1049h\x1b8x",
		"\x1b[2;2H\x1b7\x1b[?47h\x1b[3;3H\x1b7":                      "\x1b8x\x1b[?47l\x1b8y",
		"\x1b[2;3r\x1b[?6h\x1b[2H\x1b7\x1b[?6l":                      "\x1b8x\x1b[Hy",
		"\x1b[?67;1005;1015;1003h\x1b[?1007;7l\x1b[>5u\x1b[>4;2m":    "abcdefgh",
	} {
		term := feed(New(6, 4, 0), before)
		copied := feed(New(6, 4, 0), string(term.Repaint()))
		for _, more := range []string{"", after} {
			if got, want := state(feed(copied, more)), state(feed(term, more)); got != want {
				t.Errorf("%q then %q:\n got %s\nwant %s", before, more, got, want)
			}
		}
	}
}
