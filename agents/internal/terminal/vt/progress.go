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
	if !isProgress {
		return
	}
	switch state, _, _ := strings.Cut(rest, ";"); state {
	case "0":
		t.progress = ProgressOver
	case "1", "2", "3", "4":
		t.progress = InProgress
	}
}

func (p Progress) sequence() string {
	return [...]string{InProgress: "\x1b]9;4;3\a", ProgressOver: "\x1b]9;4;0\a"}[p]
}
