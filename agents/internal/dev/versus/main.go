//go:build linux

// Versus measures baton's panes beside tmux's and zellij's, in one run. It exits 1 if a figure misses
// its target, or is not ahead of zellij's.
//
//	versus [-rounds N] [-zellij=false] BATON [FIGURE...]
package main

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
)

var (
	rounds     = flag.Int("rounds", 5, "how often the hosts take turns at a timing, whose median counts")
	withZellij = flag.Bool("zellij", true, "measure zellij too")
)

type figure struct {
	name string
	// report prints the figure's rows.
	report func()
}

var figures = []figure{
	{"flood", reportFloods},
	{"memory", func() { compare(memoryOf(20), 1).ratioRow("Memory of 20 panes with full history, MB", 0.35) }},
	{"keeper", func() { result{on(newBaton, keeperMemory)}.limitRow("A keeper's own memory, MB", 1.2) }},
	{"echo", func() { compare(echoMedian, *rounds).ratioRow("Key to echo, median, ms", 2) }},
	{"busy", func() {
		compare(echoBesideFlood, *rounds).ratioRow("Key to echo beside a flood, 95th percentile, ms", 4)
	}},
	{"frame", func() { compare(firstFrame, *rounds).ratioRow("First frame, ms", 4) }},
	{"idle", func() { compare(idle, 1).limitRow("30 idle panes with a viewer open, % of a core", 0.5) }},
	{"scale", func() {
		result{on(newBaton, memoryOf(200)) / on(newBaton, memoryOf(20))}.limitRow("Memory of 200 full panes, as a multiple of 20's", 10)
	}},
}

func reportFloods() {
	mean := slices.Repeat(result{1}, len(hosts()))
	for _, f := range floods {
		costs := compare(f.cost, *rounds)
		costs.ratioRow("CPU for 16 MiB of "+f.about+", ms", 0.6)
		for i, cost := range costs {
			mean[i] *= math.Pow(cost, 1/float64(len(floods)))
		}
	}
	mean.ratioRow("Geometric mean of those, ms", 0.18)
}

func main() {
	flag.Parse()
	chosen := choose(flag.Args())
	if _, err := exec.LookPath("zellij"); err != nil && *withZellij {
		check(errors.New("zellij is not on the PATH: install it, or leave it out with -zellij=false"))
	}
	binary, err := os.ReadFile(flag.Arg(0))
	check(err)
	scratch, err = os.MkdirTemp("", "versus-")
	check(err)
	// A copy of its own tells its processes from those of any other baton.
	check(os.WriteFile(batonPath(), binary, 0o700))

	fmt.Println("| Figure | baton | tmux | zellij | baton to tmux | Target |\n|---|---|---|---|---|---|")
	for _, f := range chosen {
		f.report()
	}
	if len(misses) > 0 {
		check(errors.New(strings.Join(misses, "; ")))
	}
	check(os.RemoveAll(scratch))
}

// choose returns the figures that the arguments name after the binary, or else all.
func choose(args []string) []figure {
	var names []string
	for _, f := range figures {
		names = append(names, f.name)
	}
	if len(args) == 0 || *rounds < 1 || slices.ContainsFunc(args[1:], func(arg string) bool { return !slices.Contains(names, arg) }) {
		check(fmt.Errorf("usage: versus [-rounds N] [-zellij=false] BATON [FIGURE...], where a figure is one of %s", strings.Join(names, ", ")))
	}
	return slices.DeleteFunc(slices.Clone(figures), func(f figure) bool { return len(args) > 1 && !slices.Contains(args[1:], f.name) })
}

func hosts() []func(dir string) host {
	if *withZellij {
		return []func(string) host{newBaton, newTmux, newZellij}
	}
	return []func(string) host{newBaton, newTmux}
}

// compare measures on a fresh host of each kind. The rounds alternate, since a shared machine's pace drifts.
func compare(measure func(host) float64, rounds int) (medians result) {
	values := make([][]float64, len(hosts()))
	for range rounds {
		for i, open := range hosts() {
			values[i] = append(values[i], on(open, measure))
		}
	}
	for _, ofHost := range values {
		slices.Sort(ofHost)
		medians = append(medians, ofHost[rounds/2])
	}
	return medians
}

var (
	scratch string
	// current is closed if the run fails.
	current host
)

func on(open func(dir string) host, measure func(host) float64) float64 {
	dir, err := os.MkdirTemp(scratch, "")
	check(err)
	h := open(dir)
	current = h
	value := measure(h)
	current = nil
	h.close()
	return value
}

func check(err error) {
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "versus:", err)
	if h := current; h != nil {
		current = nil
		h.close()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(1)
}
