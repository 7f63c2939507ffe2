package api

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/agents/internal/wire/nowait"
	"github.com/baton/baton/agents/internal/wire/packed"
)

// These answers are not JSON values.

// viewPane upgrades the connection to frames one way and input the other.
func viewPane(c call, w http.ResponseWriter, r *http.Request) error {
	viewer := c.pane.View(c, wire.Op(r.URL.Path) == wire.OpPaneWatch)
	defer viewer.Close()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	socket := nowait.Socket(conn) // A viewer waits for the answer before it sends, so nothing of its has been buffered.
	layout := packed.Protocol(control.Input{}, control.Frame{})
	stream := packed.NewStream(socket, socket, r.Header.Get(packed.Header) == layout)

	go func() {
		defer cancel()
		_, err := fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n%s: %s\r\n\r\n",
			wire.PaneProtocol, packed.Header, layout)
		for err == nil {
			var frame control.Frame
			if frame, err = viewer.Next(ctx); err == nil {
				err = stream.Encode(&frame)
			}
		}
	}()
	for {
		var input control.Input
		if stream.Decode(&input) != nil {
			return nil // The viewer has left, and the connection is no longer HTTP.
		}
		viewer.Handle(input)
	}
}

// diff writes a patch: of the draft that the request names, or else of the history.
func diff(c call, w http.ResponseWriter, r *http.Request) error {
	asked, err := decode[wire.Diff](w, r)
	if err != nil {
		return err
	}
	out := &begunWriter{Writer: w}
	err = c.History.Diff(c, c.name, asked, out)
	if err != nil && out.begun {
		panic(http.ErrAbortHandler) // Half a patch must not look like a whole one.
	}
	return err
}

type begunWriter struct {
	io.Writer
	begun bool
}

func (w *begunWriter) Write(p []byte) (int, error) {
	w.begun = true
	return w.Writer.Write(p)
}

// getFile writes a file's contents.
func (s *server) getFile(c call, w http.ResponseWriter, _ *http.Request) error {
	file, err := s.Engine.GetFile(c, c.sandbox, c.name)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.Copy(w, file); err != nil {
		panic(http.ErrAbortHandler) // Half a file must not look like a whole one.
	}
	return nil
}

// leave freezes the supervisor and exits, for a restart. It never ends its answer, so the client sees that end once the process has gone.
func (s *server) leave(c call, w http.ResponseWriter, _ *http.Request) error {
	if s.Exit == nil {
		return wire.Refused.With("this supervisor is part of another program, and cannot be restarted")
	}
	if err := s.Engine.Freeze(c); err != nil {
		return err
	}
	_ = http.NewResponseController(w).Flush() // Frozen, it has to exit even if nobody listens.
	s.Exit()
	return nil
}
