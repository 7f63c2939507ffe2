package main

import (
	"fmt"
	"html"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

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

// A palette has the colours of plain text and of the background.
type palette struct{ ink, paper string }

var (
	dark  = palette{ink: "#d8dee9", paper: "#16181d"}
	light = palette{ink: "#24292f", paper: "#ffffff"}
)

// document puts SVG elements on the background of a terminal of that size.
func (p palette) document(cols, rows int, elements string) string {
	const format = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" ` +
		`font-family="'DejaVu Sans Mono',Menlo,Consolas,monospace" font-size="14.95" xml:space="preserve">
<rect width="100%%" height="100%%" rx="8" fill="%s"/>
%s</svg>
`
	return fmt.Sprintf(format, cols*cellWidth+2*margin, rows*cellHeight+2*margin, p.paper, elements)
}

// draw returns the screen as pieces of SVG, one for each run of cells in one style. No two overlap.
func (p palette) draw(term *vt.Terminal) (pieces []string) {
	cols, rows := term.Size()
	_, top := term.Lines()
	for row := range rows {
		x, y := margin, margin+row*cellHeight
		for run := range term.Runs(top+row, cols) {
			var svg strings.Builder
			fg, bg := color(run.Style.Fg, p.ink), color(run.Style.Bg, p.paper)
			if run.Style.Attrs&vt.Reverse != 0 {
				fg, bg = bg, fg
			}
			if bg != p.paper {
				fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, y, run.Width*cellWidth, cellHeight, bg)
			}
			drawRun(&svg, run, x, y, fg)
			if svg.Len() > 0 {
				pieces = append(pieces, svg.String())
			}
			x += run.Width * cellWidth
		}
	}
	return pieces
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
