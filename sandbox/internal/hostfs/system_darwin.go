package hostfs

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// createUnnamed returns nil, since macOS has no files without names.
func createUnnamed(*os.Root, fs.FileMode) (file *os.File, link func(name string) error) {
	return nil, nil
}

// SyncAll puts all the files under dir on the disk. macOS can do that only for every folder.
func SyncAll(string) error { return unix.Sync() }

func renameWithin(dir int, from, to string, exchange bool) error {
	if exchange {
		return unix.RenameatxNp(dir, from, dir, to, unix.RENAME_SWAP)
	}
	return unix.RenameatxNp(dir, from, dir, to, unix.RENAME_EXCL)
}

// BootID differs after each start of the machine.
func BootID() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
}

// hasWriter cannot tell on macOS.
func hasWriter(*os.File) bool { return false }
