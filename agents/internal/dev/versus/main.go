//go:build linux

// Versus measures baton's panes beside tmux's, in one run, and exits 1 if a figure
// misses its target. Every process of either side counts.
package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
)

// A figure is what is measured, on a fresh host of each kind.
type figure struct {
	name    string
	measure func(host) float64
	// target bounds baton's share of tmux's figure.
	target float64
	// rounds alternate between the sides, since a shared machine's pace drifts. The median counts.
	rounds int
}

func main() {
	if len(os.Args) != 2 {
		check(errors.New("usage: versus BATON"))
	}
	var err error
	scratch, err = os.MkdirTemp("", "versus-")
	check(err)
	binary, err := os.ReadFile(os.Args[1])
	check(err)
	// A copy of its own tells its processes from those of any other baton.
	check(os.WriteFile(batonPath(), binary, 0o700))
	writeFloods()

	fmt.Println("| Figure | baton | tmux | Ratio | Target |\n|---|---|---|---|---|")
	met, product := true, 1.0
	row := func(name string, ours, theirs, target float64) {
		fmt.Printf("| %s | %s | %s | %.2f | %v |\n", name, rounded(ours), rounded(theirs), ours/theirs, target)
		met = met && ours/theirs <= target
	}
	compare := func(f figure) float64 {
		var batons, tmuxes []float64
		for range f.rounds {
			batons, tmuxes = append(batons, on(newBaton, f.measure)), append(tmuxes, on(newTmux, f.measure))
		}
		ours, theirs := median(batons), median(tmuxes)
		row(f.name, ours, theirs, f.target)
		return ours / theirs
	}
	absolute := func(name string, value, target float64) {
		fmt.Printf("| %s | %.2f | | | %v |\n", name, value, target)
		met = met && value <= target
	}
	for _, f := range floods {
		product *= compare(figure{"CPU for 16 MB of " + f.about + ", ms", f.cost, 0.6, 5})
	}
	absolute("Geometric mean of those ratios", math.Pow(product, 1/float64(len(floods))), 0.35)
	compare(figure{"Memory of 20 panes with full history, MB", memoryOf(20), 0.8, 1})
	compare(figure{"Key to echo, median, ms", echoMedian, 4, 5})
	compare(figure{"Key to echo beside a flood, 95th percentile, ms", echoBesideFlood, 4, 5})
	compare(figure{"First frame, ms", firstFrame, 8, 5})
	absolute("30 idle panes with the workbench open, % of a core", on(newBaton, idle), 0.5)
	absolute("Memory of 200 full panes, as a multiple of 20's", on(newBaton, memoryOf(200))/on(newBaton, memoryOf(20)), 10)

	check(os.RemoveAll(scratch))
	if !met {
		check(errors.New("a figure missed its target"))
	}
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func rounded(value float64) string {
	if value >= 100 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.3g", value)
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
	os.Exit(1)
}
