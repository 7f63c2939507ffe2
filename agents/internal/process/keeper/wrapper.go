package keeper

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/process/unixsock"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/mountns"
)

// A program inside bubblewrap or a container is not the keeper's child. The wrapper between the two reports on a socket.
const (
	reportFD = 3
	// The bytes of a report. Any others are words about a failure.
	started = "\x01"
	ended   = "\x02"

	maxReport = 4 << 10
)

// Announced returns a command line that, inside bubblewrap, has its keeper set the gate before args run.
func Announced(args []string) []string {
	return append([]string{"/bin/sh", "-c", `printf '\001' >&3 && read -r _ <&3 && exec "$@" 3>&-`, "baton"}, args...)
}

// A Report is a relay's end of that socket.
type Report struct {
	file *os.File
	// announced means that the program reports its start itself.
	announced bool
}

// OpenReport leaves the socket to an announced program, and keeps it from any other.
func OpenReport(announced bool) Report {
	if !announced {
		syscall.CloseOnExec(reportFD)
	}
	return Report{os.NewFile(reportFD, "report"), announced}
}

// Started says that the program runs.
func (r Report) Started() {
	if !r.announced {
		r.Say(started)
	}
}

// Ended says that it has been seen to exit.
func (r Report) Ended() { r.Say(ended) }

// Say says what went wrong. A keeper that has died cannot be told.
func (r Report) Say(text string) { _, _ = r.file.WriteString(text) }

// hearWrapper returns the other end of a socket that it listens on.
func (k *keeper) hearWrapper() (*os.File, error) {
	ours, theirs, err := unixsock.Pair()
	if err != nil {
		return nil, err
	}
	read := proc.ReadWithSender(ours)
	k.tree.reporting = true
	go func() {
		defer ours.Close()
		first, sender := read()
		if first == started {
			first = ""
			k.events <- func() { k.entered(sender, ours) }
		}
		rest, _ := io.ReadAll(io.LimitReader(ours, maxReport))
		k.events <- func() { k.reported(first + string(rest)) }
	}()
	return theirs, nil
}

// entered lets the program go on, once its gate stands as ordered.
func (k *keeper) entered(pid int, report *os.File) {
	if k.tree.ending {
		return
	}
	if k.spec.Contained {
		above := proc.Ancestors(pid)
		k.tree.wrappers = above[:max(slices.Index(above, os.Getpid()), 0)]
	}
	if k.spec.Gate != "" {
		var err error
		k.gate.Gate, err = gate.Inside(pid, sandbox.WorkspaceDir, mountns.GitFolders(k.spec.Gate))
		if err == nil && k.gate.wantOpen {
			err = k.gate.Open(k.processes)
		}
		if err != nil {
			k.status.ExitCode = exitNotRun
			k.end(CauseNoStart, "its gate does not work inside the sandbox: "+err.Error())
			return
		}
	}
	if k.spec.Contained {
		_, _ = report.Write([]byte{'\n'}) // If it has died, reaping shows that.
	}
	k.status.PID = cmp.Or(pid, k.tree.child)
	k.announce()
}

// reported takes in the rest of what the wrapper has reported, once that has closed its socket.
func (k *keeper) reported(text string) {
	text, sawEnd := strings.CutSuffix(text, ended)
	k.tree.reporting, k.status.Unseen = false, !sawEnd && !k.spec.Contained
	switch {
	case k.status.Cause != "":
	case k.status.PID == 0 && !k.tree.interrupted:
		k.tree.unexplained = text == ""
		k.end(CauseNoStart, cmp.Or(text, "the sandbox could not be set up, for the reason that it printed"))
	default:
		k.status.Detail = text
	}
	k.reap()
}

// inner returns the program's own processes. Any signal would end bubblewrap, and all of them with it.
func (k *keeper) inner() []int {
	return slices.DeleteFunc(descendants(), func(pid int) bool { return slices.Contains(k.tree.wrappers, pid) })
}
