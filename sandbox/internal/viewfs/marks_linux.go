package viewfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// opaque marks an upper folder that hides the lower one, on a mount with the option userxattr.
const opaque = "user.overlay.opaque"

func isOpaque(dir string) bool {
	var value [1]byte
	n, err := unix.Lgetxattr(dir, opaque, value[:])
	return err == nil && n == 1 && value[0] == 'y'
}

func makeOpaque(dir *os.File) error { return unix.Fsetxattr(int(dir.Fd()), opaque, []byte{'y'}, 0) }

func makeWhiteout(dir *os.File, name string) error {
	return unix.Mknodat(int(dir.Fd()), name, unix.S_IFCHR, 0)
}

// TryAsUpper fails unless a folder's file system can store the mark for an opaque folder. It leaves that mark on the folder.
func TryAsUpper(dir string) error { return unix.Setxattr(dir, opaque, []byte{'y'}, 0) }
