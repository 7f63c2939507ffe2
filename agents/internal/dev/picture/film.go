package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// shortestFrame is how long a screen must last to be filmed. One that is replaced sooner may be half drawn.
	shortestFrame = 60 * time.Millisecond
	// lastFrame is how long the end stays on view before the film starts again.
	lastFrame = 4 * time.Second
)

// A frame is the screen from one moment on.
type frame struct {
	at     time.Time
	pieces []string
	// isPoster means that the frame may stand for the whole film. The last such frame does.
	isPoster bool
}

type film struct{ frames []frame }

func (f *film) add(next frame) {
	last := len(f.frames) - 1
	switch {
	case last < 0 && len(next.pieces) == 0: // The program has drawn nothing yet.
	case last >= 0 && next.at.Sub(f.frames[last].at) < shortestFrame:
		f.frames[last] = next
	default:
		f.frames = append(f.frames, next)
	}
}

// A timeline has a byte for each frame, which is shown if a piece is in that frame.
type timeline string

const shown = 1

// animate draws each piece once, in a group with all those that come and go at the same moments.
func (f *film) animate() (string, error) {
	poster := -1
	presence := map[string][]byte{}
	for i, frame := range f.frames {
		if frame.isPoster {
			poster = i
		}
		for _, piece := range frame.pieces {
			if presence[piece] == nil {
				presence[piece] = make([]byte, len(f.frames))
			}
			presence[piece][i] = shown
		}
	}
	if poster < 0 {
		return "", errors.New("no screen had the text that -film names")
	}
	groups := map[timeline][]string{}
	for piece, frames := range presence {
		groups[timeline(frames)] = append(groups[timeline(frames)], piece)
	}
	var svg strings.Builder
	for _, when := range slices.Sorted(maps.Keys(groups)) {
		slices.Sort(groups[when])
		fmt.Fprintf(&svg, "<g display=%q>%s%s</g>\n", when.display(poster), f.switches(when), strings.Join(groups[when], ""))
	}
	return svg.String(), nil
}

func (t timeline) display(frame int) string {
	if t[frame] == shown {
		return "inline"
	}
	return "none"
}

// switches returns the element that shows and hides a group, again and again.
func (f *film) switches(when timeline) string {
	start := f.frames[0].at
	length := f.frames[len(f.frames)-1].at.Sub(start) + lastFrame
	var values, times []string
	for i, frame := range f.frames {
		if i == 0 || when[i] != when[i-1] {
			values = append(values, when.display(i))
			times = append(times, fmt.Sprintf("%.4f", frame.at.Sub(start).Seconds()/length.Seconds()))
		}
	}
	const format = `<animate attributeName="display" calcMode="discrete" values="%s" keyTimes="%s" dur="%.1fs" repeatCount="indefinite"/>`
	return fmt.Sprintf(format, strings.Join(values, ";"), strings.Join(times, ";"), length.Seconds())
}
