package gate

import (
	"os"
	"strings"
)

// Remedy says how to get a gate on this machine.
func Remedy() string {
	for _, limit := range []struct{ setting, blocks, remedy string }{
		{"user/max_user_namespaces", "0", "an administrator can allow that with `sysctl user.max_user_namespaces=16384`"},
		{"kernel/unprivileged_userns_clone", "0", "an administrator can allow that with `sysctl kernel.unprivileged_userns_clone=1`"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1", "baton needs an AppArmor profile here, which `baton doctor` prints"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + limit.setting)
		if strings.TrimSpace(string(value)) == limit.blocks {
			return limit.remedy
		}
	}
	return "it needs Linux 5.12 or later, and in a container the right to make namespaces"
}
