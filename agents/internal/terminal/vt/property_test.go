package vt

import (
	"math/rand/v2"
	"regexp"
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
