package control

import (
	"context"
	"io"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// File is one entry of a folder.
type File struct {
	Name string   `json:"name"`
	Kind FileKind `json:"kind"`
	// Mode is the permissions in octal, such as "0644".
	Mode       string    `json:"mode"`
	Size       int64     `json:"size"`
	ModifiedAt time.Time `json:"modified_at"`
	// Target is set for a link.
	Target string `json:"target,omitempty"`
}

// FileKind is what sort of thing a path names.
type FileKind string

// The kinds of file.
const (
	KindFile   FileKind = "file"
	KindFolder FileKind = "folder"
	KindLink   FileKind = "link"
	KindOther  FileKind = "other"
)

// PutFile replaces a file with content, atomically. Like the other file calls, it acts as the
// operator, whom no mode or lock binds. If it is refused, nothing has been read from content.
func (c *Client) PutFile(ctx context.Context, sandbox, path string, content io.Reader) error {
	response, err := c.rpc.send(ctx, request{op: wire.OpFilePut, sandbox: sandbox, name: path}, ownErrors{content})
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// ownErrors keeps a failure to read the content from passing for a dead supervisor.
type ownErrors struct{ content io.Reader }

func (o ownErrors) Read(p []byte) (int, error) {
	n, err := o.content.Read(p)
	if err != nil && err != io.EOF {
		return n, wire.FailureOf(err)
	}
	return n, err
}

// GetFile streams a file. If the transfer is cut short, reading fails.
func (c *Client) GetFile(ctx context.Context, sandbox, path string) (io.ReadCloser, error) {
	response, err := c.rpc.send(ctx, request{op: wire.OpFileGet, sandbox: sandbox, name: path}, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// ListFiles lists a folder, or describes a single file.
func (c *Client) ListFiles(ctx context.Context, sandbox, path string) ([]File, error) {
	return ask[[]File](ctx, c.rpc, request{op: wire.OpFileList, sandbox: sandbox, name: path}, wire.None{})
}

// RemoveFileOptions adjusts [Client.RemoveFile].
type RemoveFileOptions struct {
	// Recursive removes a folder with all that is in it.
	Recursive bool
}

// RemoveFile deletes a file, a link or a folder.
func (c *Client) RemoveFile(ctx context.Context, sandbox, path string, opts RemoveFileOptions) error {
	return tell(ctx, c.rpc, request{op: wire.OpFileRemove, sandbox: sandbox, name: path}, opts)
}

// MoveFile renames a file or folder, replacing a file at to.
func (c *Client) MoveFile(ctx context.Context, sandbox, from, to string) error {
	return tell(ctx, c.rpc, request{op: wire.OpFileMove, sandbox: sandbox, name: from}, []byte(to))
}
