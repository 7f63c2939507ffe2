package tty

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/colorprofile"
	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks go further.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

const testWidth, testHeight = 16, 8

// A glass is a terminal that knows what a painter may send, and nothing else.
type glass struct {
	*uv.Buffer
	x, y int
	pen  uv.Cell
}

func newGlass() *glass { return &glass{Buffer: uv.NewBuffer(testWidth, testHeight)} }

func (g *glass) write(t rapid.TB, out string) {
	for parser := ansi.NewParser(); out != ""; {
		text, width, n, _ := ansi.DecodeSequence(out, ansi.NormalState, parser)
		first, _ := parser.Param(0, 1)
		second, _ := parser.Param(1, 1)
		if mark := "\u0301"; strings.HasPrefix(out[n:], mark) && width > 0 {
			text, n = text+mark, n+len(mark)
		}
		out = out[n:]
		switch final := ansi.Cmd(parser.Command()).Final(); {
		case width > 0:
			g.pen.Content, g.pen.Width = text, width
			g.SetCell(g.x, g.y, &g.pen)
			g.x += width
		case strings.HasPrefix(text, "\x1b]8;"):
			uv.ReadLink(parser.Data(), &g.pen.Link)
		case !strings.HasPrefix(text, "\x1b["):
			t.Fatalf("the terminal was sent %q", text)
		case final == 'm':
			uv.ReadStyle(parser.Params(), &g.pen.Style)
		case final == 'H':
			g.x, g.y = second-1, first-1
		case final == 'J':
			g.Clear()
		case final == 'K':
			g.ClearArea(uv.Rect(g.x, g.y, testWidth-g.x, 1))
		case final == 'L':
			g.InsertLine(g.y, first, nil)
		case final == 'M':
			g.DeleteLine(g.y, first, nil)
		default:
			t.Fatalf("the terminal was sent %q", text)
		}
	}
}

func TestAnyFrameIsPaintedOverAnyOther(t *testing.T) {
	pieces := []string{
		"a", "b", "word", " ", "      ", "─", "世", "e\u0301", "\x1b[1m", "\x1b[31m", "\x1b[0;44m", "\x1b[m",
		ansi.SetHyperlink("https://example.com"), ansi.ResetHyperlink(),
	}
	anyRow := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(parts []string) string {
		return ansi.Truncate(strings.Join(parts, ""), testWidth, "") + ansi.ResetStyle + ansi.ResetHyperlink()
	})
	rapid.Check(t, func(t *rapid.T) {
		p, got := painter{profile: colorprofile.TrueColor}, newGlass()
		rows := rapid.SliceOfN(anyRow, testHeight, testHeight).Draw(t, "first")
		for range 6 {
			got.write(t, string(p.paint(nil, rows, testWidth)))
			want := newGlass()
			for y, row := range rows {
				want.write(t, ansi.CursorPosition(1, y+1)+row)
			}
			if got.Render() != want.Render() {
				t.Fatalf("painted\n%q, not\n%q", got.Render(), want.Render())
			}
			for range rapid.IntRange(1, 3).Draw(t, "changes") { // Each moves the rows between its two places.
				from, to := rapid.IntRange(0, testHeight-1).Draw(t, "from"), rapid.IntRange(0, testHeight-1).Draw(t, "to")
				rows = slices.Insert(slices.Delete(rows, from, from+1), to, anyRow.Draw(t, "row"))
			}
		}
	})
}

func repaint(profile colorprofile.Profile, before, after []string) string {
	p := painter{profile: profile}
	p.paint(nil, before, 40)
	return string(p.paint(nil, after, 40))
}

func TestOnlyWhatChangedIsSent(t *testing.T) {
	beforeKey, afterKey := []string{"│\x1b[31m$\x1b[m l  │"}, []string{"│\x1b[31m$\x1b[m ls │"}
	if got := repaint(colorprofile.TrueColor, beforeKey, afterKey); got != "\x1b[1;5Hs" {
		t.Errorf("a key's echo is %q", got)
	}
	var lines []string
	for i := range 11 {
		lines = append(lines, fmt.Sprint("line ", i))
	}
	if got := ansi.Strip(repaint(colorprofile.TrueColor, lines[:10], lines[1:])); got != "line 10" {
		t.Errorf("scrolling down wrote %q", got)
	}
	if got := ansi.Strip(repaint(colorprofile.TrueColor, lines[1:], lines[:10])); got != "line 0" {
		t.Errorf("scrolling up wrote %q", got)
	}
}

func TestColoursSuitTheTerminal(t *testing.T) {
	for profile, want := range map[colorprofile.Profile]string{
		colorprofile.TrueColor: "0;1;38;2;255;0;0", colorprofile.ANSI256: "1;38;5;196", colorprofile.ASCII: "1",
	} {
		if got := repaint(profile, []string{""}, []string{"\x1b[0;1;38;2;255;0;0mx"}); got != "\x1b[1;1H\x1b["+want+"mx\x1b[m" {
			t.Errorf("%v gets %q", profile, got)
		}
	}
}

func TestARowCannotActOnTheTerminal(t *testing.T) {
	for _, control := range []string{
		"\x1b[?1049l", "\x1b[>4;2m", "\x1b]52;c;aGk=\a", "\x1bc", "\x1bP+q\x1b\\", "\a", "\r\n", "\u009b", "\x9b", "\x1b]8;;a\u009cb\a",
	} {
		got := repaint(colorprofile.TrueColor, []string{""}, []string{"a" + control + "b"})
		if strings.ContainsFunc(strings.TrimPrefix(got, "\x1b[1;1H"), unicode.IsControl) || !utf8.ValidString(got) {
			t.Errorf("%q came out as %q", control, got)
		}
	}
	if got := repaint(colorprofile.TrueColor, []string{""}, []string{strings.Repeat("x", 39) + "世界"}); strings.Contains(got, "世") {
		t.Errorf("a row ran over the edge: %q", got)
	}
}
