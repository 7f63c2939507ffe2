package docker

import (
	"context"
	"io"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

// detachKeys cannot be switched off, and the engine holds their first back until the next
// key. The default would do that to Ctrl-P.
const detachKeys = `ctrl-],ctrl-_,ctrl-^,ctrl-_,ctrl-],ctrl-^`

func (e *engine) Exec(ctx context.Context, ref container.Ref, exec container.Exec) (container.Stream, error) {
	name, options := ref.Name(), client.ExecCreateOptions{
		Cmd: exec.Args, TTY: exec.TTY, AttachStdin: true, AttachStdout: true, AttachStderr: true, DetachKeys: detachKeys,
	}
	if exec.ReadOnly {
		name = readerName(ref)
	}
	made, err := e.api.ExecCreate(ctx, name, options)
	if err != nil && exec.ReadOnly && ctx.Err() == nil {
		if err := e.startReader(ctx, ref); err != nil {
			return nil, err
		}
		made, err = e.api.ExecCreate(ctx, name, options)
	}
	if err != nil {
		return nil, e.failure(ctx, "run a command", err)
	}
	attached, err := e.api.ExecAttach(ctx, made.ID, client.ExecAttachOptions{TTY: exec.TTY})
	if err != nil {
		return nil, e.failure(ctx, "run a command", err)
	}
	return &stream{HijackedResponse: attached.HijackedResponse, engine: e, id: made.ID, tty: exec.TTY}, nil
}

type stream struct {
	client.HijackedResponse
	engine *engine
	id     string
	tty    bool
}

func (s *stream) Write(p []byte) (int, error) { return s.Conn.Write(p) }

func (s *stream) Copy(stdout, stderr io.Writer) (err error) {
	if s.tty {
		_, err = io.Copy(stdout, s.Reader)
	} else {
		_, err = stdcopy.StdCopy(stdout, stderr, s.Reader)
	}
	return err
}

func (s *stream) Resize(ctx context.Context, size sandbox.Size) error {
	_, err := s.engine.api.ExecResize(ctx, s.id, client.ExecResizeOptions{Width: uint(size.Cols), Height: uint(size.Rows)})
	return s.engine.failure(ctx, "resize the terminal", err)
}
