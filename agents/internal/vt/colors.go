package vt

import (
	"fmt"
	"strconv"
	"strings"
)

// The colours that are reported until the real ones are known.
const (
	defaultForeground = 0xe5e5e5
	defaultBackground = 0x000000
)

// basicColors are xterm's first sixteen.
var basicColors = [16]int{
	0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5,
	0x7f7f7f, 0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
}

// colors are what programs are told, as 0xRRGGBB.
type colors struct {
	foreground, background int
	// notify is mode 2031: the program hears of a change between dark and light.
	notify bool
}

// SetColors gives the colours, as "#rrggbb", of the terminal that shows this one.
// Programs ask for them to choose a theme. One that is malformed stays as it was.
func (t *Terminal) SetColors(foreground, background string) {
	before := t.colors.schemeReport()
	if rgb, ok := parseHexColor(foreground); ok {
		t.colors.foreground = rgb
	}
	if rgb, ok := parseHexColor(background); ok {
		t.colors.background = rgb
	}
	if now := t.colors.schemeReport(); t.colors.notify && now != before {
		t.reply(now)
	}
}

func parseHexColor(text string) (rgb int, ok bool) {
	digits, found := strings.CutPrefix(text, "#")
	value, err := strconv.ParseUint(digits, 16, 24)
	return int(value), found && len(digits) == 6 && err == nil
}

func (c *colors) schemeReport() string {
	if rgb := c.background; 299*(rgb>>16)+587*(rgb>>8&0xff)+114*(rgb&0xff) > 127_500 {
		return "\x1b[?997;2n" // light
	}
	return "\x1b[?997;1n"
}

// paletteColor returns xterm's colour of a number: sixteen, a cube, then greys.
func paletteColor(index int) int {
	level := func(n int) int { return min(n, 1)*55 + n*40 }
	switch cube := index - 16; {
	case index < 16:
		return basicColors[index]
	case index < 232:
		return level(cube/36)<<16 | level(cube/6%6)<<8 | level(cube%6)
	}
	return (8 + 10*(index-232)) * 0x010101
}

func (t *Terminal) reportColor(name string, rgb int, end string) {
	t.reply(fmt.Sprintf("\x1b]%s;rgb:%04x/%04x/%04x%s", name, rgb>>16*0x101, rgb>>8&0xff*0x101, rgb&0xff*0x101, end))
}

// dynamicColors follows OSC 10 to 12, where each further argument is for the next.
func (t *Terminal) dynamicColors(command int, arguments, end string) {
	for argument := range strings.SplitSeq(arguments, ";") {
		rgb := t.colors.foreground
		if command == 11 {
			rgb = t.colors.background
		}
		if argument == "?" && command <= 12 {
			t.reportColor(strconv.Itoa(command), rgb, end)
		}
		command++
	}
}

// paletteColors follows OSC 4, whose arguments are pairs of a number and a colour.
func (t *Terminal) paletteColors(arguments, end string) {
	for fields := strings.Split(arguments, ";"); len(fields) >= 2; fields = fields[2:] {
		if index, err := strconv.ParseUint(fields[0], 10, 8); err == nil && fields[1] == "?" {
			t.reportColor(fmt.Sprintf("4;%d", index), paletteColor(int(index)), end)
		}
	}
}
