package proc

import (
	"os"
	"slices"
	"syscall"
	"testing"
)

func TestAStatFileIsRead(t *testing.T) {
	const rest = " T 2 3 4 34816 -1 4194304 9 0 0 0 0 0 0 0 20 0 5 0 12345678901 8 9\n"
	oddlyNamed := Stat{PID: 71, Parent: 2, Name: "a) R 1 (b\n", State: "T", Group: 3, Foreground: -1, Threads: 5, Started: 12345678901}
	for text, want := range map[string]Stat{
		"71 (a) R 1 (b\n)" + rest: oddlyNamed,
		"71 (cut) S 2 3":          {},
		"":                        {},
	} {
		if got := parseStat(text); got != want {
			t.Errorf("%q reads as %+v", text, got)
		}
	}
	self := os.Getpid()
	if got := StatOf(self); got.Parent != os.Getppid() || got.Group != syscall.Getpgrp() || got.Started == 0 || !got.live() {
		t.Errorf("this process reads as %+v", got)
	}
	if got := Args(self); !slices.Equal(got, os.Args) {
		t.Errorf("its arguments read as %q", got)
	}
}
