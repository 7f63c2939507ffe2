package e2e

import (
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// A viewer is what the workbench has of a pane, without the workbench.
type viewer struct {
	*user
	*control.View
	rows map[int]string
}

// view opens the pane "p".
func (u *user) view(size control.Size) *viewer {
	u.Helper()
	view, err := u.observer.ViewPane(u.Context(), "api", "p", size)
	u.must(err)
	u.Cleanup(func() { view.Close() })
	return &viewer{u, view, map[int]string{}}
}

func (v *viewer) send(inputs ...control.Input) *viewer {
	v.Helper()
	for _, input := range inputs {
		v.must(v.Send(input))
	}
	return v
}

func (v *viewer) text() (text string) {
	for y := range len(v.rows) {
		text += ansi.Strip(v.rows[y]) + "\n"
	}
	return text
}

func (v *viewer) until(what string, reached func(control.Frame) bool) control.Frame {
	v.Helper()
	stuck := time.AfterFunc(patience, func() { v.Close() })
	defer stuck.Stop()
	for {
		frame, err := v.Next()
		if err != nil {
			v.Fatalf("waited in vain for %s on:\n%s", what, v.text())
		}
		if maps.Copy(v.rows, frame.Rows); reached(frame) {
			return frame
		}
	}
}

func (v *viewer) shows(text string) {
	v.Helper()
	if !strings.Contains(v.text(), text) {
		v.until(text, func(control.Frame) bool { return strings.Contains(v.text(), text) })
	}
}

func (v *viewer) copies(want string) {
	v.Helper()
	if got := v.until("a copy", func(f control.Frame) bool { return f.Copied != "" }).Copied; strings.TrimSuffix(got, "\n") != want {
		v.Errorf("copied %q, want %q", got, want)
	}
}

func reads(actions ...control.ReadAction) (inputs []control.Input) {
	for _, action := range actions {
		inputs = append(inputs, control.Input{Read: action})
	}
	return inputs
}

func keys(text string) (inputs []control.Input) {
	for _, r := range text {
		inputs = append(inputs, control.Input{Key: &control.Key{Text: string(r)}})
	}
	return inputs
}

func leftButton(action control.MouseAction, x, y int) control.Input {
	return control.Input{Mouse: &control.Mouse{X: x, Y: y, Button: control.MouseLeft, Action: action}}
}

func TestReadingHoldsItsPlaceAndCopiesWholeLines(t *testing.T) {
	u := withSandbox(t)
	const long = "error: a line that is longer than the pane is wide"
	u.pane("p", "echo '"+long+"'; seq 100; read _; seq 101 200; echo finished; read _")
	v := u.view(control.Size{Cols: 20, Rows: 5})
	v.shows("100")
	v.send(control.Input{Search: "absent"}).until("a notice", func(f control.Frame) bool { return strings.Contains(f.Notice, "is not in this pane") })
	v.send(control.Input{Search: "that is longer"}).shows("error: a line")
	u.ok("pane", "send", "api", "p", "--enter")
	u.paneShows("p", "finished")
	v.send(reads(control.ReadCopy)...).copies(long)
	v.shows("finished")

	v.send(reads(control.ReadTop, control.ReadWordRight, control.ReadWordRight, control.ReadSelect, control.ReadDown, control.ReadLineEnd, control.ReadCopy)...)
	v.copies("line that is longer than the pa")
	v.send(reads(control.ReadTop, control.ReadSelectLines, control.ReadPageDown, control.ReadCopy)...).copies(long + "\n1\n2")
}

func TestTheMouseSelectsUnlessTheProgramWantsIt(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `echo one two three; echo four; read _; printf '\033[?1003h\033[?1006h'; cat`)
	v := u.view(control.Size{Cols: 40, Rows: 6})
	v.shows("four")
	v.send(leftButton(control.MousePress, 8, 0), leftButton(control.MouseMove, 1, 1), leftButton(control.MouseRelease, 1, 1)).copies("three\nfo")
	click := []control.Input{leftButton(control.MousePress, 5, 0), leftButton(control.MouseRelease, 5, 0)}
	v.send(slices.Concat(click, click)...).copies("two")

	u.ok("pane", "send", "api", "p", "--enter")
	v.until("the program to want the mouse", func(f control.Frame) bool { return f.Wants.Motion })
	v.send(click...).shows("[<0;6;1M")
}

func TestAScriptsInputIsNotMergedWithAHalfTypedLine(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `while read -r line; do echo "[$line]"; done`)
	v := u.view(control.Size{Cols: 40, Rows: 10})
	v.send(keys("half a")...).shows("half a")
	u.start("", "pane", "send", "api", "p", "refused", "--enter").exits(1, "half a line", "--force")
	script := u.start("", "pane", "send", "api", "p", "from a script", "--enter")
	v.send(keys(" line")...).send(control.Input{Key: &control.Key{Name: control.KeyEnter}})
	script.exits(0)
	v.shows("[from a script]")
	v.shows("[half a line]")
}

func TestHalfOfASynchronizedUpdateIsNotShown(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `stty -echo; echo ready; read _; printf '\033[?2026hhalf'; printf '\r\033[Kwhole\033[?2026l'; read _; printf '\033[?2026h and never ended'; read _`)
	v := u.view(control.Size{Cols: 40, Rows: 5})
	v.shows("ready")
	u.ok("pane", "send", "api", "p", "--enter")
	v.until("the whole", func(control.Frame) bool {
		if strings.Contains(v.text(), "half") {
			t.Error("half an update was shown")
		}
		return strings.Contains(v.text(), "whole")
	})
	u.ok("pane", "send", "api", "p", "--enter")
	v.shows("never ended")
}

func TestAWatcherNeitherTypesNorResizes(t *testing.T) {
	u := withSandbox(t)
	u.pane("p", `read -r line; echo "[$line] $(stty size)"; read _`)
	view, err := u.observer.WatchPane(t.Context(), "api", "p", control.Size{Cols: 30, Rows: 5})
	u.must(err)
	defer view.Close()
	v := &viewer{u, view, map[int]string{}}
	v.send(keys("heckle")...).send(reads(control.ReadBegin)...).until("its input to be handled", func(f control.Frame) bool { return f.Reading })
	u.ok("pane", "send", "api", "p", "talk", "--enter")
	v.shows("[talk] 40 120")
}

func TestAsciinemaPlaysARecording(t *testing.T) {
	u := withSandbox(t)
	u.need("asciinema")
	u.pane("p", `echo before; read _; printf '\033[31m\344\270'; read _; printf '\226\033[0m after\n'; read _`)
	u.paneShows("p", "before")
	cast := filepath.Join(u.temp, "p.cast")
	u.start("", "pane", "record", "api", "p", "--stop").exits(1, "not being recorded")
	u.ok("pane", "record", "api", "p", cast)
	u.ok("pane", "rename", "api", "p", "my build")
	if pane := u.show().Panes[0]; pane.Recording != cast || pane.Label != "my build" {
		t.Errorf("the pane is %+v", pane)
	}
	u.ok("pane", "send", "api", "p", "\n\n")
	u.paneShows("p", "after")
	u.ok("pane", "record", "api", "p", "--stop")
	u.start("", "pane", "record", "api", "p", cast).exits(1, "name a new file")

	player := exec.Command("asciinema", "play", "--speed", "100", cast)
	player.Env = u.env
	master, err := pty.Start(player)
	u.must(err)
	defer master.Close()
	played := vt.New(120, 40, 0)
	_, _ = io.Copy(played, master)
	u.must(player.Wait())
	if got, want := played.Text(vt.TextOptions{}), u.ok("pane", "read", "api", "p"); got != want {
		t.Errorf("it plays as %q, and the pane shows %q", got, want)
	}
}
