package hostfs

import "golang.org/x/sys/unix"

// SyncAll puts all the files under dir on the disk. macOS can do that only for every folder.
func SyncAll(string) error { return unix.Sync() }
