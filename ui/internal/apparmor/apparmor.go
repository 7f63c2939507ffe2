// Package apparmor writes the profile that lets baton make user namespaces where AppArmor restricts them, as Ubuntu's does.
//
// The namespaces are made by the supervisor and by commands such as `baton turn`, which run from the installed binary.
// The copy in the state folder runs only beneath those, and inherits the profile. It must not be named, as the user can replace it.
package apparmor

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
)

// Packaged is where the .deb puts baton.
const Packaged = "/usr/bin/baton"

// Restricts reports whether this host's AppArmor keeps user namespaces from programs that have no profile.
func Restricts() bool {
	value, _ := os.ReadFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	return strings.TrimSpace(string(value)) == "1"
}

// name is that of the profile and its file. Each path has its own, so that no installation replaces another's.
func name(program string) string {
	if program == Packaged {
		return "baton"
	}
	sum := sha256.Sum256([]byte(program))
	return fmt.Sprintf("baton-%x", sum[:4])
}

// Profile returns the profile for a program, whose path has no links in it. The package's scripts know it by its first line.
func Profile(program string) string {
	return fmt.Sprintf(`# Lets baton make user namespaces, and confines nothing.
abi <abi/4.0>,
profile %s "%s" flags=(unconfined) {
  userns,
  include if exists <local/%[1]s>
}
`, name(program), literal(program))
}

// Commands returns the lines of a shell that install and load that profile.
func Commands(program string) string {
	return fmt.Sprintf("sudo tee %s >/dev/null <<'EOF'\n%sEOF\nsudo apparmor_parser --replace %[1]s\n",
		"/etc/apparmor.d/"+name(program), Profile(program))
}

// literal leaves nothing in a path that AppArmor takes for a pattern or a variable, or that means something to a shell or a terminal.
func literal(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"
	var text strings.Builder
	for _, c := range []byte(path) {
		if strings.IndexByte(plain, c) >= 0 {
			text.WriteByte(c)
		} else {
			fmt.Fprintf(&text, `\x%02x`, c)
		}
	}
	return text.String()
}
