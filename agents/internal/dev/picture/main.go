// Picture draws a terminal screen as an SVG, for the README. It runs a command on a PTY until some text
// shows, and draws what baton's own emulator then holds. With -film it draws the whole run, as an animation.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

func main() {
	cols, rows := flag.Int("cols", 120, "columns"), flag.Int("rows", 32, "rows")
	var until []string
	flag.Func("until", "stop once this text is on screen, with any others; by default, at the exit", func(text string) error {
		until = append(until, text)
		return nil
	})
	onLight := flag.Bool("light", false, "draw on a light background")
	poster := flag.String("film", "", "draw an animation; a viewer that cannot play it shows the last screen that had this `text`")
	flag.Parse()
	colors := dark
	if *onLight {
		colors = light
	}

	term := vt.New(*cols, *rows, 0)
	var recording film
	err := play(term, flag.Args(), until, func(screen string) {
		if *poster != "" {
			recording.add(frame{at: time.Now(), pieces: colors.draw(term), isPoster: strings.Contains(screen, *poster)})
		}
	})
	elements := strings.Join(colors.draw(term), "\n") + "\n"
	if err == nil && *poster != "" {
		elements, err = recording.animate()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
	fmt.Print(colors.document(*cols, *rows, elements))
}

// play calls changed with the screen's text after each piece of output.
func play(term *vt.Terminal, args, until []string, changed func(screen string)) error {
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
		changed(screen)
		missing := func(text string) bool { return !strings.Contains(screen, text) }
		more = len(until) == 0 || n >= ptyBuffer || slices.ContainsFunc(until, missing)
	}
	return nil
}

// ptyBuffer is the most that one read of a PTY returns.
const ptyBuffer = 4095
