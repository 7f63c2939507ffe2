package gate

import (
	"fmt"
	"os"
	"strings"
)

// Remedy says how to get a gate on this machine.
func Remedy() string {
	for _, limit := range []struct{ setting, blocks, fix string }{
		{"user.max_user_namespaces", "0", "16384"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.Replace(limit.setting, ".", "/", 1))
		if strings.TrimSpace(string(value)) == limit.blocks {
			return fmt.Sprintf("an administrator can allow that with `sysctl %s=%s`", limit.setting, limit.fix)
		}
	}
	return "it needs Linux 5.12 or later, and in a container the right to make namespaces"
}
