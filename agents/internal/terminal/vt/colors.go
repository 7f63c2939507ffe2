package vt

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// A slot names a colour that programs can ask for and change: a number of the
// palette, or one of these.
type slot int

const (
	foregroundSlot slot = 256 + iota
	backgroundSlot
	cursorSlot
)

// String returns the start of the OSC that sets the colour.
func (s slot) String() string {
	if s < foregroundSlot {
		return "4;" + strconv.Itoa(int(s))
	}
	return strconv.Itoa(int(s-foregroundSlot) + 10)
}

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

// colors are all 0xRRGGBB.
type colors struct {
	foreground, background int          // of the outer terminal
	changed                map[slot]int // by the program
	// notify is mode 2031: the program hears of a change between dark and light.
	notify bool
}

// SetColors gives the colours, as "#rrggbb", of the terminal that shows this one.
// Programs ask for them to choose a theme. One that is malformed stays as it was.
func (t *Terminal) SetColors(foreground, background string) {
	wasLight := t.colors.light()
	if rgb, ok := parseColor(foreground); ok {
		t.colors.foreground = rgb
	}
	if rgb, ok := parseColor(background); ok {
		t.colors.background = rgb
	}
	if t.colors.notify && t.colors.light() != wasLight {
		t.reportScheme()
	}
}

// parseColor reads "#rrggbb", or "rgb:r/g/b" with one to four digits in each part.
func parseColor(text string) (rgb int, ok bool) {
	if digits, found := strings.CutPrefix(text, "#"); found {
		value, err := strconv.ParseUint(digits, 16, 24)
		return int(value), len(digits) == 6 && err == nil
	}
	text, ok = strings.CutPrefix(text, "rgb:")
	parts := strings.Split(text, "/")
	for _, part := range parts {
		value, err := strconv.ParseUint(part, 16, 16)
		if err != nil || len(part) > 4 {
			return 0, false
		}
		rgb = rgb<<8 | (int(value)*0xffff/(1<<(4*len(part))-1))>>8
	}
	return rgb, ok && len(parts) == 3
}

func (c *colors) light() bool {
	rgb := c.get(backgroundSlot)
	return 299*(rgb>>16)+587*(rgb>>8&0xff)+114*(rgb&0xff) > 127_500
}

func (t *Terminal) reportScheme() {
	if t.colors.light() {
		t.reply("\x1b[?997;2n")
	} else {
		t.reply("\x1b[?997;1n")
	}
}

// get falls back on xterm's palette: sixteen colours, a cube, then greys.
func (c *colors) get(s slot) int {
	switch rgb, changed := c.changed[s]; {
	case changed:
		return rgb
	case s == backgroundSlot:
		return c.background
	case s >= foregroundSlot:
		return c.foreground
	case s < 16:
		return basicColors[s]
	}
	r, g, b, _ := ansi.IndexedColor(s).RGBA()
	return int(r>>8<<16 | g>>8<<8 | b>>8)
}

// resolve makes a colour direct if the program has changed it, since the outer
// terminal's palette belongs to every pane.
func (c *colors) resolve(color Color, ifDefault slot) Color {
	s := ifDefault
	if index, indexed := color.Index(); indexed {
		s = slot(index)
	} else if color != 0 {
		return color
	}
	if rgb, changed := c.changed[s]; changed {
		return colorRGB | Color(rgb)
	}
	return color
}

func (c *colors) sequence(s slot, end string) string {
	rgb := c.get(s)
	return fmt.Sprintf("\x1b]%v;rgb:%04x/%04x/%04x%s", s, rgb>>16*0x101, rgb>>8&0xff*0x101, rgb&0xff*0x101, end)
}

func (t *Terminal) setOrReportColor(s slot, argument, end string) {
	c := &t.colors
	if argument == "?" {
		t.reply("%s", c.sequence(s, end))
	} else if rgb, ok := parseColor(argument); ok {
		if c.changed == nil {
			c.changed = map[slot]int{}
		}
		c.changed[s] = rgb
	}
}

// dynamicColors follows OSC 10 to 12, where each further argument is for the next.
func (t *Terminal) dynamicColors(s slot, arguments, end string) {
	for argument := range strings.SplitSeq(arguments, ";") {
		if s <= cursorSlot {
			t.setOrReportColor(s, argument, end)
		}
		s++
	}
}

// paletteColors follows OSC 4, whose arguments are pairs of a number and a colour.
func (t *Terminal) paletteColors(arguments, end string) {
	for fields := strings.Split(arguments, ";"); len(fields) >= 2; fields = fields[2:] {
		if index, err := strconv.ParseUint(fields[0], 10, 8); err == nil {
			t.setOrReportColor(slot(index), fields[1], end)
		}
	}
}

// resetPalette follows OSC 104, which without numbers is for all.
func (c *colors) resetPalette(numbers string) {
	for s := range c.changed {
		if s < foregroundSlot && numbers == "" {
			delete(c.changed, s)
		}
	}
	for number := range strings.SplitSeq(numbers, ";") {
		if index, err := strconv.ParseUint(number, 10, 8); err == nil {
			delete(c.changed, slot(index))
		}
	}
}
