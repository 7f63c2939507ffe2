package registry

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox/internal/hostproc"
)

// A group file lets any process kill a command's process group. It is named for
// members by pid and start time, because a bare id may have been reused.
const groupPrefix = "group-"

// recordGroup notes a group through one of its members.
func (u usage) recordGroup(pgid, member int) (forget func(), err error) {
	started, err := startTime(member)
	if err != nil {
		return func() {}, nil //nolint:nilerr // The member has exited, so there is nothing to note.
	}
	path := filepath.Join(u.dir, fmt.Sprintf("%s%d-%d-%s", groupPrefix, pgid, member, started))
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, u.classify(err)
	}
	return func() { _ = os.Remove(path) }, nil
}

// recordSurvivors notes what a finished command left running in its group.
func (u usage) recordSurvivors(pgid int) {
	if syscall.Kill(-pgid, 0) != nil {
		return
	}
	for _, member := range groupMembers(pgid) {
		_, _ = u.recordGroup(pgid, member) // It fails only once the sandbox is gone.
	}
}

func killRecordedGroup(path string) {
	fields := strings.SplitN(strings.TrimPrefix(filepath.Base(path), groupPrefix), "-", 3)
	if len(fields) != 3 {
		return
	}
	pgid, _ := strconv.Atoi(fields[0])
	member, _ := strconv.Atoi(fields[1])
	if started, err := startTime(member); err != nil || started != fields[2] {
		return
	}
	if current, err := syscall.Getpgid(member); err == nil && current == pgid {
		hostproc.KillGroup(pgid)
	}
}
