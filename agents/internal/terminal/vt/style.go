package vt

import "strconv"

// Style is how a cell is drawn. The zero value is the terminal's default.
type Style struct {
	Fg, Bg, UnderlineColor Color
	Attrs                  Attrs
}

// Color is a kind in the top byte and a value below. Zero is the default colour.
type Color uint32

const (
	colorBasic   Color = 1 << 24 // one of the sixteen
	colorIndexed Color = 2 << 24
	colorRGB     Color = 3 << 24
	colorValue   Color = 1<<24 - 1
)

// Index returns a palette colour's number.
func (c Color) Index() (index int, ok bool) {
	return int(c & colorValue), c&^colorValue == colorBasic || c&^colorValue == colorIndexed
}

// RGB returns a direct colour as 0xRRGGBB.
func (c Color) RGB() (rgb int, ok bool) { return int(c & colorValue), c&^colorValue == colorRGB }

// Attrs is a set of attributes, with the underline's style and a hyperlink's number
// above them. It is as wide as a Color so that a Style has no padding and compares
// as plain memory.
type Attrs uint32

// The attributes.
const (
	Bold Attrs = 1 << iota
	Faint
	Italic
	Blink
	Reverse
	Hidden
	Strike
	Overline

	underlineShift       = 8
	underlineMask  Attrs = 7 << underlineShift
	// protected is set by DECSCA, and not by SGR. It does not show.
	protected Attrs = 1 << 11
	linkShift       = 12
	linkMask  Attrs = 1<<32 - 1<<linkShift
)

// attrCodes is the SGR parameter of each attribute, in bit order.
var attrCodes = [...]int{1, 2, 3, 5, 7, 8, 9, 53}

// Underline returns 0 for none, 1 for a single line, and up to 5 for the others.
func (a Attrs) Underline() int { return int(a & underlineMask >> underlineShift) }

func (s Style) link() int { return int(s.Attrs >> linkShift) }

// rendition is the part of s that SGR selects.
func (s Style) rendition() Style {
	s.Attrs &^= linkMask | protected
	return s
}

func (s *Style) setUnderline(kind int) {
	if kind <= 5 {
		s.Attrs = s.Attrs&^underlineMask | Attrs(kind)<<underlineShift
	}
}

// applySGR follows a Select Graphic Rendition sequence.
func (s *Style) applySGR(p *params) {
	for i := 0; i < max(p.count, 1); i++ {
		subs := p.subsAfter(i)
		switch code := p.get(i, 0); {
		case code == 0:
			*s = Style{Attrs: s.Attrs & (linkMask | protected)}
		case code >= 30 && code <= 37:
			s.Fg = colorBasic | Color(code-30)
		case code >= 40 && code <= 47:
			s.Bg = colorBasic | Color(code-40)
		case code >= 90 && code <= 97:
			s.Fg = colorBasic | Color(code-90+8)
		case code >= 100 && code <= 107:
			s.Bg = colorBasic | Color(code-100+8)
		case code == 38:
			subs = s.Fg.parse(p, i, subs)
		case code == 48:
			subs = s.Bg.parse(p, i, subs)
		case code == 58:
			subs = s.UnderlineColor.parse(p, i, subs)
		case code == 4 && subs > 0:
			s.setUnderline(p.get(i+1, 0))
		default:
			s.applyAttr(code)
		}
		i += subs
	}
}

func (s *Style) applyAttr(code int) {
	switch code {
	case 4:
		s.setUnderline(1)
	case 6:
		s.Attrs |= Blink
	case 21:
		s.setUnderline(2)
	case 22:
		s.Attrs &^= Bold | Faint
	case 23:
		s.Attrs &^= Italic
	case 24:
		s.setUnderline(0)
	case 25:
		s.Attrs &^= Blink
	case 27:
		s.Attrs &^= Reverse
	case 28:
		s.Attrs &^= Hidden
	case 29:
		s.Attrs &^= Strike
	case 39:
		s.Fg = 0
	case 49:
		s.Bg = 0
	case 55:
		s.Attrs &^= Overline
	case 59:
		s.UnderlineColor = 0
	default:
		for bit, attrCode := range attrCodes {
			if code == attrCode {
				s.Attrs |= 1 << bit
			}
		}
	}
}

// parse reads the colour after parameter i, written with colons or semicolons,
// and returns how many parameters it took.
func (c *Color) parse(p *params, i, subs int) int {
	taken, first := subs, i+2
	switch p.get(i+1, 0) {
	case 5:
		if taken == 0 {
			taken = 2
		}
		if index := p.get(first, 0); first < p.count && index < 256 {
			*c = colorIndexed | Color(index)
		}
	case 2:
		if taken == 0 {
			taken = 4
		}
		if subs > 4 {
			first++ // Skip the colour space.
		}
		if r, g, b := p.get(first, 0), p.get(first+1, 0), p.get(first+2, 0); first+2 < p.count && r|g|b < 256 {
			*c = colorRGB | Color(r<<16|g<<8|b)
		}
	}
	return taken
}

// appendSGR appends the sequence that selects s from any other style.
func (s Style) appendSGR(out []byte) []byte {
	out = append(out, "\x1b[0"...)
	for bit, code := range attrCodes {
		if s.Attrs&(1<<bit) != 0 {
			out = appendParams(out, code)
		}
	}
	if kind := s.Attrs.Underline(); kind == 1 {
		out = appendParams(out, 4)
	} else if kind > 1 {
		out = append(out, ';', '4', ':', '0'+byte(kind))
	}
	out = s.Fg.appendParams(out, 30)
	out = s.Bg.appendParams(out, 40)
	return append(s.UnderlineColor.appendParams(out, 50), 'm')
}

func (c Color) appendParams(out []byte, base int) []byte {
	value := int(c & colorValue)
	switch kind := c &^ colorValue; {
	case kind == colorBasic && value < 8:
		return appendParams(out, base+value)
	case kind == colorBasic:
		return appendParams(out, base+60+value-8)
	case kind == colorIndexed:
		return appendParams(out, base+8, 5, value)
	case kind == colorRGB:
		return appendParams(out, base+8, 2, value>>16, value>>8&0xff, value&0xff)
	}
	return out
}

func appendParams(out []byte, values ...int) []byte {
	for _, value := range values {
		out = strconv.AppendInt(append(out, ';'), int64(value), 10)
	}
	return out
}
