// Package gate makes a workspace read-only for one tree of processes, except while
// it is opened. The tree's keeper has a mount namespace of its own, binds the
// workspace over itself there, and switches that mount. It does the same to any
// folder outside in which git keeps the workspace's repository.
//
// It guards against mistakes. A program that sets out to get around it can.
package gate

// A Writer is a process that keeps a gate from closing.
type Writer struct {
	PID     int
	Command string
	// Path is the file that it has open, relative if that is in the workspace. It is empty for
	// a process in a sandbox of its own, whose copy of the mount no gate can switch.
	Path string
	// Own means that it is the agent itself, and not something that the agent left running: it is in
	// the terminal's foreground, and either leads that or was there before the gate opened.
	Own bool
}

// SomeFile is the Path of a process whose files cannot be seen.
const SomeFile = "?"
