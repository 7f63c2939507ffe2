package checkpoint

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// The files of a store. Only the packs hold what cannot be made again.
const (
	formatFile = "format"
	lockFile   = "lock"
	indexFile  = "index"
	cacheFile  = "cache"
	packSuffix = ".pack"

	formatLine = "baton checkpoints %d\n"
	// Format 2 adds notes to the listings, and 3 adds deltas to the packs. So an older store needs only its new number.
	formatVersion = 3
)

var errDamaged = errors.New("damaged")

func damaged(dir, what string) error {
	return fmt.Errorf("the checkpoint store %s is %w: %s: bring it back from a backup, or move it away to start a new one",
		dir, errDamaged, what)
}

// claim makes or checks a store, and locks it against a second writer.
func claim(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the checkpoint store: %w", err)
	}
	// Checked before the lock too, so that a folder that is refused gains no file.
	if _, err := checkFormat(dir); err != nil {
		return nil, err
	}
	owner := flock.New(filepath.Join(dir, lockFile))
	if locked, err := owner.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the checkpoint store: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("the checkpoint store %s is already open: stop the baton that uses it", dir)
	}
	version, err := checkFormat(dir)
	if err == nil {
		err = os.Chmod(dir, 0o700)
	}
	if err == nil && version < formatVersion {
		line := fmt.Sprintf(formatLine, formatVersion)
		err = hostfs.WritePrivate(context.Background(), filepath.Join(dir, formatFile), strings.NewReader(line))
	}
	if err != nil {
		return nil, errors.Join(err, owner.Unlock())
	}
	return owner, nil
}

// checkFormat returns the version of the store's format, or zero for a store that is still to be made.
func checkFormat(dir string) (version int, err error) {
	line, err := os.ReadFile(filepath.Join(dir, formatFile))
	if errors.Is(err, fs.ErrNotExist) {
		entries, err := os.ReadDir(dir)
		for _, entry := range entries {
			if name := entry.Name(); name != lockFile && !strings.HasPrefix(name, tree.StagingPrefix) {
				return 0, damaged(dir, fmt.Sprintf("it holds %q but no format file", name))
			}
		}
		return 0, err
	} else if err != nil {
		return 0, fmt.Errorf("open the checkpoint store: %w", err)
	}
	if _, err := fmt.Sscanf(string(line), formatLine, &version); err != nil || version < 1 {
		return 0, damaged(dir, "its format file makes no sense")
	}
	if version > formatVersion {
		return 0, fmt.Errorf("the checkpoint store %s has format %d and this baton reads %d: upgrade baton", dir, version, formatVersion)
	}
	return version, nil
}

// writeDerived replaces a file that can be made again. It does not wait for the disk, since a checksum shows a torn file.
func writeDerived(dir, name string, data []byte) (size int64, err error) {
	data = withChecksum(data)
	opts := sandbox.WriteOptions{Perm: 0o600, NoSync: true}
	if err := hostfs.Replace(context.Background(), filepath.Join(dir, name), bytes.NewReader(data), opts); err != nil {
		return 0, writeFailure(err)
	}
	return int64(len(data)), nil
}

// readDerived returns nil for a file that is missing or torn.
func readDerived(dir, name string) []byte {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return withoutChecksum(data)
}

func withChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// withoutChecksum returns data without the checksum that withChecksum has added, or nil if that does not match.
func withoutChecksum(data []byte) []byte {
	end := len(data) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(data[end:]) != crc32.ChecksumIEEE(data[:end]) {
		return nil
	}
	return data[:end]
}

func writeFailure(err error) error {
	return fmt.Errorf("write to the checkpoint store: %w: check its folder and the free space", storeError(err))
}

func readFailure(err error) error {
	return fmt.Errorf("read the checkpoint store: %w", storeError(err))
}

// storeError keeps only the text of an error that could pass for a workspace file that is
// missing or unreadable. Others stay as they are, so that a caller can tell a full disk.
func storeError(err error) error {
	if inaccessible(err) {
		return errors.New(err.Error())
	}
	return err
}

func fileSize(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// A decoder returns zeros once the data has run out, and remembers that.
type decoder struct {
	data []byte
	bad  bool
}

func (d *decoder) more() bool { return len(d.data) > 0 }

func (d *decoder) fail() { d.data, d.bad = nil, true }

func (d *decoder) number() uint64 {
	value, n := binary.Uvarint(d.data)
	if n <= 0 {
		d.fail()
		return 0
	}
	d.data = d.data[n:]
	return value
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.data)) {
		d.fail()
		return nil
	}
	taken := d.data[:n]
	d.data = d.data[n:]
	return taken
}

func (d *decoder) text() string { return string(d.bytes(d.number())) }

func (d *decoder) sum() (s sum) {
	copy(s[:], d.bytes(uint64(len(s))))
	return s
}
