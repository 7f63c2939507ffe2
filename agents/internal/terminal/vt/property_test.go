package vt

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"
)

// checkInvariants fails if a row is too wide, or holds half of a wide character.
func checkInvariants(t *testing.T, term *Terminal) {
	t.Helper()
	if x, y := term.Cursor(); x < 0 || x >= term.cols || y < 0 || y >= term.rows {
		t.Fatalf("cursor %d,%d on %dx%d", x, y, term.cols, term.rows)
	}
	for line, r := range term.lines(0, term.history.end+term.rows) {
		if len(r.cells) > term.cols {
			t.Fatalf("line %d has %d cells of %d", line, len(r.cells), term.cols)
		}
		for x := 0; x < len(r.cells); x += r.width(x) {
			if char := r.cells[x].char; char == wideTail || (char < firstCluster && runeWidth(char) != r.width(x)) {
				t.Fatalf("line %d, column %d: half of a character in %v", line, x, r.cells)
			}
		}
		if shown := string(term.AppendStyled(nil, line, term.cols)); strings.ContainsFunc(allowedControls.ReplaceAllString(shown, ""), unicode.IsControl) {
			t.Fatalf("line %d shows a control: %q", line, shown)
		}
	}
}

var allowedControls = regexp.MustCompile(`\x1b\[[0-9;:]*m|\x1b\]8;;[!-~]*\x1b\\`)

func randomOutput(random *rand.Rand) string {
	pieces := []string{"abc", "世", "\u0301", "😀", "\r\n", "\t", "\b", "\xe4", "\x1bM", "\x1b7", "\x1b8", "\x1b[?1049h", "\x1b[?1049l",
		"\x1b[?7l", "\x1b[?7h", "\x1b[4h", "\x1b[4l", "\x1b[?6h", "\x1b[41m", "\x1b[m", "\x1b]0;t\a", "\x1b#8",
		"\x1b[?69h", "\x1b[?69l", "\x1b[?45h", "\x1b[?2027h", "\x1b[?2027l", arrow, "\u200d", "\ufe0e", "🇯", "🏽", link("x:y"), "\x1bl",
		"\x1b[1\"q", "\x1b[0\"q", "\x1b[?J", "\x1b[?1K", "\x1b[?2J"}
	const finals = "@ABCDEFGHIJKLMPSTXZbdrss"
	var out strings.Builder
	for range 40 {
		if random.IntN(3) > 0 {
			out.WriteString(pieces[random.IntN(len(pieces))])
		} else {
			out.WriteString("\x1b[" + strconv.Itoa(random.IntN(5)) + ";" + strconv.Itoa(random.IntN(12)) + string(finals[random.IntN(len(finals))]))
		}
	}
	return out.String()
}

func TestSplitPointsDoNotMatter(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		whole, bytewise := New(9, 5, 20), New(9, 5, 20)
		for range 5 {
			output := randomOutput(random)
			feed(whole, output)
			for i := range len(output) {
				feed(bytewise, output[i:i+1])
			}
			checkInvariants(t, whole)
			if whole.Text(TextOptions{}) != bytewise.Text(TextOptions{}) || whole.cursor != bytewise.cursor {
				t.Fatalf("seed %d: %q differs when split", seed, output)
			}
			cols, rows := 2+random.IntN(12), 1+random.IntN(8)
			whole.Resize(cols, rows)
			bytewise.Resize(cols, rows)
			checkInvariants(t, whole)
		}
	}
}

func TestResizingLosesNoText(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 1))
		term, want := New(12, 5, 10_000), ""
		for range 60 {
			word := []string{"word ", "世界", "e\u0301", "!\n"}[random.IntN(4)]
			want += word
			feed(term, strings.ReplaceAll(word, "\n", "\r\n"))
			if !strings.HasSuffix(word, " ") {
				term.Resize(2+random.IntN(20), 1+random.IntN(8))
			}
		}
		if got := feed(term, "$").Text(TextOptions{Unwrap: true}); got != want+"$\n" {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
		}
	}
}

func TestCompressionChangesNothing(t *testing.T) {
	var compressor Compressor
	steps := 0
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 2))
		plain, compressed := New(9, 5, 500), New(9, 5, 500)
		for range 12 {
			output := strings.Repeat(randomOutput(random)+"\x1b[?1049l\x1b[r\r\n", random.IntN(8)) + strings.Repeat("line\r\n", random.IntN(300))
			cols, rows := 8+random.IntN(2), 1+random.IntN(200)
			for _, term := range []*Terminal{plain, compressed} {
				term.Resize(cols, rows)
				feed(term, output)
			}
			for n := random.IntN(5); n > 0 && compressor.Step(compressed); n-- {
				steps++
			}
			if got, want := compressed.RepaintHistory(), plain.RepaintHistory(); string(got) != string(want) || show(compressed) != show(plain) {
				t.Fatalf("seed %d:\n got %q\nwant %q", seed, got, want)
			}
		}
	}
	if steps < 100 {
		t.Errorf("only %d blocks were compressed", steps)
	}
}

func TestRunsPrintAsSingleRunesDo(t *testing.T) {
	pieces := []string{"a", "many letters in a row", "é", "世", "世界世界世界世界", "│", "😀", "\u0301", "\u0085", "\ufffd", "\x7f", "\ud7ff"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 3))
		cols := 2 + random.IntN(3*minRoom)
		runs, single := New(cols, 3, 20), New(cols, 3, 20)
		for range 10 {
			setting, text := randomOutput(random)+"\x1b[m\x1b["+strconv.Itoa(random.IntN(cols))+"G", ""
			for range random.IntN(8) {
				text += pieces[random.IntN(len(pieces))]
			}
			feed(runs, setting+text)
			feed(single, setting)
			for _, r := range text {
				single.printRune(r)
			}
			if string(runs.Repaint()) != string(single.Repaint()) || runs.cursor != single.cursor || runs.lastPrinted != single.lastPrinted {
				t.Fatalf("seed %d: %q shows as\n%q, and not\n%q", seed, text, runs.Repaint(), single.Repaint())
			}
		}
	}
}

func TestPackingKeepsEveryCell(t *testing.T) {
	random := rand.New(rand.NewPCG(0, 4))
	colors := []Color{0, 0, 0, colorBasic, colorBasic | 15, colorIndexed | 200, colorRGB, colorRGB | 0x80ff01}
	for range 500 {
		var cells []cell
		var style Style
		for range random.IntN(30) {
			if field := random.IntN(8); field == attrsField {
				style.Attrs = Attrs(random.Uint32()) * Attrs(random.IntN(2))
			} else if field < attrsField {
				*style.fields()[field] = uint32(colors[random.IntN(len(colors))])
			}
			char := []rune("aaaa~é│世😀")[random.IntN(9)]
			if cells = append(cells, cell{char, style}); runeWidth(char) == 2 {
				cells = append(cells, cell{wideTail, style})
			}
		}
		if got := unpack(nil, pack(make([]byte, 0, random.IntN(40)), cells, nil), nil); !slices.Equal(got, cells) {
			t.Fatalf("%v come back as %v", cells, got)
		}
	}
}
