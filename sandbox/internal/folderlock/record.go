package folderlock

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/hostproc"
)

// A claim's file begins with one of these marks. A line of JSON with its record follows, and one for each member.
// Programs that were built with different releases read each other's, so a field may be added but never changed.
const (
	markWaiting = 'w'
	markHeld    = 'h'
	claimSuffix = ".claim"
)

// A record is what a claim's file says.
type record struct {
	Owner
	Ancestors []process
	// Hosts names the claims that it was made inside of.
	Hosts []string

	name    string
	members []member
	held    bool
	// abandoned means that its owner has died.
	abandoned bool
}

type process struct {
	PID     int
	Started string
}

// A member is a process that works in a claim's turn.
type member struct {
	process
	Outlasts bool
}

// stored is a record as JSON. The folder goes as bytes, since JSON would change a name that is not UTF-8.
type stored struct {
	record
	Folder []byte
}

func (r record) overlaps(folder string) bool {
	_, inside := hostfs.Under(r.Folder, folder)
	_, around := hostfs.Under(folder, r.Folder)
	return inside || around
}

// inside reports whether r was made in host's turn, or by a program that this has started.
func (r record) inside(host record) bool {
	return slices.Contains(r.Hosts, host.name) ||
		slices.ContainsFunc(host.members, func(m member) bool { return slices.Contains(r.Ancestors, m.process) })
}

// partOf reports whether r's work goes on within host's turn, and so must not wait for that.
func (r record) partOf(host record) bool {
	return r.inside(host) || (r.PID == host.PID && (r.Joins || host.Joins) && r.overlaps(host.Folder))
}

// waitsFor reports whether r cannot be held while other is.
func (r record) waitsFor(other record) bool { return r.overlaps(other.Folder) && !r.partOf(other) }

// holdsUp reports whether held cannot end before r does, so that r must not wait for it. It follows the waits from held: to the claims
// made inside it, to the held claims that those wait for, and so on, until it meets one that r is inside of. Only claims older than r
// count, so that the last to close a circle is the one that gives way.
func (r record) holdsUp(held record, all []record) bool {
	for chain, i := []record{held}, 0; i < len(chain); i++ {
		if r.inside(chain[i]) {
			return true
		}
		for _, waiting := range all {
			if waiting.held || waiting.name > r.name || !waiting.inside(chain[i]) {
				continue
			}
			for _, next := range all {
				seen := slices.ContainsFunc(chain, func(link record) bool { return link.name == next.name })
				if next.held && waiting.waitsFor(next) && !seen {
					chain = append(chain, next)
				}
			}
		}
	}
	return false
}

// create writes the record's file, and returns it locked.
func (r record) create() (*os.File, error) {
	line, err := json.Marshal(stored{r, []byte(r.Folder)})
	if err != nil {
		return nil, err
	}
	return hostfs.CreateLocked(filepath.Join(claimsDir, r.name), fmt.Appendf(nil, "%c%s\n", markWaiting, line))
}

func mark(file *os.File, mark byte) error {
	_, err := file.WriteAt([]byte{mark}, 0)
	return err
}

// liveClaims returns all claims but the named one, oldest first. It removes the dead ones that it meets.
func liveClaims(except string) (live []record, _ error) {
	entries, err := os.ReadDir(claimsDir)
	for _, entry := range entries {
		if entry.Name() == except || !strings.HasSuffix(entry.Name(), claimSuffix) {
			continue
		}
		other, err := read(entry.Name())
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case other.abandoned && !slices.ContainsFunc(other.members, member.keepsClaim):
			_ = os.Remove(filepath.Join(claimsDir, other.name))
		default:
			live = append(live, other)
		}
	}
	if errors.Is(err, fs.ErrNotExist) { // Something has cleaned /tmp.
		return nil, nil
	}
	return live, err
}

func (m member) keepsClaim() bool {
	if !m.Outlasts {
		return false
	}
	facts, err := hostproc.LookUp(m.PID)
	return err == nil && facts.Started == m.Started && !facts.Exited
}

func read(name string) (record, error) {
	file, err := os.Open(filepath.Join(claimsDir, name))
	if err != nil {
		return record{}, err
	}
	defer file.Close()
	abandoned := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil
	data, err := io.ReadAll(file)
	if err != nil {
		return record{}, err
	}
	var first stored
	lines := json.NewDecoder(bytes.NewReader(data[min(len(data), 1):]))
	if err := lines.Decode(&first); err != nil && !abandoned { // A loss of power may empty a file, but then its owner is dead too.
		return record{}, fmt.Errorf("read the claim %s: %w", file.Name(), err)
	}
	r := first.record
	r.Folder, r.name, r.held, r.abandoned = string(first.Folder), name, bytes.HasPrefix(data, []byte{markHeld}), abandoned
	for m := (member{}); lines.Decode(&m) == nil; { // The last line may be half written.
		r.members = append(r.members, m)
	}
	if i := slices.IndexFunc(r.members, member.keepsClaim); abandoned && i >= 0 {
		r.PID = r.members[i].PID
	}
	return r, nil
}
