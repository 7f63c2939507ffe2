// Package inspect reads what the kernel says about a tree of processes: which
// work, what the others wait for, and who is at the other end of a pipe or a lock.
package inspect

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// State is the scheduler's word for a process.
type State string

// The states.
const (
	StateRunning  State = "running"
	StateSleeping State = "sleeping"
	StateStopped  State = "stopped"
	StateDisk     State = "disk"
	StateUnknown  State = "unknown"
)

// A Process is one process at one moment.
type Process struct {
	PID int
	// Started tells it from a later process with its PID.
	Started uint64
	Born    time.Time
	Name    string
	Args    []string
	State   State
	// CPU is its share of one core since the sample before, in percent.
	CPU     float64
	Memory  int64
	Threads int
	// Baton means that it is a keeper, a hook or a client.
	Baton bool
	// Parent is nil at the top of what was looked at.
	Parent   *Process
	Children []*Process
	// Wait is set by [Look].
	Wait Wait

	ppid       int
	background bool
	at         time.Time
	cpuTime    time.Duration
	// progress grows with every read, write and page fault, its ended children's too.
	progress uint64
	// earlier is the sample before, if the process was there.
	earlier *Process
	// files and sockets are nil until they are first needed.
	files   map[int]string
	sockets []socket
}

// Family returns the process and all below it, each after its parent.
func (p *Process) Family() []*Process {
	if p == nil {
		return nil
	}
	family := []*Process{p}
	for _, child := range p.Children {
		family = append(family, child.Family()...)
	}
	return family
}

// Under reports whether ancestor is above the process.
func (p *Process) Under(ancestor *Process) bool {
	return p.Parent != nil && (p.Parent == ancestor || p.Parent.Under(ancestor))
}

// Leaf reports whether it has no children but baton's own.
func (p *Process) Leaf() bool {
	return !slices.ContainsFunc(p.Family()[1:], func(below *Process) bool { return !below.Baton })
}

// Still reports whether it did next to nothing between two samples.
func (p *Process) Still() bool { return p.earlier != nil && p.CPU < 1 }

var (
	shells       = []string{"sh", "dash", "ash", "bash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh", "nu"}
	interpreters = []string{"python", "python3", "node", "ruby", "perl"}
	pagers       = []string{"less", "more", "most", "pager", "pg", "moar", "ov"}
	editors      = []string{"vi", "vim", "vim.basic", "vim.tiny", "nvim", "nano", "pico", "emacs", "editor", "hx", "micro", "ed"}
	// multitools are known by their first argument, as in "git log".
	multitools = strings.Fields("git go npm pnpm yarn cargo make docker kubectl gh pip uv apt apt-get baton")
)

// Shell reports whether it is a shell.
func (p *Process) Shell() bool { return slices.Contains(shells, p.Name) }

// Pager reports whether it is a pager.
func (p *Process) Pager() bool { return slices.Contains(pagers, p.Name) }

// ShowsFile reports whether it is a pager or a text editor.
func (p *Process) ShowsFile() bool { return p.Pager() || slices.Contains(editors, p.Name) }

// Interactive reports whether it is a shell that was given nothing to run.
func (p *Process) Interactive() bool {
	if !p.Shell() || len(p.Args) == 0 {
		return false
	}
	for i := 1; i < len(p.Args); i++ {
		switch arg := p.Args[i]; {
		case arg == "-o" || arg == "--rcfile" || arg == "--init-file":
			i++
		case !strings.HasPrefix(arg, "-"):
			return false
		}
	}
	return true
}

// Label names it as a person would: "git log", "deploy.sh", "less". It leaves the
// other arguments out, since they can hold secrets.
func (p *Process) Label() string {
	if len(p.Args) < 2 || p.Args[1] == "" || p.Args[1][0] == '-' {
		return p.Name
	}
	switch first := p.Args[1]; {
	case p.Shell() || slices.Contains(interpreters, p.Name):
		return filepath.Base(first)
	case slices.Contains(multitools, p.Name) && len(first) <= 16 && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz-") == "":
		return p.Name + " " + first
	}
	return p.Name
}

// Dormant reports whether it is sleep(1) for so long that it is hardly a pause in some work.
func (p *Process) Dormant() bool {
	const long = 5 * time.Minute
	if p.Name != "sleep" || len(p.Args) != 2 {
		return false
	}
	if seconds, err := strconv.ParseFloat(p.Args[1], 64); err == nil {
		return seconds >= long.Seconds()
	}
	asked, _ := time.ParseDuration(p.Args[1])
	return asked >= long || strings.HasSuffix(p.Args[1], "d")
}
