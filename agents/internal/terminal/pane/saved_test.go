package pane

import (
	"testing"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/control"
)

// The supervisor between a crash and a restart may be gone before any keeper has handed it a terminal.
func TestARestartRightAfterACrashStillRestoresTheProgram(t *testing.T) {
	master, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer slave.Close()
	p := Thaw(New(control.Size{Cols: 80, Rows: 24}, 0).Freeze(), 0)
	defer p.Close()
	if err := p.Connect(Connection{Master: master, Adopted: true, Note: "\x1b[?2004h"}); err != nil {
		t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.term.Modes().BracketedPaste {
		t.Error("the blank screen passes for the program's own, so its modes are lost and it is not made to redraw")
	}
}
