//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

const (
	floodSize = 16_000_000
	// afterwork takes in the compression of the history, which follows a flood.
	afterwork = 2500 * time.Millisecond
)

// A flood is a kind of output, made a line at a time.
type flood struct {
	name, about string
	line        func(i int) string
}

var floods = []flood{
	{"digits", "short lines", func(i int) string { return fmt.Sprint(i, "\r\n") }},
	{"log", "log lines", func(i int) string {
		return fmt.Sprintf("12:%02d:%02d INFO request %08x for /api/items/%d was served from the cache in %d ms, status 200\r\n",
			i/60%60, i%60, i*7919, i, i%97)
	}},
	{"colours", "coloured words", func(i int) string {
		return strings.Repeat(fmt.Sprintf("\x1b[38;5;%dmbuilding\x1b[0m \x1b[1;32mtarget%d\x1b[0m ", i%256, i%10), 6) + "\r\n"
	}},
	{"wide", "CJK with marks", func(i int) string { return strings.Repeat(string(rune(0x4e00+i%0x3000)), 50) + "e\u0301\r\n" }},
	{"redraw", "addressed rows", func(i int) string {
		return fmt.Sprintf("\x1b[%d;1H│\x1b[38;5;%dm%-100d\x1b[0m│\x1b[K", i%40+1, i%256, i)
	}},
}

func floodFile(name string) string { return filepath.Join(scratch, name) }

func writeFloods() {
	for _, f := range floods {
		var text []byte
		for i := 0; len(text) < floodSize; i++ {
			text = append(text, f.line(i)...)
		}
		check(os.WriteFile(floodFile(f.name), text, 0o600))
	}
}

func await(what string, reached func() bool) {
	for began := time.Now(); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > 2*time.Minute {
			check(errors.New("waited in vain for " + what))
		}
	}
}

func awaitEnd(h host, pane string) {
	await("pane "+pane, func() bool { return strings.Contains(h.screen(pane), "THE-END") })
}

// cost returns the milliseconds of CPU that the flood takes. Reading the screen costs too, so it first waits for a file.
func (f flood) cost(h host) float64 {
	done := filepath.Join(scratch, rand.Text())
	h.open("flood", fmt.Sprintf(`read _; stty -opost; cat %q; printf '\r\nTHE-END'; : >%q; sleep 999`, floodFile(f.name), done))
	before := cpu(h)
	h.enter("flood")
	await("the flood", func() bool {
		_, err := os.Stat(done)
		return err == nil
	})
	awaitEnd(h, "flood")
	time.Sleep(afterwork)
	return (cpu(h) - before).Seconds() * 1000
}

func memoryOf(panes int) func(host) float64 {
	return func(h host) float64 {
		for i := range panes {
			pane := fmt.Sprint("p", i)
			h.open(pane, fmt.Sprintf("head -n 10050 %q; echo THE-END; sleep 999", floodFile([]string{"log", "colours"}[i%2])))
			awaitEnd(h, pane)
		}
		time.Sleep(afterwork)
		return float64(memory(h)) / 1e6
	}
}

// percentile returns one of times, in milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[len(times)*percent/100].Seconds() * 1000
}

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
