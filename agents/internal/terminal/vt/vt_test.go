package vt

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func feed(t *Terminal, text string) *Terminal {
	_, _ = t.Write([]byte(text))
	return t
}

// show returns the screen's rows joined by "|".
func show(t *Terminal) string {
	_, top := t.Lines()
	return strings.ReplaceAll(strings.TrimSuffix(t.Text(TextOptions{From: top}), "\n"), "\n", "|")
}

const protect, unprotect = "\x1b[1\"q", "\x1b[0\"q"

func TestScreen(t *testing.T) {
	for _, c := range []struct {
		name, input, want string
		x, y              int
	}{
		{"wrap is deferred", "abcdef", "abcdef", 5, 0},
		{"wrap", "abcdefg", "abcdef|g", 1, 1},
		{"full row then newline", "abcdef\r\ng", "abcdef|g", 1, 1},
		{"no wrap", "\x1b[?7labcdefgh", "abcdeh", 5, 0},
		{"scroll", "1\r\n2\r\n3\r\n4\r\n5", "2|3|4|5", 1, 3},
		{"wide at the edge", "abcde世", "abcde|世", 2, 1},
		{"overwrite half of a wide", "世界\x1b[2Gx", " x界", 2, 0},
		{"delete half of a wide", "a世b\x1b[2G\x1b[P", "a b", 1, 0},
		{"combining mark", "e\u0301x", "e\u0301x", 2, 0},
		{"invalid UTF-8", "\xe4\xb8a\xff", "\ufffd\ufffda\ufffd", 4, 0},
		{"insert characters", "abcdef\x1b[2G\x1b[2@", "a  bcd", 1, 0},
		{"insert mode", "abc\r\x1b[4hx", "xabc", 1, 0},
		{"erase characters", "abcdef\x1b[2G\x1b[2X", "a  def", 1, 0},
		{"erase after a full row", "abcdef\x1b[K", "abcdef", 5, 0},
		{"erase above", "ab\r\ncde\x1b[2G\x1b[1J", "|  e", 1, 1},
		{"erase below", "ab\r\ncd\x1b[1;2H\x1b[J", "a", 1, 0},
		{"region", "1\r\n2\r\n3\r\n4\x1b[2;3r\x1b[3H\nx", "1|3|x|4", 1, 2},
		{"reverse index", "1\r\n2\x1b[H\x1bMx", "x|1|2", 1, 0},
		{"insert and delete lines", "1\r\n2\r\n3\r\n4\x1b[2H\x1b[2L\x1b[M", "1||2", 0, 1},
		{"origin mode", "\x1b[2;3r\x1b[?6h\x1b[9;2Hx", "|| x", 2, 2},
		{"tab stops", "\x1b[3G\x1bH\ra\tb\tc", "a b  c", 5, 0},
		{"line drawing", "\x1b(0lqk\x1b(Bq", "┌─┐q", 4, 0},
		{"repeat", "a\x1b[3b", "aaaa", 4, 0},
		{"save and restore", "a\x1b7\x1b[3;3Hb\x1b8c", "ac||  b", 2, 0},
		{"alternate screen", "sh\x1b[?1049h\x1b[Hvim\r\n~\x1b[?1049l", "sh", 2, 0},
		{"the alternate screen keeps its saved cursor", "\x1b[?1049h\x1b[3;3H\x1b7\x1b[?1049l\x1b[?1049h\x1b8X", "||  X", 3, 2},
		{"each screen has its own", "a\x1b[s\x1b[?47h\x1b[3;3H\x1b[s\x1b[?47l\x1b[uX", "aX", 2, 0},
		{"a reset forgets both", "\x1b[?1049h\x1b[3;3H\x1b7\x1b[?1049l\x1bc\x1b[?1049h\x1b8X", "X", 1, 0},
		{"selective erase", "a" + protect + "b\x1b[m世" + unprotect + "c\r\nd\x1b[?2J", " b世", 1, 1},
		{"selective erase below", "ab" + protect + "c\r\nd\x1b[2\"qe\x1b[1;2H\x1b[?J", "a c|d", 1, 0},
		{"selective erase in a line", "a" + protect + "世" + unprotect + "bc\x1b[3G\x1b[?K", "a世", 2, 0},
		{"selective erase to the left", "a" + protect + "b" + unprotect + "cd\x1b[3G\x1b[?1K", " b d", 2, 0},
		{"other erases spare nothing", protect + "ab\r\x1b[X\r\ncd\x1b[2K", " b", 2, 1},
		{"protection is saved with the cursor", protect + "\x1b7" + unprotect + "\x1b8a\x1b[!pb\x1b[?2K", "a", 2, 0},
		{"strings stay off the screen", "\x1b]0;✳ Claude\a\x1bP+q\x1b\\\x1b_x\x1b\\a", "a", 1, 0},
		{"private m is not a style", "\x1b[>4;2ma", "a", 1, 0},
		{"inserting a line goes to its start", "ab\x1b[Lc", "c|ab", 1, 0},
		{"repeat beyond a row", "a\x1b[7b", "aaaaaa|aa", 2, 1},
		{"reverse wrap", "\x1b[?45habcdefg\b\bx", "abcdex|g", 5, 0},
		{"memory lock", "1\r\n\x1bl2\r\n3\r\n4\r\n5\x1bm", "1|3|4|5", 1, 3},
		{"side margins wrap", "\x1b[?69h\x1b[2;4s\x1b[2Gabcd\re", " abc| e", 2, 1},
		{"side margins scroll", "abcdefghijkl\x1b[?69h\x1b[2;4s\x1b[S", "ahijef|g   kl", 0, 0},
		{"side margins insert a line", "abcdef\x1b[?69h\x1b[2;4s\x1b[3G\x1b[L", "a   ef| bcd", 1, 0},
		{"side margins shift", "abcdef\x1b[?69h\x1b[2;4s\x1b[2G\x1b[2P\x1b[@", "a d ef", 1, 0},
		{"side margins and origin", "\x1b[?69;6h\x1b[2;4s\x1b[1;9Hx", "   x", 3, 0},
		{"huge counts", "\x1b[99999999999;99999999999Hx\x1b[99999999@", "", 5, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			term := feed(New(6, 4, 10), c.input)
			if x, y := term.Cursor(); show(term) != c.want || x != c.x || y != c.y {
				t.Errorf("screen %q, cursor %d,%d; want %q, %d,%d", show(term), x, y, c.want, c.x, c.y)
			}
		})
	}
}

func TestStylesSurviveTheHistory(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b[1;31ma\x1b[22mb\x1b[mc":            "\x1b[0;1;31ma\x1b[0;31mb\x1b[0mc",
		"\x1b[38;5;200;104m世":                    "\x1b[0;38;5;200;104m世\x1b[0m",
		"\x1b[38:2::1:2:3;48;2;4;5;6;7me\u0301":  "\x1b[0;7;38;2;1;2;3;48;2;4;5;6me\u0301\x1b[0m",
		"\x1b[4:3;58:5:9ma\x1b[24;59;9mb":        "\x1b[0;4:3;58;5;9ma\x1b[0;9mb\x1b[0m",
		"a\x1b[44m\x1b[K":                        "a\x1b[0;44m   \x1b[0m",
		"\x1b[38;5;999m\x1b[38;2;1ma\x1b[48;5mb": "ab",
	} {
		term := feed(New(4, 1, 10), input)
		onScreen := string(term.AppendStyled(nil, 0, 4))
		inHistory := string(feed(term, "\x1b[m\r\n").AppendStyled(nil, 0, 4))
		if onScreen != want || inHistory != want {
			t.Errorf("%q: screen %q, history %q, want %q", input, onScreen, inHistory, want)
		}
	}
}

func TestRepliesTitleAndModes(t *testing.T) {
	term := feed(New(80, 24, 0), "\x1b]2;✳ Claude\u009b Code\x1b\\\x1b[3;4H\x1b[6n\x1b[c\x1b[?2004h\x1b[?2004$p\x1b[?77$p")
	if got, want := string(term.TakeReplies()), "\x1b[3;4R\x1b[?62;22c\x1b[?2004;1$y\x1b[?77;0$y"; got != want {
		t.Errorf("replies %q, want %q", got, want)
	}
	if term.Title() != "✳ Claude Code" {
		t.Errorf("title %q", term.Title())
	}
	modes := feed(term, "\x1b[?1049;1;1002;1006h\x1b[?25l\x1b=\x1b[5 q").Modes()
	if got := feed(New(80, 24, 0), modes.Sequence()).Modes(); got != modes || !got.HideCursor || got.Mouse != MouseDrag {
		t.Errorf("modes came back as %+v, want %+v", got, modes)
	}
	term.Handover()
	if term.Modes() != (Modes{}) {
		t.Errorf("after a handover: %+v", term.Modes())
	}
}

func TestHistoryKeepsTheNewestLines(t *testing.T) {
	term := New(10, 3, 300)
	for i := range 1000 {
		feed(term, fmt.Sprintf("%d\r\n", i))
	}
	lines := strings.Fields(term.Text(TextOptions{}))
	if len(lines) != 302 || lines[0] != "698" || string(term.AppendStyled(nil, 700, 10)) != "700" {
		t.Errorf("%d lines from %s", len(lines), lines[0])
	}
	if feed(term, "\x1b[3J").Text(TextOptions{}) != "998\n999\n" {
		t.Error("the history was not cleared")
	}
}

func TestRecyclingABlockSparesTheOldestLines(t *testing.T) {
	term := New(80, 1, 300)
	text := func(line int) string { return strings.Repeat("x", line/blockLines%4/3*70) + fmt.Sprint(line) }
	for line := range 2000 {
		if oldest, _ := feed(term, text(line)+"\r\n").Lines(); term.RowText(oldest) != text(oldest) {
			t.Fatalf("line %d reads %q", oldest, term.RowText(oldest))
		}
	}
}

func TestResizeKeepsTextAndCursor(t *testing.T) {
	term := feed(New(10, 4, 100), "0123456789ab\r\n世界世界\r\n$ ls")
	for _, step := range []struct {
		cols, rows int
		want       string
		x, y       int
	}{
		{5, 4, "ab|世界|世界|$ ls", 4, 3},
		{20, 4, "0123456789ab|世界世界|$ ls", 4, 2},
		{20, 1, "$ ls", 4, 0},
		{10, 6, "0123456789|ab|世界世界|$ ls", 4, 3},
	} {
		term.Resize(step.cols, step.rows)
		if x, y := term.Cursor(); show(term) != step.want || x != step.x || y != step.y {
			t.Errorf("at %dx%d: %q, cursor %d,%d", step.cols, step.rows, show(term), x, y)
		}
	}
}

func TestInlineProgramsKeepTheirHistory(t *testing.T) {
	// The region is above the prompt, as Codex has it.
	term := feed(New(6, 3, 10), "\x1b[3H> ask\x1b[1;2r1\r\n2\r\n3\r\n4\x1b[2S\x1b[r")
	if got := term.Text(TextOptions{}); got != "1\n2\n3\n4\n\n\n> ask\n" {
		t.Errorf("text %q", got)
	}
}

func TestErasedColorIsNotWrapped(t *testing.T) {
	term := feed(New(10, 4, 10), "\x1b[44mab\x1b[K\x1b[m\r\n$")
	if term.Resize(4, 4); show(term) != "ab|$" || string(term.AppendStyled(nil, 0, 4)) != "\x1b[0;44mab  \x1b[0m" {
		t.Errorf("screen %q", show(term))
	}
}

func TestNoteIsOnlyText(t *testing.T) {
	term := feed(New(20, 3, 0), "out")
	term.Note("a\x1b[2Jb")
	if got := show(term); got != "out|a [2Jb" {
		t.Errorf("screen %q", got)
	}
}

func TestClustersAreCollected(t *testing.T) {
	term := New(10, 2, 0)
	for r := rune(0x4e00); r < 0x4e00+3*spareClusters; r++ {
		feed(term, "\r"+string(r)+"\u0301")
	}
	if len(term.clusters.text) > 2*spareClusters || show(term) != string(rune(0x4e00+3*spareClusters-1))+"\u0301" {
		t.Errorf("%d clusters, screen %q", len(term.clusters.text), show(term))
	}
}

// floods are kinds of output, one line of each.
var floods = map[string]func(i int) string{
	"seq": func(i int) string { return fmt.Sprintf("%d\r\n", i) },
	"log": func(i int) string {
		return fmt.Sprintf("%08d INFO %s\r\n", i, strings.Repeat("request served ", 6))
	},
	"sgr": func(i int) string {
		return strings.Repeat(fmt.Sprintf("\x1b[38;5;%dmrequest\x1b[0m \x1b[1;32mserved\x1b[0m ", i%256), 6) + "\r\n"
	},
	"cjk": func(i int) string { return strings.Repeat(string(rune(0x4e00+i%0x3000)), 50) + "e\u0301\r\n" },
	"tui": func(i int) string {
		return fmt.Sprintf("\x1b[%d;1H│\x1b[38;5;%dm%-100d\x1b[0m│\x1b[K", i%40+1, i%256, i)
	},
}

// BenchmarkFlood also reports what a 120x40 pane with 10,000 such lines holds.
func BenchmarkFlood(b *testing.B) {
	for name, line := range floods {
		b.Run(name, func(b *testing.B) {
			var data []byte
			for i := range 12_000 {
				data = append(data, line(i)...)
			}
			before := liveHeap()
			term := New(120, 40, 10_000)
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, _ = term.Write(data)
			}
			b.ReportMetric((liveHeap()-before)/1e6, "MB/pane")
			runtime.KeepAlive(term)
			runtime.KeepAlive(data)
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
