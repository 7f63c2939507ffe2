//go:build linux

package main

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// A typist sits at a viewer, and plays its terminal.
type typist struct {
	viewer *exec.Cmd
	master *os.File
	term   *vt.Terminal
	buffer []byte
	began  time.Time
}

func sitDown(viewer *exec.Cmd) *typist {
	t := &typist{viewer: viewer, term: vt.New(cols, rows, 0), buffer: make([]byte, 1<<16), began: time.Now()}
	var err error
	t.master, err = pty.StartWithSize(viewer, &pty.Winsize{Cols: cols, Rows: rows})
	check(err)
	return t
}

// read takes in some output, answers its queries, and returns when it came.
func (t *typist) read() (came time.Time, err error) {
	n, err := t.master.Read(t.buffer)
	came = time.Now()
	_, _ = t.term.Write(t.buffer[:n])
	if replies := t.term.TakeReplies(); len(replies) > 0 {
		_, _ = t.master.Write(replies)
	}
	return came, err
}

// see returns when the output came that put text on the screen.
func (t *typist) see(text string) time.Time {
	defer time.AfterFunc(patience, func() { check(errors.New("waited in vain to see " + text)) }).Stop()
	for {
		came, err := t.read()
		check(err)
		if strings.Contains(t.term.Text(vt.TextOptions{}), text) {
			return came
		}
	}
}

// lookOn takes in output until the typist leaves.
func (t *typist) lookOn() {
	for err := error(nil); err == nil; {
		_, err = t.read()
	}
}

func (t *typist) leave() {
	t.master.Close()
	_ = t.viewer.Process.Signal(syscall.SIGTERM)
	_ = t.viewer.Wait()
}
