//go:build linux

package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	cols, rows   = 120, 40
	historyLines = 10_000
)

// A pane runs a script when it is told to, and says when its host has taken in all that the script
// printed. Both go through files, so that neither costs the host anything.
type pane struct{ name, script, signals string }

func newPane(name, script string) pane {
	p := pane{name, script, filepath.Join(scratch, rand.Text())}
	check(syscall.Mkfifo(p.signals+".go", 0o600))
	return p
}

// program asks for the cursor's position after the script. A host answers that once it has got there.
func (p pane) program() string {
	return fmt.Sprintf(`until [ "$(stty size)" = "%d %d" ]; do sleep 0.1; done; stty raw -echo; : >%[3]q.ready; read _ <%[3]q.go; `+
		`%s; printf '\033[6n'; dd bs=64 count=1 >/dev/null 2>&1; : >%[3]q.done; exec cat`, rows, cols, p.signals, p.script)
}

func (p pane) awaitReady() {
	await("pane "+p.name+" to get its size", func() bool { return exists(p.signals + ".ready") })
}

func (p pane) begin() { check(os.WriteFile(p.signals+".go", []byte("\n"), 0o600)) }

func (p pane) play() {
	p.begin()
	await("pane "+p.name, func() bool { return exists(p.signals + ".done") })
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

const patience = 2 * time.Minute

func await(what string, reached func() bool) {
	for began := time.Now(); !reached(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			check(errors.New("waited in vain for " + what))
		}
	}
}
