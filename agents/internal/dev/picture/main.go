// Picture draws a terminal screen as an SVG, for the README. It runs a command on
// a PTY until some text shows, and draws what baton's own emulator then holds.
package main

import (
	"errors"
	"flag"
	"fmt"
	"html"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

func main() {
	cols, rows := flag.Int("cols", 120, "columns"), flag.Int("rows", 32, "rows")
	var until []string
	flag.Func("until", "draw once this text is on screen, with any others; by default, at the exit", func(text string) error {
		until = append(until, text)
		return nil
	})
	light := flag.Bool("light", false, "draw on a light background")
	flag.Parse()
	term := vt.New(*cols, *rows, 0)
	if err := play(term, flag.Args(), until); err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
	fmt.Print(draw(term, *light))
}

func play(term *vt.Terminal, args, until []string) error {
	if len(args) == 0 {
		return errors.New("usage: picture [flags] PROGRAM [ARG...]")
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "TERM=xterm-256color", "COLORTERM=truecolor", "NO_COLOR=")
	cols, rows := term.Size()
	master, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: uint16(cols), Rows: uint16(rows)})
	if err != nil {
		return err
	}
	defer func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		go func() { _, _ = io.Copy(io.Discard, master) }()
		_ = cmd.Wait()
	}()
	// Once the text shows, the rest of its frame is already on its way.
	for buffer, more := make([]byte, 1<<16), true; more; {
		n, err := master.Read(buffer)
		if err != nil && len(until) == 0 {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s ended without showing %q", args[0], until)
		}
		_, _ = term.Write(buffer[:n])
		screen := term.Text(vt.TextOptions{})
		missing := func(text string) bool { return !strings.Contains(screen, text) }
		more = len(until) == 0 || n >= ptyBuffer || slices.ContainsFunc(until, missing)
	}
	return nil
}

// ptyBuffer is the most that one read of a PTY returns.
const ptyBuffer = 4095

const (
	cellWidth, cellHeight = 9, 19
	margin                = 14
)

// shapes draws borders within a cell, since fonts leave gaps between rows.
var shapes = map[rune]struct {
	path  string
	width int
}{
	'─': {"m0 9.5h9", 1}, '│': {"m4.5 0v19", 1},
	'╭': {"m9 9.5q-4.5 0-4.5 4.5v5", 1}, '╮': {"m0 9.5q4.5 0 4.5 4.5v5", 1},
	'╰': {"m9 9.5q-4.5 0-4.5-4.5v-5", 1}, '╯': {"m0 9.5q4.5 0 4.5-4.5v-5", 1},
	'━': {"m0 9.5h9", 2}, '┃': {"m4.5 0v19", 2},
	'┏': {"m9 9.5h-4.5v9.5", 2}, '┓': {"m0 9.5h4.5v9.5", 2}, '┗': {"m9 9.5h-4.5v-9.5", 2}, '┛': {"m0 9.5h4.5v-9.5", 2},
}

var shades = map[rune]float64{'█': 1, '▓': 0.8, '░': 0.35}

var basicColors = [...]string{
	"#3b3f4a", "#ff6b6b", "#5fd787", "#e5c07b", "#61afef", "#c792ea", "#56c8d8", "#c8ccd4",
	"#6b7280", "#ff8787", "#87ffaf", "#ffd787", "#87c7ff", "#dfafff", "#87e7f7", "#ffffff",
}

func color(c vt.Color, fallback string) string {
	if rgb, ok := c.RGB(); ok {
		return fmt.Sprintf("#%06x", rgb)
	}
	index, ok := c.Index()
	if !ok {
		return fallback
	}
	if index < len(basicColors) {
		return basicColors[index]
	}
	r, g, b, _ := ansi.IndexedColor(index).RGBA()
	return fmt.Sprintf("#%02x%02x%02x", r>>8, g>>8, b>>8)
}

func draw(term *vt.Terminal, light bool) string {
	ink, paper := "#d8dee9", "#16181d"
	if light {
		ink, paper = "#24292f", "#ffffff"
	}
	cols, rows := term.Size()
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" `+
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14.95" xml:space="preserve">`+"\n",
		cols*cellWidth+2*margin, rows*cellHeight+2*margin)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", paper)
	_, top := term.Lines()
	for row := range rows {
		x, y := margin, margin+row*cellHeight
		for run := range term.Runs(top+row, cols) {
			fg, bg := color(run.Style.Fg, ink), color(run.Style.Bg, paper)
			if run.Style.Attrs&vt.Reverse != 0 {
				fg, bg = bg, fg
			}
			if bg != paper {
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, y, run.Width*cellWidth, cellHeight, bg)
			}
			drawRun(&svg, run, x, y, fg)
			x += run.Width * cellWidth
		}
		svg.WriteString("\n")
	}
	return svg.String() + "</svg>\n"
}

// drawRun places each word at its column, so that any font keeps the grid.
func drawRun(svg *strings.Builder, run vt.Run, x, y int, fg string) {
	look := fmt.Sprintf(`fill="%s"`, fg)
	if run.Style.Attrs&vt.Bold != 0 {
		look += ` font-weight="bold"`
	}
	if run.Style.Attrs&vt.Faint != 0 {
		look += ` opacity=".6"`
	}
	var word string
	var strokes [3]string // by width
	wordX := x
	flush := func(next int) {
		if word != "" {
			fmt.Fprintf(svg, `<text x="%d" y="%d" %s>%s</text>`, wordX, y+14, look, html.EscapeString(word))
		}
		word, wordX = "", next
	}
	for _, r := range string(run.Text) {
		next := x + ansi.StringWidthWc(string(r))*cellWidth
		if shape, ok := shapes[r]; ok {
			strokes[shape.width] += fmt.Sprintf("M%d %d%s", x, y, shape.path)
		} else if shade, ok := shades[r]; ok {
			fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="13" fill="%s" opacity="%g" shape-rendering="crispEdges"/>`,
				x, y+3, cellWidth, fg, shade)
		} else if r != ' ' {
			word += string(r)
		}
		if r == ' ' || r > '~' {
			flush(next)
		}
		x = next
	}
	flush(x)
	for width, path := range strokes {
		if path != "" {
			fmt.Fprintf(svg, `<path d="%s" fill="none" stroke="%s" stroke-width="%d"/>`, path, fg, width)
		}
	}
}
