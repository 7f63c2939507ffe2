package checkpoint

import (
	"context"
	"encoding/binary"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/tree"
)

// editorFiles are the swap and lock files of Vim, nano, Emacs, Kate, LibreOffice, Microsoft Office,
// JetBrains' editors and GNOME's. Backups such as notes~ are not, since they may hold work.
var editorFiles = sync.OnceValue(func() *gitrepo.Patterns {
	return new(gitrepo.Patterns).With("", `
.*.sw[a-px]
.sw[m-p]
.#*
\#*#
.*.kate-swp
.~lock.*#
~$*
*___jb_???___
.goutputstream-*
`)
})

// isEditorFile is called for every file, so it rules out most names before it tries the patterns.
func isEditorFile(name string) bool {
	return (strings.ContainsAny(name[:1], ".#~") || strings.HasSuffix(name, "___")) && editorFiles().Match(name, false, false)
}

// swappedNames returns the names that a swap file of Vim's may stand for: .env.swp is that of env or of .env.
func swappedNames(swap string) []string {
	end := len(swap) - len(".swp")
	if end < 2 || swap[0] != '.' || !strings.HasPrefix(swap[end:], ".sw") {
		return nil
	}
	return []string{swap[1:end], swap[:end]}
}

// savedFrom returns the file beside a swap file, if Vim wrote the version of it that is there. A checkpoint cannot
// tell who changed a file, but Vim leaves two signs: it touches the swap file as it saves, and within seconds it puts
// the saved file's time in that file's header. Loading a file leaves both signs too, but makes the swap file anew,
// so one that was made after the file's last write does not count. made is zero if it is unknown.
func savedFrom(ctx context.Context, dir tree.Folder, listing []tree.Listed, swap *tree.Listed, made time.Time) (string, error) {
	const timeAt, headerSize, atOnce = 16, 20, 250 * time.Millisecond
	for _, name := range swappedNames(swap.Name) {
		file := lookUp(listing, name)
		if file == nil || !swap.Mode.IsRegular() || swap.ModTime.Before(file.ModTime) || made.After(file.ModTime) {
			continue
		}
		header, err := readStart(ctx, dir, swap.Name, headerSize)
		if err != nil || len(header) < headerSize || !strings.HasPrefix(string(header), "b0VIM") {
			return "", err
		}
		if swap.ModTime.Sub(file.ModTime) < atOnce || binary.LittleEndian.Uint32(header[timeAt:]) == uint32(file.ModTime.Unix()) {
			return name, nil
		}
	}
	return "", nil
}

// savedInEditor reports whether Vim may have written a file's version after the changes. If Vim was closed
// meanwhile, as by :wq, it may have. But removing the swap file stamped the folder, so a file that is newer
// than its folder was written after that.
func (u *undo) savedInEditor(ctx context.Context, at string, unchangedSince bool) bool {
	switch {
	case u.found.editorSaves[at]:
		return true
	case !u.found.editorClosed[at]:
		return false
	case !unchangedSince || u.files == nil:
		return true
	}
	file, fileErr := u.files.Lstat(ctx, at)
	dir, dirErr := u.files.Lstat(ctx, path.Dir(at))
	return fileErr != nil || dirErr != nil || !file.ModTime.After(dir.ModTime)
}
