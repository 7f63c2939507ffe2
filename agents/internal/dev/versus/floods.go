//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

const floodSize = 16 << 20

// A flood is a kind of output, made a piece at a time. Its words and colours are random, since
// lines that are alike would flatter a history that is compressed.
type flood struct {
	name, about string
	piece       func(out *bytes.Buffer, r *rand.Rand, i int)
}

var floods = []flood{
	{"digits", "short lines", func(out *bytes.Buffer, _ *rand.Rand, i int) { fmt.Fprint(out, i+1, "\r\n") }},
	{"log", "log lines", logLine},
	{"colours", "coloured words", colouredLine},
	{"wide", "CJK with marks", wideLine},
	{"redraw", "addressed rows", addressedFrame},
}

var words = []string{
	"request", "handler", "completed", "status=200", "path=/api/v1/items", "worker", "cache", "miss", "retrying", "id=8f3a2c",
	"in", "12ms", "ok", "user",
}

func word(r *rand.Rand) string { return words[r.IntN(len(words))] }

func logLine(out *bytes.Buffer, r *rand.Rand, i int) {
	start := out.Len()
	fmt.Fprintf(out, "2026-01-01T00:%02d:%02d.%03dZ INFO", i/60%60, i%60, r.IntN(1000))
	for out.Len()-start < 95 {
		out.WriteString(" " + word(r))
	}
	out.WriteString("\r\n")
}

func colouredLine(out *bytes.Buffer, r *rand.Rand, _ int) {
	for width := 0; width < 95; {
		switch r.IntN(3) {
		case 0:
			fmt.Fprintf(out, "\x1b[1;%dm", 31+r.IntN(7))
		case 1:
			fmt.Fprintf(out, "\x1b[38;5;%dm", r.IntN(256))
		default:
			fmt.Fprintf(out, "\x1b[38;2;%d;%d;%dm", r.IntN(256), r.IntN(256), r.IntN(256))
		}
		text := word(r)
		out.WriteString(text + "\x1b[0m ")
		width += len(text) + 1
	}
	out.WriteString("\r\n")
}

func wideLine(out *bytes.Buffer, r *rand.Rand, _ int) {
	for range 50 {
		switch kind := r.IntN(20); {
		case kind < 16:
			out.WriteRune(0x4e00 + r.Int32N(0x3000))
		case kind < 18:
			out.WriteRune(0x1f600 + r.Int32N(0x40))
		case kind < 19:
			out.WriteString("e\u0301 ")
		default:
			out.WriteString(", ")
		}
	}
	out.WriteString("\r\n")
}

func addressedFrame(out *bytes.Buffer, r *rand.Rand, i int) {
	if i == 0 {
		out.WriteString("\x1b[?1049h")
	}
	for y := range rows {
		fmt.Fprintf(out, "\x1b[%d;1H│", y+1)
		for range 5 {
			fmt.Fprintf(out, "\x1b[38;5;%dm%-18s%4d", r.IntN(256), word(r), r.IntN(10000))
		}
		out.WriteString("\x1b[0m│\x1b[K")
	}
}

// floodFile returns the file that has a flood, which is the same in every run. It writes it on first use.
func floodFile(name string) string {
	path := filepath.Join(scratch, name)
	for _, f := range floods {
		if f.name == name && !exists(path) {
			var out bytes.Buffer
			for i, r := 0, rand.New(rand.NewPCG(1, 1)); out.Len() < floodSize; i++ {
				f.piece(&out, r, i)
			}
			check(os.WriteFile(path, out.Bytes(), 0o600))
		}
	}
	return path
}
