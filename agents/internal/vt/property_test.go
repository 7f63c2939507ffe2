package vt

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

// checkInvariants fails if a row is too wide, or holds half of a wide character.
func checkInvariants(t *testing.T, term *Terminal) {
	t.Helper()
	if x, y := term.Cursor(); x < 0 || x >= term.cols || y < 0 || y >= term.rows {
		t.Fatalf("cursor %d,%d on %dx%d", x, y, term.cols, term.rows)
	}
	oldest, top := term.Lines()
	for line := oldest; line < top+term.rows; line++ {
		width := 0
		for run := range term.Runs(line, MaxSize+1) {
			measured := 0
			for _, r := range string(run.Text) {
				measured += ansi.StringWidthWc(string(r))
			}
			if width += run.Width; measured != run.Width || width > term.cols {
				t.Fatalf("line %d: %q takes %d cells, ending at %d of %d", line, run.Text, run.Width, width, term.cols)
			}
		}
	}
}

func randomOutput(random *rand.Rand) string {
	pieces := []string{"abc", "世", "\u0301", "😀", "\r\n", "\t", "\b", "\xe4", "\x1bM", "\x1b7", "\x1b8", "\x1b[?1049h", "\x1b[?1049l",
		"\x1b[?7l", "\x1b[?7h", "\x1b[4h", "\x1b[4l", "\x1b[?6h", "\x1b[41m", "\x1b[m", "\x1b]0;t\a", "\x1b#8"}
	const finals = "@ABCDEFGHIJKLMPSTXZbdr"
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

func FuzzTerminal(f *testing.F) {
	f.Add(randomOutput(rand.New(rand.NewPCG(1, 2))), uint8(7), uint8(3))
	f.Fuzz(func(t *testing.T, output string, cols, rows uint8) {
		term := feed(New(10, 4, 50), output[:len(output)/2])
		term.Resize(int(cols%40), int(rows%10))
		checkInvariants(t, feed(term, output[len(output)/2:]))
	})
}
