package container

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// An entry is a file, folder or link in the container.
type entry struct {
	// Path is absolute, and leads through no link.
	Path    string
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	Target  string
	// Content names this version of a file in the mirror, which may not have it yet.
	// Earlier names the last version that it did have.
	Content, Earlier string

	owner int
	stamp tree.Stamp
	links uint64
	// closed is a file or folder that the container's user cannot read, and pruned a
	// folder that was not listed.
	closed, pruned bool
}

func (e entry) info() sandbox.FileInfo {
	return sandbox.FileInfo{Name: path.Base(e.Path), Mode: e.Mode, Size: e.Size, ModTime: e.ModTime, LinkTarget: e.Target}
}

func (e entry) isLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// name gives a file's content the name that it has for as long as nothing writes to it.
func (e *entry) name() {
	e.Content = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %d %d %v", e.Path, e.Size, e.ModTime.UnixNano(), e.stamp)))[:32]
}

// distrust keeps a file from passing for unchanged, where it could be written again and keep its stamp.
func (e *entry) distrust() { e.Content, e.stamp = rand.Text(), tree.Stamp{} }

var errGarbled = sandbox.Unavailablef("the container's stat gave output that cannot be read")

// parseEntries reads what look and list print: stat's records, and then what targets
// prints, if anything. Relative paths start in dir. The container is not trusted to keep to that.
func parseEntries(output, dir string) ([]entry, error) {
	stats, links, _ := strings.Cut(output, "\x00")
	records, known := strings.CutPrefix(strings.TrimSuffix(stats, "\n"), "//")
	if !known {
		return nil, errGarbled
	}
	targets := parseTargets(links)
	var entries []entry
	for record := range strings.SplitSeq(records, "\n//") {
		e, err := parseEntry(record)
		if err != nil {
			return nil, err
		}
		e.Target = targets[e.Path]
		if !path.IsAbs(e.Path) {
			e.Path = path.Join(dir, e.Path)
		}
		e.Path = path.Clean(e.Path)
		entries = append(entries, e)
	}
	return entries, nil
}

func parseTargets(output string) map[string]string {
	targets := map[string]string{}
	for parts := strings.Split(output, "\x00"); len(parts) > 1; parts = parts[2:] {
		targets[parts[0]] = strings.TrimSuffix(parts[1], "\n")
	}
	return targets
}

func parseEntry(record string) (e entry, _ error) {
	const layout = "2006-01-02 15:04:05.999999999 -0700"
	fields := strings.SplitN(record, " ", 12)
	if len(fields) != 12 {
		return e, errGarbled
	}
	var failed bool
	number := func(text string, base int) uint64 {
		n, err := strconv.ParseUint(text, base, 64)
		failed = failed || err != nil
		return n
	}
	// A time that no calendar has is no reason to refuse a whole listing.
	moment := func(fields []string) time.Time {
		parsed, _ := time.Parse(layout, strings.Join(fields, " "))
		return parsed.UTC()
	}
	e = entry{
		Path: fields[11], Mode: tree.ModeOf(number(fields[0], 16)), owner: int(number(fields[1], 10)), Size: int64(number(fields[2], 10)),
		ModTime: moment(fields[4:7]), stamp: tree.Stamp{Inode: number(fields[3], 10), Changed: moment(fields[7:10]).UnixNano()},
		links: number(fields[10], 10),
	}
	if failed || e.Size < 0 {
		return e, errGarbled
	}
	return e, nil
}
