package inspect

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// maxFiles bounds what one process can cost.
const maxFiles = 4096

func path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// numbersIn lists the numbered entries of a folder in /proc.
func numbersIn(dir string) (numbers []int) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		if number, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// fds returns its descriptors in order, and reads them only once.
func (p *Process) fds() []int {
	if p.files == nil {
		files := map[int]string{}
		fds := numbersIn(path(p.PID, "fd"))
		for _, fd := range fds[:min(len(fds), maxFiles)] {
			files[fd] = p.file(fd)
		}
		p.files = files
	}
	return slices.Sorted(maps.Keys(p.files))
}

// file returns a path, or a name such as "pipe:[4711]".
func (p *Process) file(fd int) string {
	file, read := p.files[fd]
	if !read {
		file, _ = os.Readlink(path(p.PID, "fd/"+strconv.Itoa(fd)))
	}
	return file
}

func (p *Process) isPipe(fd int) bool {
	if file := p.file(fd); !strings.HasPrefix(file, "/") {
		return strings.HasPrefix(file, "pipe:")
	}
	info, err := os.Stat(path(p.PID, "fd/"+strconv.Itoa(fd)))
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// opened reports whether a descriptor is open for writing, or else for reading.
// The mode of its link says so.
func (p *Process) opened(fd int, forWriting bool) bool {
	access := fs.FileMode(0o400)
	if forWriting {
		access = 0o200
	}
	info, err := os.Lstat(path(p.PID, "fd/"+strconv.Itoa(fd)))
	return err == nil && info.Mode()&access != 0
}

// fdinfo returns what follows key in a descriptor's lines.
func (p *Process) fdinfo(fd int, key string) (values []string) {
	info, _ := os.ReadFile(path(p.PID, "fdinfo/"+strconv.Itoa(fd)))
	for line := range strings.Lines(string(info)) {
		if value, found := strings.CutPrefix(line, key); found {
			values = append(values, strings.TrimSpace(value))
		}
	}
	return values
}
