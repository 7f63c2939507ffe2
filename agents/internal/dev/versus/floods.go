//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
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
