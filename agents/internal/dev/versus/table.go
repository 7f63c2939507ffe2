//go:build linux

package main

import (
	"fmt"
	"strings"
)

// A result is baton's figure, then tmux's and zellij's as far as they were measured.
type result []float64

const ofBaton, ofTmux, ofZellij = 0, 1, 2

var misses []string

// ratioRow prints a figure whose target bounds baton's share of tmux's.
func (r result) ratioRow(name string, target float64) {
	ratio := r[ofBaton] / r[ofTmux]
	r.row(name, fmt.Sprintf("%.2f", ratio), target, ratio <= target)
}

// limitRow prints a figure whose target bounds baton's own.
func (r result) limitRow(name string, target float64) { r.row(name, "", target, r[ofBaton] <= target) }

func (r result) row(name, ratio string, target float64, met bool) {
	cells := make([]string, ofZellij+1)
	for i, value := range r {
		if cells[i] = fmt.Sprintf("%.3g", value); value >= 100 {
			cells[i] = fmt.Sprintf("%.0f", value)
		}
	}
	verdict := fmt.Sprint(target)
	if !met {
		verdict += ", **missed**"
		misses = append(misses, fmt.Sprintf("%q missed its target", name))
	}
	if len(r) > ofZellij && r[ofBaton] >= r[ofZellij] {
		verdict += ", **behind zellij**"
		misses = append(misses, fmt.Sprintf("%q is behind zellij", name))
	}
	fmt.Printf("| %s | %s | %s | %s |\n", name, strings.Join(cells, " | "), ratio, verdict)
}
