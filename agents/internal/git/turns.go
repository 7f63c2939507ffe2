package git

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"strconv"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A Turn is an ended turn that changed something, as the supervisor describes it.
type Turn struct {
	Number int
	// Prompt is the start of the turn's prompt.
	Prompt string
	// ByUser means that no agent made the changes. Outside means that they were made in no turn, and implies ByUser.
	ByUser, Outside bool
	// Undoes is the number of the turn that it took back, in whole or in part. Restores is that of the turn that it went back to.
	Undoes        int
	Restores      *int
	Before, After checkpoint.ID
	// HeadBefore and HeadAfter are the commits that HEAD was at then, if that is known.
	HeadBefore, HeadAfter string
	Edits                 []Edit
}

// takesBack reports whether t is an undo of a turn, or a restore to before it.
func (t *Turn) takesBack(number int) bool {
	return t.Undoes == number || (t.Restores != nil && *t.Restores < number && number < t.Number)
}

// An Edit is a turn's change of one file.
type Edit struct {
	Path          Path
	Before, After checkpoint.Version
	Withheld      checkpoint.Content
	// Commit is the last commit that baton made with this edit in it.
	Commit string
}

// A Path is from the top of the sandbox's folder. Its JSON keeps bytes that are not UTF-8.
type Path string

// MarshalText writes a Go string literal.
func (p Path) MarshalText() ([]byte, error) { return []byte(strconv.Quote(string(p))), nil }

// UnmarshalText reverses MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	unquoted, err := strconv.Unquote(string(text))
	*p = Path(unquoted)
	return err
}

// A Choice is the supervisor's answer to a [wire.CommitChoice]: the turns that bear on it, and its paths from the top of the folder.
type Choice struct {
	Turns []Turn
	Paths wire.Words
}

// A Stored is a file or link in a checkpoint.
type Stored struct {
	In   checkpoint.ID
	Path Path
}

// Read returns the file's content or the link's target. files are those of its checkpoint. The result is never nil, which JSON would drop.
func (at Stored) Read(ctx context.Context, files sandbox.FS) ([]byte, error) {
	if info, err := files.Lstat(ctx, string(at.Path)); err != nil || info.Mode&fs.ModeSymlink != 0 {
		return []byte(info.LinkTarget), err
	}
	file, err := files.Open(ctx, string(at.Path))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// A History is a sandbox's turns, oldest first, and the way to their files' contents.
type History struct {
	Turns []Turn
	Read  func(context.Context, []Stored) iter.Seq2[[]byte, error]
}

// A Made is a commit, and the turns that it was made of, each with only the edits that are in it.
type Made struct {
	Commit, Subject string
	Turns           []Turn
}
