package vt

import "strings"

// Progress is what a program last said of its work with OSC 9;4, which some terminals show as a bar.
type Progress int

// The states of progress.
const (
	// NoProgress means that the program has said nothing.
	NoProgress Progress = iota
	InProgress
	ProgressOver
)

// setProgress follows OSC 9. Its other forms are notifications.
func (t *Terminal) setProgress(arguments string) {
	rest, isProgress := strings.CutPrefix(arguments, "4;")
	switch state, _, _ := strings.Cut(rest, ";"); {
	case !isProgress:
	case state == "0":
		t.progress = ProgressOver
	case len(state) == 1 && strings.Contains("1234", state):
		t.progress = InProgress
	}
}

func (p Progress) sequence() string {
	return [...]string{InProgress: "\x1b]9;4;3\a", ProgressOver: "\x1b]9;4;0\a"}[p]
}
