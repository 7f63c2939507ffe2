package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// progressMeter redraws one line on a terminal. Elsewhere it prints a line now and then.
type progressMeter struct {
	drawn   bool
	printed time.Time
	// subject is the last line up to its figures.
	subject string
}

func (m *progressMeter) show(progress workspace.Progress) { m.status(plain.Progress(progress)) }

func (m *progressMeter) status(text string) {
	width, _, err := term.GetSize(int(os.Stderr.Fd()))
	if err != nil {
		m.note(text)
		return
	}
	text = plain.Line(text)
	if width > 1 { // A line that wrapped could not be redrawn.
		text = ansi.Truncate(text, width-1, "…")
	}
	fmt.Fprint(os.Stderr, "\r", text, ansi.EraseLineRight)
	m.drawn = true
}

// note prints text as a line that stays, unless only its figures have changed in the last two seconds.
func (m *progressMeter) note(text string) {
	if subject := strings.Map(withoutFigures, text); subject != m.subject || time.Since(m.printed) > 2*time.Second {
		say("%s", plain.Line(text))
		m.printed, m.subject = time.Now(), subject
	}
}

func withoutFigures(r rune) rune {
	if strings.ContainsRune("0123456789.kMG", r) {
		return -1
	}
	return r
}

func (m *progressMeter) clear() {
	if m.drawn {
		fmt.Fprint(os.Stderr, "\r", ansi.EraseLineRight)
	}
}
