package hostfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncAll puts all the files under dir on the disk. A sync for each would take far longer.
func SyncAll(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return unix.Syncfs(int(folder.Fd()))
}
