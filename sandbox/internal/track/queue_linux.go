package track

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	writes       = unix.FAN_MODIFY | unix.FAN_CLOSE_WRITE
	fileEvents   = writes | unix.FAN_ATTRIB | unix.FAN_DELETE_SELF
	folderEvents = unix.FAN_ONDIR | unix.FAN_CREATE | unix.FAN_DELETE | unix.FAN_MOVE | unix.FAN_ATTRIB | unix.FAN_DELETE_SELF
)

var (
	errMounted = errors.New("another file system or subvolume is mounted there")
	errForeign = errors.New("they hold files of another user, who may write to those unseen")
	errClosed  = errors.New("they hold something that you may not read")
)

// mountEscapes writes a path as /proc/self/mountinfo does.
var mountEscapes = strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)

func placeOf(top int) (place, error) {
	var system unix.Statfs_t
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstatfs(top, &system), unix.Fstat(top, &stat)); err != nil {
		return place{}, err
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
		unix.BCACHEFS_SUPER_MAGIC, unix.TMPFS_MAGIC:
	default:
		return place{}, errors.New("their file system may change with no event: ext4, XFS and Btrfs do not")
	}
	path, err := os.Readlink(fmt.Sprint("/proc/self/fd/", top))
	if err != nil {
		return place{}, err
	}
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	found, inside := place{device: stat.Dev, inode: stat.Ino}, " "+mountEscapes.Replace(strings.TrimSuffix(path, "/"))+"/"
	for line := range strings.Lines(string(mounts)) {
		if strings.Contains(line, inside) {
			found.mounts += line
		}
	}
	return found, err
}

// A queue is a fanotify group, whose marks are all on one device.
type queue struct {
	fd     int
	device uint64
	user   uint32
	seed   maphash.Seed
	buffer []byte
}

func newQueue(device uint64) (*queue, error) {
	fd, err := unix.FanotifyInit(unix.FAN_CLASS_NOTIF|unix.FAN_REPORT_FID|unix.FAN_CLOEXEC|unix.FAN_NONBLOCK, unix.O_RDONLY)
	switch {
	case errors.Is(err, unix.EMFILE):
		return nil, errors.New("you have too many queues of file events: raise the sysctl fs.fanotify.max_user_groups")
	case err != nil:
		return nil, fmt.Errorf("fanotify is refused (%w): it needs Linux 5.14, and most containers forbid it", err)
	}
	return &queue{fd: fd, device: device, user: uint32(os.Geteuid()), seed: maphash.MakeSeed(), buffer: make([]byte, 16<<10)}, nil
}

func (q *queue) close() { unix.Close(q.fd) }

func (q *queue) markFolder(dir int) (identity, error) {
	found, err := q.mark(dir, ".", true)
	return found, explainMarkFailure(err)
}

// marks reports whether a folder has a mark. It removes an event that no mark asks for, which fails only if there is no mark.
func (q *queue) marks(dir int) bool {
	return unix.FanotifyMark(q.fd, unix.FAN_MARK_REMOVE, unix.FAN_ACCESS, dir, ".") == nil
}

// markInside marks a folder's files and subfolders. With an error it returns those that it has marked.
func (q *queue) markInside(dir int) (marked []identity, _ error) {
	fd, err := unix.Openat(dir, ".", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, explainMarkFailure(err)
	}
	folder := os.NewFile(uintptr(fd), fmt.Sprint("/proc/self/fd/", fd)) // ReadDir needs the path where a listing has no types.
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	if err != nil {
		return nil, explainMarkFailure(err)
	}
	for _, entry := range entries {
		if !entry.IsDir() && !entry.Type().IsRegular() {
			continue // A link can only be replaced, and no special file has content.
		}
		found, err := q.mark(dir, entry.Name(), entry.IsDir())
		if found != (identity{}) {
			marked = append(marked, found)
		}
		// The folder has an event for a name that has gone or been replaced.
		if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
			return marked, explainMarkFailure(err)
		}
	}
	return marked, nil
}

// mark returns an identity if there is a mark, even with an error.
func (q *queue) mark(dir int, name string, isFolder bool) (identity, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return identity{}, err
	} else if stat.Dev != q.device {
		return identity{}, errMounted
	}
	flags, mask := uint(unix.FAN_MARK_ADD|unix.FAN_MARK_DONT_FOLLOW), uint64(fileEvents)
	if isFolder {
		flags, mask = flags|unix.FAN_MARK_ONLYDIR, folderEvents
	}
	named, _, err := unix.NameToHandleAt(dir, name, 0)
	if err == nil {
		err = unix.FanotifyMark(q.fd, flags, mask, dir, name)
	}
	if err != nil {
		return identity{}, err
	}
	if !isFolder && q.user != 0 && stat.Uid != q.user { // Only root can see what another user has open.
		err = errForeign
	}
	return identity{handle(maphash.Bytes(q.seed, named.Bytes())), stat.Ino, isFolder}, err
}

func explainMarkFailure(err error) error {
	switch {
	case errors.Is(err, unix.ENOSPC):
		return errNoMarks
	case errors.Is(err, os.ErrPermission):
		return errClosed
	case err == nil, errors.Is(err, errMounted), errors.Is(err, errForeign):
		return err
	}
	return fmt.Errorf("the kernel gives no events for them: %w", err)
}

// read empties the queue. whole is false if that has overflowed.
func (q *queue) read() (events []event, whole bool) {
	// An event is a fanotify_event_metadata and a fanotify_event_info_fid, which ends in a file_handle.
	const (
		maskAt, handleSizeAt, handleAt = 8, 36, 44
		longest                        = handleAt + 128
	)
	for {
		n, err := unix.Read(q.fd, q.buffer)
		if err != nil {
			return events, errors.Is(err, unix.EAGAIN)
		}
		for data := q.buffer[:n]; len(data) > 0; data = data[binary.NativeEndian.Uint32(data):] {
			mask := binary.NativeEndian.Uint64(data[maskAt:])
			if mask&unix.FAN_Q_OVERFLOW != 0 || binary.NativeEndian.Uint32(data) < handleAt {
				return events, false
			}
			named := data[handleAt:][:binary.NativeEndian.Uint32(data[handleSizeAt:])]
			events = append(events, event{handle(maphash.Bytes(q.seed, named)), mask&^writes == 0, mask&unix.FAN_DELETE_SELF != 0})
		}
		if n+longest <= len(q.buffer) { // What has come since is for the next scan, or a busy writer could hold this one up.
			return events, true
		}
	}
}
