package profile

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/agents/internal/process/proc"
)

// A roster is a folder in which a launch's hooks keep a file for each thread that is at work: a subagent, or one of
// several conversations. An end hook speaks for one thread only, and the turn has to last for all of them.
// Each file holds the path of its thread's transcript, or nothing.
type roster string

const (
	rosterFolder = "threads"
	// threadTail is how much of a transcript's end tells whether its thread has ended.
	threadTail = 16 << 10
)

// muster keeps the roster, if the CLI has one. A roster that cannot be kept must not fail a hook.
func (h hook) muster(p payload) {
	if os.Getenv(meterVariable) != "" && h.def.muster != nil {
		h.def.muster(roster(launchFile(rosterFolder)), h, p)
	}
}

func (r roster) fileOf(thread string) string {
	return filepath.Join(string(r), fmt.Sprintf("t%.64x", thread))
}

func (r roster) enter(thread, transcript string) {
	if _, err := os.Stat(r.fileOf(thread)); err != nil && os.MkdirAll(string(r), 0o700) == nil {
		_ = os.WriteFile(r.fileOf(thread), []byte(transcript), 0o600)
	}
}

func (r roster) leave(thread string) { _ = os.Remove(r.fileOf(thread)) }

func (r roster) clear() { _ = os.RemoveAll(string(r)) }

// HasThreads reports whether any thread of an agent's is at work. After the agent's end signal, that is one which outlives the prompt.
func HasThreads(base Base, sight Sight) bool {
	def := definitionOf(base)
	return def.muster != nil && sight.hasThreads(def.threadEnded)
}

// hasThreads reports whether the roster has a thread at work. ended, if set, tells from a transcript's end that its thread has stopped.
func (s Sight) hasThreads(ended func(end []byte) bool) bool {
	const mostThreads, longestPath = 256, 4 << 10
	dir := filepath.Join(s.scratch(), rosterFolder)
	threads, _ := os.ReadDir(dir)
	return slices.ContainsFunc(threads[:min(len(threads), mostThreads)], func(thread os.DirEntry) bool {
		if ended == nil {
			return true
		}
		transcript := proc.ReadUntrusted(filepath.Join(dir, thread.Name()), longestPath)
		end := proc.ReadUntrustedEnd(s.root()+string(transcript), threadTail)
		return len(end) > 0 && !ended(end)
	})
}
