package docker

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

type engine struct {
	api    *client.Client
	at     Endpoint
	env    func() hostenv.Env
	image  string
	report func(context.Context, string)
}

func readerName(ref container.Ref) string { return ref.Name() + "-read" }

// volumes returns the names of a sandbox's volumes, by the folder that each is mounted on.
func volumes(ref container.Ref) map[string]string {
	return map[string]string{
		container.ControlDir: ref.Name() + "-control", sandbox.WorkspaceDir: ref.Name() + "-workspace", sandbox.TempDir: ref.Name() + "-tmp",
	}
}

func (e *engine) Probe(ctx context.Context) error {
	// Negotiating would wait, whatever ctx says, for another call that is doing so.
	_, err := e.api.Ping(ctx, client.PingOptions{})
	return e.failure(ctx, "be reached at "+e.at.name(), err)
}

// inspect asks again after a failure inside the engine. That is how Podman answers for a container
// that is being deleted just then, and the next answer says that it has gone.
func (e *engine) inspect(ctx context.Context, name string) (client.ContainerInspectResult, error) {
	found, err := e.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	if errdefs.IsInternal(err) {
		return e.api.ContainerInspect(ctx, name, client.ContainerInspectOptions{})
	}
	return found, err
}

func (e *engine) State(ctx context.Context, ref container.Ref) (container.State, error) {
	found, err := e.inspect(ctx, ref.Name())
	if errdefs.IsNotFound(err) {
		_, err = e.api.VolumeInspect(ctx, volumes(ref)[sandbox.WorkspaceDir], client.VolumeInspectOptions{})
		if err == nil || errdefs.IsNotFound(err) {
			return container.State{HasFiles: err == nil, Cause: "the container " + ref.Name() + " was deleted"}, nil
		}
	}
	if err != nil {
		return container.State{}, e.failure(ctx, "inspect "+ref.Name(), err)
	}
	state := found.Container.State
	if state.Paused {
		cause := fmt.Sprintf("its container is paused, and `docker unpause %s` resumes it", ref.Name())
		return container.State{Running: true, Paused: true, HasFiles: true, Cause: cause}, nil
	}
	return container.State{
		Running: state.Running, HasFiles: true, OutOfMemory: state.OOMKilled && !state.Running,
		Cause: fmt.Sprintf("the container %s was stopped or deleted (exit %d)", ref.Name(), state.ExitCode),
	}, nil
}

func (e *engine) Remove(ctx context.Context, ref container.Ref) error {
	for _, name := range []string{readerName(ref), ref.Name()} {
		if err := e.removeContainer(ctx, name); err != nil {
			return e.failure(ctx, "remove "+name, err)
		}
	}
	// The control volume goes first, since it vouches for the others.
	for _, dir := range []string{container.ControlDir, sandbox.TempDir, sandbox.WorkspaceDir} {
		if _, err := e.api.VolumeRemove(ctx, volumes(ref)[dir], client.VolumeRemoveOptions{}); err != nil && !errdefs.IsNotFound(err) {
			return e.failure(ctx, "remove "+volumes(ref)[dir], err)
		}
	}
	return nil
}

func (e *engine) removeContainer(ctx context.Context, name string) error {
	// Podman would first ask it to stop, and wait ten seconds.
	if _, err := e.api.ContainerKill(ctx, name, client.ContainerKillOptions{Signal: "KILL"}); errdefs.IsNotFound(err) {
		return nil
	}
	_, err := e.api.ContainerRemove(ctx, name, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsConflict(err) { // Somebody else is removing it.
		waiting := e.api.ContainerWait(ctx, name, client.ContainerWaitOptions{Condition: "removed"})
		select {
		case err = <-waiting.Error:
		case <-waiting.Result:
			err = nil
		}
	}
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// List finds sandboxes by their volumes, which come before a container and go after it.
func (e *engine) List(ctx context.Context, owner string) (ids []string, err error) {
	found, err := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("label", container.OwnerLabel+"="+owner)})
	for _, volume := range found.Items {
		ids = append(ids, volume.Labels[container.SandboxLabel])
	}
	slices.Sort(ids)
	return slices.Compact(ids), e.failure(ctx, "list its volumes", err)
}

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
