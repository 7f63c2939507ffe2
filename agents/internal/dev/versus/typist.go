//go:build linux

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"github.com/baton/baton/agents/internal/terminal/vt"
)

// A typist sits at a viewer of a pane in which cat echoes every key.
type typist struct {
	viewer *exec.Cmd
	master *os.File
	term   *vt.Terminal
}

func openEcho(h host) {
	h.open("echo", "stty raw -echo; printf THE-END; exec cat")
	awaitEnd(h, "echo")
}

// sitDown also returns how long the pane took to show.
func sitDown(h host) (*typist, time.Duration) {
	t, began := &typist{viewer: h.viewer("echo"), term: vt.New(120, 40, 0)}, time.Now()
	var err error
	t.master, err = pty.StartWithSize(t.viewer, &pty.Winsize{Cols: 120, Rows: 40})
	check(err)
	return t, t.see("THE-END").Sub(began)
}

// see returns when the output came that put text on the screen.
func (t *typist) see(text string) time.Time {
	for buffer := make([]byte, 1<<16); ; {
		n, err := t.master.Read(buffer)
		came := time.Now()
		check(err)
		_, _ = t.term.Write(buffer[:n])
		_, _ = t.master.Write(t.term.TakeReplies())
		if strings.Contains(t.term.Text(vt.TextOptions{}), text) {
			return came
		}
	}
}

func (t *typist) leave() {
	t.master.Close()
	_ = t.viewer.Process.Signal(syscall.SIGTERM)
	_ = t.viewer.Wait()
}

// echoes types 100 keys that differ, at a fast typist's pace.
func echoes(h host) (times []time.Duration) {
	openEcho(h)
	t, _ := sitDown(h)
	defer t.leave()
	for i := range 100 {
		time.Sleep(30 * time.Millisecond)
		key, pressed := string(rune(0x100+i)), time.Now()
		_, err := t.master.WriteString(key)
		check(err)
		times = append(times, t.see(key).Sub(pressed))
	}
	return times
}

func echoMedian(h host) float64 { return percentile(echoes(h), 50) }

func echoBesideFlood(h host) float64 {
	h.open("flood", fmt.Sprintf("while :; do cat %q; done", floodFile("log")))
	return percentile(echoes(h), 95)
}

func firstFrame(h host) float64 {
	openEcho(h)
	var times []time.Duration
	for range 7 {
		t, took := sitDown(h)
		t.leave()
		times = append(times, took)
	}
	return percentile(times, 50)
}

func idle(h host) float64 {
	const span = 10 * time.Second
	for i := range 29 {
		h.open(fmt.Sprint("p", i), "sleep 999")
	}
	openEcho(h)
	t, _ := sitDown(h)
	defer t.leave()
	go func() { _, _ = io.Copy(io.Discard, t.master) }()
	time.Sleep(time.Second)
	before := cpu(h)
	time.Sleep(span)
	return 100 * float64(cpu(h)-before) / float64(span)
}
