package theme

import (
	"image/color"
	"math"
	"testing"

	"charm.land/lipgloss/v2"

	"github.com/baton/baton/ui/internal/syntax"
)

// contrast is the ratio that WCAG defines.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		linear := func(v uint32) float64 { return math.Pow((float64(v)/0xffff+0.055)/1.055, 2.4) }
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a)/luminance(b), luminance(b)/luminance(a))
}

func TestCodeIsLegibleOnEveryBackground(t *testing.T) {
	for dark, terminal := range map[bool]string{true: "#1e1e1e", false: "#ffffff"} {
		theme := New(dark, true)
		for role := syntax.Keyword; role < syntax.Roles; role++ {
			ink := theme.Same.Code[role].GetForeground()
			tints := []color.Color{theme.Added.Code[role].GetBackground(), theme.Removed.Code[role].GetBackground()}
			for _, background := range append(tints, lipgloss.Color(terminal)) {
				if ratio := contrast(ink, background); ratio < 4.5 {
					t.Errorf("%v on %v has a contrast of only %.1f", ink, background, ratio)
				}
			}
		}
	}
}
