package vt

import (
	"encoding/base64"
	"strings"
	"testing"
)

func TestQueries(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b[>c\x1b[>0q\x1b[5n":                                              "\x1b[>1;10;0c\x1bP>|baton\x1b\\\x1b[0n",
		"\x1b[3;9r\x1b[?6h\x1b[2;5H\x1b[?6n":                                  "\x1b[?2;5R",
		"\x1b[4h\x1b[4$p\x1b[?2026$p\x1b[?1007$p":                             "\x1b[4;1$y\x1b[?2026;2$y\x1b[?1007;1$y",
		"\x1b[?7;1000s\x1b[?7l\x1b[?7r\x1b[?7$p":                              "\x1b[?7;1$y",
		"\x1b[18t\x1b[14t\x1b[16t":                                            "\x1b[8;24;80t\x1b[4;384;640t\x1b[6;16;8t",
		"\x1b[4:3;38:2::1:2:3m\x1bP$qm\x1b\\":                                 "\x1bP1$r0;4:3;38;2;1;2;3m\x1b\\",
		"\x1b[2;5r\x1bP$qr\x1b\\\x1b[4 q\x1bP$q q\x1b\\":                      "\x1bP1$r2;5r\x1b\\\x1bP1$r4 q\x1b\\",
		"\x1bP+q436f;5463\x1b\\":                                              "\x1bP1+r436f=323536\x1b\\\x1bP1+r5463\x1b\\",
		"\x1b]10;?;?\a\x1b[?996n":                                             "\x1b]10;rgb:e5e5/e5e5/e5e5\a\x1b]11;rgb:0000/0000/0000\a\x1b[?997;1n",
		"\x1b]4;1;?;110;?;244;?\x1b\\":                                        "\x1b]4;1;rgb:cdcd/0000/0000\x1b\\\x1b]4;110;rgb:8787/afaf/d7d7\x1b\\\x1b]4;244;rgb:8080/8080/8080\x1b\\",
		"\x1b]12;rgb:f/80/1234\a\x1b]12;?\a":                                  "\x1b]12;rgb:ffff/8080/1212\a",
		"\x1b[>4;2m\x1b[?4m\x1b[>4m\x1b[?4m":                                  "\x1b[>4;2m\x1b[>4;0m",
		"\x1b[>1u\x1b[>8u\x1b[=2;2u\x1b[?u\x1b[<u\x1b[?u":                     "\x1b[?10u\x1b[?1u",
		"\x1b[>1u\x1b[?1049h\x1b[?u\x1b[>3u\x1b[?1049l\x1b[?u\x1b[<9u\x1b[?u": "\x1b[?0u\x1b[?1u\x1b[?0u",
		// Nothing that a program chose comes back as input, and nor does the clipboard.
		"\x1bP$qrm -r\x1b\\\x1bP+qrm -r\x1b\\":             "\x1bP0$r\x1b\\\x1bP0+r\x1b\\",
		"\x1b]2;rm\a\x1b[21t\x1b]52;c;aGk=\a\x1b]52;c;?\a": "",
	} {
		if got := string(feed(New(80, 24, 0), input).TakeReplies()); got != want {
			t.Errorf("%q: %q, want %q", input, got, want)
		}
	}
}

func TestOuterColors(t *testing.T) {
	term := feed(New(4, 1, 0), "\x1b[?2031h")
	term.SetColors("#102030", "#fafbfc")
	term.SetColors("", "#fff")
	want := "\x1b[?997;2n\x1b]10;rgb:1010/2020/3030\a\x1b]11;rgb:fafa/fbfb/fcfc\a"
	if got := string(feed(term, "\x1b]10;?\a\x1b]11;?\a").TakeReplies()); got != want {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestClipboard(t *testing.T) {
	term := New(4, 1, 0)
	for _, size := range []int{2, 1 << 20, 1<<20 + 3} {
		text := strings.Repeat("x", size)
		got, ok := feed(term, "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte(text))+"\a").TakeClipboard()
		if fits := size <= 1<<20; ok != fits || (ok && got != text) || show(term) != "" {
			t.Errorf("%d bytes: took %d, %t", size, len(got), ok)
		}
	}
}

func TestBellTitlesAndSynchronized(t *testing.T) {
	term := feed(New(4, 1, 0), "\x1b]0;shell\a\x1b[22;0;0t\x1b]0;vim\a\x1b[23;0;0t\x1b[23t\x1b[?2026h")
	if term.Title() != "shell" || term.TakeBell() || !feed(term, "\a").TakeBell() || term.TakeBell() {
		t.Errorf("title %q, or the bell is wrong", term.Title())
	}
	if modes := term.Modes(); !modes.Synchronized || modes.Sequence() != "" {
		t.Errorf("modes %+v restore as %q", modes, modes.Sequence())
	}
	if term.EndSynchronized(); term.Modes() != (Modes{}) {
		t.Errorf("modes %+v", term.Modes())
	}
}
