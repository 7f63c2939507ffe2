package gate

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// A mountInfo is a line of a process's mountinfo file.
type mountInfo struct {
	id int
	// source is the folder of the device that shows at point.
	device, source, point string
	writable              bool
}

// mountsOf returns the mounts that a process sees, with the topmost of each point last.
func mountsOf(process string) ([]mountInfo, error) {
	text, err := os.ReadFile("/proc/" + process + "/mountinfo")
	if err != nil {
		return nil, err
	}
	return parseMounts(string(text))
}

func parseMounts(text string) (all []mountInfo, _ error) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(line, " ", 7)
		id, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) < 7 {
			return nil, fmt.Errorf("the kernel lists a mount as %q", line)
		}
		access, _, _ := strings.Cut(fields[5], ",")
		all = append(all, mountInfo{id, fields[2], unescape(fields[3]), unescape(fields[4]), access == "rw"})
	}
	return all, nil
}

var unescaper = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func unescape(path string) string {
	if !strings.Contains(path, `\`) {
		return path
	}
	return unescaper.Replace(path)
}

// sharedMapping reads a line of a process's maps file. path is empty unless the mapping is shared.
func sharedMapping(line string) (path string, writable bool) {
	fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 6)
	if len(fields) < 6 || !strings.HasSuffix(fields[1], "s") {
		return "", false
	}
	return strings.TrimLeft(fields[5], " "), strings.Contains(fields[1], "w")
}
