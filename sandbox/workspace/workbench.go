package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/beacon"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A presence makes a running workspace visible to the supervisor, through the card and the socket that package beacon describes.
type presence struct {
	workspace *Workspace
	sandbox   sandbox.Sandbox
	// end takes the workspace out of sight at once. Ending again does nothing.
	end func()
}

// showInWorkbench is for a sandbox that is ready. The caller holds w.transition.
// A failure is only logged, since the program can do its work without being seen.
func (w *Workspace) showInWorkbench(ctx context.Context, sb sandbox.Sandbox) {
	w.hideFromWorkbench()
	if w.board == nil {
		return
	}
	s := &presence{workspace: w, sandbox: sb}
	if err := s.begin(context.WithoutCancel(ctx)); err != nil {
		slog.WarnContext(ctx, "the workspace cannot be shown in the workbench", "workspace", w.ID(), "error", err)
		return
	}
	w.presence = s
}

func (w *Workspace) hideFromWorkbench() {
	if w.presence != nil {
		w.presence.end()
		w.presence = nil
	}
}

func (s *presence) begin(ctx context.Context) error {
	paths, err := config.FindPaths()
	if err == nil {
		err = cmp.Or(paths.MakeDirs(), os.MkdirAll(beacon.Dir(paths), 0o700))
	}
	if err != nil {
		return err
	}
	name := filepath.Join(beacon.Dir(paths), strings.ToLower(rand.Text()[:8]))
	listener, err := net.Listen("unix", name+beacon.SocketSuffix)
	if err != nil {
		return err
	}
	content, _ := json.Marshal(s.card()) // It has nothing that JSON refuses.
	card, err := hostfs.CreateLocked(name+beacon.CardSuffix, content)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	ctx, cancel := context.WithCancel(ctx)
	s.end = sync.OnceFunc(func() {
		_ = os.Remove(name + beacon.CardSuffix) // If it stays, the supervisor finds it unlocked.
		card.Close()
		listener.Close()
		cancel()
	})
	go s.accept(ctx, listener)
	return nil
}

func (s *presence) card() beacon.Card {
	w := s.workspace
	provider := reflect.TypeOf(w.opts.Provider)
	if provider.Kind() == reflect.Pointer {
		provider = provider.Elem()
	}
	_, keepsRoots := w.opts.Provider.(sandbox.RootKeeper)
	return beacon.Card{
		Workspace: w.ID(), Program: filepath.Base(os.Args[0]), PID: os.Getpid(),
		Provider: path.Base(provider.PkgPath()), SandboxID: s.sandbox.ID(), Isolated: w.opts.Provider.Capabilities().Isolated,
		Root: w.root.path, Seed: w.opts.Seed, KeepsFiles: keepsRoots || w.root.path != "", StartedAt: time.Now(),
	}
}

func (s *presence) accept(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		if conn, err := listener.Accept(); err == nil {
			go s.serve(ctx, conn)
		} else if !errors.Is(err, net.ErrClosed) { // The program may have run out of descriptors for now.
			time.Sleep(time.Second)
		}
	}
}

// serve answers one request. Only the program's own user can reach the socket, whose folder is private.
func (s *presence) serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	keepOpen := context.AfterFunc(ctx, func() { conn.Close() })
	requests, replies := json.NewDecoder(conn), json.NewEncoder(conn)
	send := func(reply beacon.Reply) error { return replies.Encode(reply) }
	var asked beacon.Request
	if requests.Decode(&asked) != nil {
		return
	}
	switch asked.Verb {
	case beacon.Watch:
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			cancel()
		}()
		s.workspace.watch(ctx, s.sandbox, send)
	case beacon.Run:
		code, err := s.run(ctx, asked, requests, send)
		_ = send(replyTo(err, beacon.Reply{ExitCode: &code}))
	default:
		// A program that was stopped may read a request long after the operator has given up on it.
		// This first reply then fails, and the request is dropped.
		if send(beacon.Reply{}) != nil {
			return
		}
		keepOpen() // The last reply must go out even if the program stops the workspace as soon as it has the operator's error.
		ended, err := s.workspace.intervene(context.WithoutCancel(ctx), asked)
		if err == nil && asked.Verb == beacon.Kill {
			s.end()
		}
		_ = send(replyTo(err, beacon.Reply{Ended: ended}))
	}
}

func replyTo(err error, success beacon.Reply) beacon.Reply {
	if err != nil {
		return beacon.Reply{Refusal: err.Error()}
	}
	return success
}

// run runs the operator's command on a terminal in the sandbox, outside the lock, until it exits or the operator leaves.
func (s *presence) run(ctx context.Context, asked beacon.Request, requests *json.Decoder, send func(beacon.Reply) error) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	input, typed := io.Pipe()
	defer input.Close()
	process, err := s.sandbox.Start(ctx, sandbox.Command{
		Args: asked.Args, Env: asked.Env, PTY: asked.Size, Stdin: input, Stdout: replyWriter(send), EndSurvivors: true,
	})
	if err != nil {
		return 0, err
	}
	s.workspace.board.log(beacon.Event{Kind: beacon.Intervention, Message: "ran outside the lock: " + shorten(strings.Join(asked.Args, " "))})
	go func() {
		defer cancel()
		for next := (beacon.Request{}); requests.Decode(&next) == nil; next = (beacon.Request{}) {
			if next.Size != nil {
				_ = process.Resize(*next.Size) // It fails only once the command is over.
			}
			_, _ = typed.Write(next.Input)
		}
	}()
	return process.Wait()
}

// A replyWriter sends what is written to it as a command's output.
type replyWriter func(beacon.Reply) error

func (send replyWriter) Write(output []byte) (int, error) {
	return len(output), send(beacon.Reply{Output: output})
}
