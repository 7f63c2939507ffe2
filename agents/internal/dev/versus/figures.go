//go:build linux

package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/internal/process/keeper"
)

// afterwork takes in the compression of the history, which follows a flood.
const afterwork = 2500 * time.Millisecond

// cost returns the milliseconds of CPU that the flood takes.
func (f flood) cost(h host) float64 {
	p := newPane("flood", fmt.Sprintf("cat %q", floodFile(f.name)))
	h.open(p)
	before := cpu(h)
	p.play()
	time.Sleep(afterwork)
	return (cpu(h) - before).Seconds() * 1000
}

func fill(h host, count int) {
	panes := make([]pane, count)
	for i := range panes {
		panes[i] = newPane(fmt.Sprint("p", i), fmt.Sprintf("head -n %d %q", historyLines, floodFile([]string{"colours", "log"}[i%2])))
	}
	h.open(panes...)
	for _, p := range panes {
		p.play()
	}
	time.Sleep(afterwork)
}

// memoryOf shares each page among the processes that map it.
func memoryOf(panes int) func(host) float64 {
	return func(h host) (megabytes float64) {
		fill(h, panes)
		for _, process := range h.processes() {
			rollup, err := process.ProcSMapsRollup()
			check(err)
			megabytes += float64(rollup.Pss) / 1e6
		}
		return megabytes
	}
}

// keeperMemory is the mean of what keepers share with no other process.
func keeperMemory(h host) float64 {
	const panes = 20
	fill(h, panes)
	var keepers, private uint64
	for _, process := range h.processes() {
		if args, _ := process.CmdLine(); slices.Contains(args, keeper.Arg) {
			rollup, err := process.ProcSMapsRollup()
			check(err)
			keepers, private = keepers+1, private+rollup.PrivateClean+rollup.PrivateDirty
		}
	}
	if keepers != panes {
		check(errors.New("the panes' keepers were not found"))
	}
	return float64(private) / panes / 1e6
}

// percentile returns one of times, in milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return times[len(times)*percent/100].Seconds() * 1000
}

const prompt = "THE-END"

// openEcho opens the pane that viewers show: a screen of coloured text, below which cat echoes every key.
func openEcho(h host, others ...pane) {
	echo := newPane("echo", fmt.Sprintf("head -n 35 %q; printf %s", floodFile("colours"), prompt))
	h.open(append([]pane{echo}, others...)...)
	echo.play()
}

// echoes types 100 keys that differ, at a fast typist's pace.
func echoes(h host) (times []time.Duration) {
	t := sitDown(h.viewer())
	defer t.leave()
	t.see(prompt)
	for i := range 100 {
		time.Sleep(30 * time.Millisecond)
		key, pressed := string(rune(0x100+i)), time.Now()
		_, err := t.master.WriteString(key)
		check(err)
		times = append(times, t.see(key).Sub(pressed))
	}
	return times
}

func echoMedian(h host) float64 {
	openEcho(h)
	return percentile(echoes(h), 50)
}

func echoBesideFlood(h host) float64 {
	noise := newPane("flood", fmt.Sprintf("while cat %q; do :; done", floodFile("log")))
	openEcho(h, noise)
	noise.begin()
	return percentile(echoes(h), 95)
}

func firstFrame(h host) float64 {
	openEcho(h)
	var times []time.Duration
	for range 7 {
		t := sitDown(h.viewer())
		times = append(times, t.see(prompt).Sub(t.began))
		t.leave()
	}
	return percentile(times, 50)
}

func idle(h host) float64 {
	const settling, span = 5 * time.Second, 12 * time.Second
	others := make([]pane, 29)
	for i := range others {
		others[i] = newPane(fmt.Sprint("p", i), ":")
	}
	openEcho(h, others...)
	t := sitDown(h.viewer())
	defer t.leave()
	t.see(prompt)
	go t.lookOn()
	time.Sleep(settling)
	before := cpu(h)
	time.Sleep(span)
	return 100 * float64(cpu(h)-before) / float64(span)
}
