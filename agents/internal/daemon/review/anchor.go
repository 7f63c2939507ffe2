// Package review finds commented lines again after their file has changed, and words the prompts of a review. It does no I/O.
package review

import (
	"slices"

	"github.com/baton/baton/agents/control"
)

const (
	// neighbours is how many lines on each side tell an excerpt from its look-alikes.
	neighbours = 3
	// maxLine is how many characters of a line are kept, so that a minified file cannot fill a prompt.
	maxLine = 500
)

// An Anchor finds some lines by their text. It needs no checkpoint, so it outlasts a turn's expiry, and works for an ignored file.
type Anchor struct {
	// Line is where Code began. Above has the nearest line first.
	Line               int
	Above, Code, Below []string
	// Rival is how many of those neighbours the best look-alike in the file had, or -1 if there was none.
	Rival int
}

// NewAnchor ties an excerpt to its neighbours in file, which may have changed since the excerpt was on view.
func NewAnchor(e control.Excerpt, file []string) Anchor {
	a := Anchor{Line: e.Lines.First, Rival: -1}
	for _, line := range e.Quote {
		if line[0] != '-' {
			a.Code = append(a.Code, line[1:])
		}
	}
	places := a.places(file)
	if len(places) == 0 {
		return a
	}
	at := a.best(places, func(int) int { return 0 })
	end := at + len(a.Code)
	a.Above, a.Below = slices.Clone(file[max(at-neighbours, 0):at]), file[end:min(end+neighbours, len(file))]
	slices.Reverse(a.Above)
	for _, other := range places {
		if other != at {
			a.Rival = max(a.Rival, a.neighboursAt(file, other))
		}
	}
	return a
}

// Locate says where the anchor's lines are in file.
func (a Anchor) Locate(file []string) control.Whereabouts {
	if len(a.Code) == 0 {
		return control.Whereabouts{State: control.LinesUnknown}
	}
	fit := func(at int) int { return a.neighboursAt(file, at) }
	if places := a.places(file); len(places) > 0 {
		at := a.best(places, fit)
		switch found := fit(at) > a.Rival || fit(at) == len(a.Above)+len(a.Below); {
		case found && at+1 == a.Line:
			return control.Whereabouts{State: control.LinesInPlace, Line: a.Line}
		case found:
			return control.Whereabouts{State: control.LinesMoved, Line: at + 1}
		}
	}
	everywhere := make([]int, max(len(file), 1))
	for i := range everywhere {
		everywhere[i] = i
	}
	return control.Whereabouts{State: control.LinesChanged, Line: a.best(everywhere, fit) + 1}
}

// places returns the indexes at which file has the anchor's code.
func (a Anchor) places(file []string) (places []int) {
	for at := 0; len(a.Code) > 0 && at+len(a.Code) <= len(file); at++ {
		if slices.Equal(file[at:at+len(a.Code)], a.Code) {
			places = append(places, at)
		}
	}
	return places
}

// best returns the place that fits best, and of several the nearest to where the code was.
func (a Anchor) best(places []int, fit func(at int) int) int {
	distance := func(at int) int { return max(at+1-a.Line, a.Line-at-1) }
	return slices.MaxFunc(places, func(x, y int) int {
		if better := fit(x) - fit(y); better != 0 {
			return better
		}
		return distance(y) - distance(x)
	})
}

// neighboursAt counts the anchor's neighbours that file would give to code that began at an index.
func (a Anchor) neighboursAt(file []string, at int) (count int) {
	for i, line := range a.Above {
		if j := at - 1 - i; j >= 0 && file[j] == line {
			count++
		}
	}
	for i, line := range a.Below {
		if j := at + len(a.Code) + i; j < len(file) && file[j] == line {
			count++
		}
	}
	return count
}
