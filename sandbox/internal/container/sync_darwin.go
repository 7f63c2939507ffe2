package container

import "golang.org/x/sys/unix"

// syncAll puts all the files under dir on the disk. macOS can do that only for every folder.
func syncAll(string) error { return unix.Sync() }
