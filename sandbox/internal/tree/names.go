package tree

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
)

// DraftPrefix begins the name of a file that is still being written.
const DraftPrefix = ".baton-"

// After the prefix comes the writer's process id, and then random capitals and digits.
const (
	pidLength    = 7
	suffixLength = 26
)

// DraftName returns a name to write under, and then rename.
func DraftName() string {
	return fmt.Sprintf("%s%0*d%s", DraftPrefix, pidLength, os.Getpid(), rand.Text()[:suffixLength-pidLength])
}

// IsDraft reports whether DraftName could have returned a name.
func IsDraft(name string) bool {
	suffix, ok := strings.CutPrefix(name, DraftPrefix)
	return ok && len(suffix) == suffixLength && strings.Trim(suffix, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
}

// RemoveIfAbandoned deletes a draft whose writer died before renaming it, and nothing else.
// A draft that cannot be deleted does no harm, and the next call tries again.
func RemoveIfAbandoned(ctx context.Context, fsys sandbox.FS, at string) {
	name := path.Base(at)
	if !IsDraft(name) {
		return
	}
	// A draft with no process id is from an older baton.
	pid, err := strconv.Atoi(name[len(DraftPrefix):][:pidLength])
	if err != nil || hasEnded(pid) {
		_ = fsys.Remove(ctx, at)
	}
}

// hasEnded counts a zombie too, which the init of a Linux container may never reap.
func hasEnded(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nState:\tZ") || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// Caches returns the names of folders that are bulky, and can be made again.
func Caches() []string { return []string{"node_modules", "__pycache__", ".venv"} }
