package copydir

import (
	"os"

	"golang.org/x/sys/unix"
)

// clone makes a file that shares another's blocks, and reports whether the file system could.
func clone(source *os.File, in *os.Root, name string) bool {
	dir, err := in.Open(".")
	if err != nil {
		return false
	}
	defer dir.Close()
	return unix.Fclonefileat(int(source.Fd()), int(dir.Fd()), name, 0) == nil
}
