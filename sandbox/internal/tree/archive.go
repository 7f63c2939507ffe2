package tree

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/baton/baton/sandbox"
)

// An archive is a tar file. Its first record gives the format, and its last a sum
// over every entry, since tar notices neither damaged content nor a cut between
// entries. Other tools ignore both records.
const (
	archiveVersion = "1"
	versionRecord  = "BATON.version"
	sumRecord      = "BATON.sha256"
)

// ErrBadArchive means that the fault is in the archive, and not where it was going.
var ErrBadArchive = errors.New("the archive is damaged")

var errCutShort = fmt.Errorf("%w: it is cut short", ErrBadArchive)

func writeRecord(archive *tar.Writer, key, value string) error {
	return archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{key: value}})
}

func (e Entry) addTo(sum hash.Hash) {
	fmt.Fprintf(sum, "%q %o %q %x\n", e.Path, e.Mode, e.Target, e.Sum)
}

// Archive streams the tree as an archive. A file that cannot be read whole, as
// listed, is an error: the caller may be about to delete the original.
func (t *Tree) Archive(ctx context.Context, from sandbox.FS, out io.Writer) error {
	for _, skip := range t.Skipped {
		if skip.Reason == Unreadable {
			return fmt.Errorf("%q is unreadable: fix its permissions", skip.Path)
		}
	}
	archive, sum := tar.NewWriter(out), sha256.New()
	if err := writeRecord(archive, versionRecord, archiveVersion); err != nil {
		return err
	}
	for _, entry := range t.Entries {
		if err := archiveEntry(ctx, t.Files(from), archive, &entry); err != nil {
			return fmt.Errorf("archive %q: %w", entry.Path, err)
		}
		entry.addTo(sum)
	}
	return errors.Join(writeRecord(archive, sumRecord, fmt.Sprintf("%x", sum.Sum(nil))), archive.Close())
}

func archiveEntry(ctx context.Context, from sandbox.FS, archive *tar.Writer, entry *Entry) error {
	header := &tar.Header{
		Name: entry.Path, Mode: int64(entry.Mode.Perm()), ModTime: entry.ModTime,
		Size: entry.Size, Linkname: entry.Target, Format: tar.FormatPAX,
	}
	switch {
	case entry.IsDir():
		header.Typeflag = tar.TypeDir
	case entry.IsLink():
		header.Typeflag = tar.TypeSymlink
	}
	if err := archive.WriteHeader(header); err != nil || !entry.IsFile() {
		return err
	}
	file, err := from.Open(ctx, entry.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = entry.read(file, func(content io.Reader) error {
		_, err := io.Copy(archive, content)
		return err
	})
	if errors.Is(err, tar.ErrWriteTooLong) || (err == nil && entry.Size != header.Size) {
		return errors.New("a running process is still changing it")
	}
	return err
}

// Extract unpacks an archive, or a plain tar file. It refuses any entry that
// would land outside the workspace or be written through a link.
func Extract(ctx context.Context, in io.Reader, to sandbox.FS) error {
	return fill(ctx, to, func(to sandbox.FS) error { return extract(ctx, in, to) })
}

func extract(ctx context.Context, in io.Reader, to sandbox.FS) error {
	x := extraction{to: to, sum: sha256.New(), links: PathSet{}}
	for archive := tar.NewReader(in); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && (!x.begun || x.awaitsSum):
			return errCutShort
		case errors.Is(err, io.EOF):
			return Seal(ctx, to, x.folders)
		case err != nil:
			return fmt.Errorf("%w: %w", ErrBadArchive, err)
		case header.Typeflag == tar.TypeXGlobalHeader:
			err = x.record(header.PAXRecords)
		default:
			err = x.entry(ctx, header, archive)
		}
		if err != nil {
			return err
		}
		x.begun = true
	}
}

type extraction struct {
	to               sandbox.FS
	sum              hash.Hash
	begun, awaitsSum bool
	links            PathSet
	folders          []Entry
}

func (x *extraction) record(records map[string]string) error {
	if version, ok := records[versionRecord]; ok {
		x.awaitsSum = true
		if version != archiveVersion {
			return fmt.Errorf("the archive has format %q and this baton reads %s: upgrade baton", version, archiveVersion)
		}
	}
	if sum, ok := records[sumRecord]; ok {
		x.awaitsSum = false
		if sum != fmt.Sprintf("%x", x.sum.Sum(nil)) {
			return fmt.Errorf("%w: its content does not match its checksum", ErrBadArchive)
		}
	}
	return nil
}

func (x *extraction) entry(ctx context.Context, header *tar.Header, content io.Reader) (err error) {
	entry := Entry{Path: path.Clean(header.Name), Mode: fs.FileMode(header.Mode).Perm(), ModTime: header.ModTime}
	switch {
	case !filepath.IsLocal(header.Name) || x.links.Covers(entry.Path):
		return fmt.Errorf("%w: its entry %q: %w", ErrBadArchive, header.Name, sandbox.ErrOutside)
	case entry.Path == ".":
		return nil
	case header.Typeflag == tar.TypeReg:
		err = entry.read(content, func(content io.Reader) error { return Put(ctx, x.to, entry, content, false) })
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errCutShort
		}
	case header.Typeflag == tar.TypeDir:
		entry.Mode |= fs.ModeDir
		x.folders = append(x.folders, entry)
		err = Put(ctx, x.to, entry, nil, false)
	case header.Typeflag == tar.TypeSymlink:
		entry.Mode, entry.Target = entry.Mode|fs.ModeSymlink, header.Linkname
		x.links[entry.Path] = true
		err = Put(ctx, x.to, entry, nil, false)
	default:
		return fmt.Errorf("%w: its entry %q is %s", ErrBadArchive, header.Name, Special)
	}
	entry.addTo(x.sum)
	return err
}
