package copydir

import "os"

// clone leaves it to io.Copy, whose copy_file_range shares the blocks where the file system can.
func clone(*os.File, *os.Root, string) bool { return false }
