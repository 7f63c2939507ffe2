package tty

import (
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestTheShortCutMeasuresAsWcwidthDoes(t *testing.T) {
	for r := ' '; r < 0x3100; r++ {
		if text := "a" + string(r) + "─"; Measure(ansi.WcWidth).StringWidth(text) != ansi.StringWidthWc(text) {
			t.Errorf("%U is measured otherwise", r)
		}
	}
	if heart := "❤\ufe0f"; Measure(ansi.WcWidth).StringWidth(heart) != 1 || Measure(ansi.GraphemeWidth).StringWidth(heart) != 2 {
		t.Error("an emoji sequence is measured by the wrong method")
	}
}
