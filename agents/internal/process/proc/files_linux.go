package proc

import (
	"os"
	"strconv"
	"strings"
)

// This file reads /proc without procfs, whose imports are too heavy for a keeper.

// A Stat is the part of a process's stat file that baton uses. It is zero for a process that has gone.
type Stat struct {
	PID, Parent int
	Name, State string
	// Group is its process group, and Foreground that of its terminal.
	Group, Foreground int
	Threads           int
	// Started is in ticks since boot.
	Started uint64
}

// StatOf waits for a file descriptor if there is none.
func StatOf(pid int) Stat { return parseStat(Look(pid, "stat")) }

func parseStat(text string) Stat {
	// The name, in brackets, may hold anything.
	from, to := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	if from < 0 || to < from {
		return Stat{}
	}
	s := Stat{PID: number(text[:from]), Name: text[from+1 : to]}
	field := 2 // as proc(5) counts
	for value := range strings.FieldsSeq(text[to+1:]) {
		switch field++; field {
		case 3:
			s.State = value
		case 4:
			s.Parent = number(value)
		case 5:
			s.Group = number(value)
		case 8:
			s.Foreground = number(value)
		case 20:
			s.Threads = number(value)
		case 22:
			s.Started, _ = strconv.ParseUint(value, 10, 64)
			return s
		}
	}
	return Stat{}
}

// live counts a zombie with threads, which is a process whose main thread has exited.
func (s Stat) live() bool { return s.PID != 0 && (s.State != "Z" || s.Threads > 1) }

// Look returns one of a process's files, or nothing if the process has gone or hides it.
func Look(pid int, name string) string {
	text, _ := Patiently(func() (string, error) { return glance(pid, name) })
	return text
}

// glance is Look for a caller that would rather have no answer than wait for a file descriptor.
func glance(pid int, name string) (string, error) {
	data, err := os.ReadFile(pathOf(pid, name))
	return string(data), err
}

func pathOf(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// Field returns the words of the line "name: …" in a file such as status.
func Field(text, name string) []string {
	for line := range strings.Lines(text) {
		if value, found := strings.CutPrefix(line, name+":"); found {
			return strings.Fields(value)
		}
	}
	return nil
}

// Numbered returns the numbers among the names in one of a process's folders, such as task.
func Numbered(pid int, folder string) []int { return numberedIn(pathOf(pid, folder)) }

func numberedIn(path string) (numbers []int) {
	folder, err := Patiently(func() (*os.File, error) { return os.Open(path) })
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

// nulSeparated splits a command line or an environment. A program that has renamed itself leaves padding at the end.
func nulSeparated(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimRight(text, "\x00"), "\x00")
}
