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

// StagingPrefix begins the name of a staging file: one that is being written, and will then be renamed into place.
const StagingPrefix = ".baton-"

// After the prefix comes the writer's process id, and then random capitals and digits.
const (
	pidLength    = 7
	suffixLength = 26
)

// StagingName returns a new name for a staging file.
func StagingName() string {
	return fmt.Sprintf("%s%0*d%s", StagingPrefix, pidLength, os.Getpid(), rand.Text()[:suffixLength-pidLength])
}

// IsStaging reports whether StagingName could have returned a name.
func IsStaging(name string) bool {
	suffix, ok := strings.CutPrefix(name, StagingPrefix)
	return ok && len(suffix) == suffixLength && strings.Trim(suffix, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789") == ""
}

// RemoveIfAbandoned deletes a staging file whose writer died before renaming it, and nothing else.
// A staging file that cannot be deleted does no harm, and the next call tries again.
func RemoveIfAbandoned(ctx context.Context, fsys sandbox.FS, at string) {
	name := path.Base(at)
	if !IsStaging(name) {
		return
	}
	// A staging file with no process id is from an older baton.
	pid, err := strconv.Atoi(name[len(StagingPrefix):][:pidLength])
	if err != nil || hasEnded(pid) {
		_ = fsys.Remove(ctx, at)
	}
}

// hasEnded reports whether a process is gone. A zombie counts too, since the init of a Linux container may never reap it.
func hasEnded(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return strings.Contains(string(status), "\nState:\tZ") || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
}

// Caches returns the names of folders that are bulky, and can be made again.
func Caches() []string { return []string{"node_modules", "__pycache__", ".venv"} }

// Secrets returns patterns for the names of files and folders that usually hold secrets.
func Secrets() []string {
	return []string{".env", ".env.*", "*.pem", "*.key", "*.p12", "id_rsa*", "id_ed25519*", ".ssh", ".aws", ".netrc", ".npmrc"}
}
