package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// viewPane upgrades the connection to frames one way and input the other.
func (s *server) viewPane(c call, w http.ResponseWriter, r *http.Request) error {
	viewer, err := s.Engine.ViewPane(c, c.sandbox, c.name, wire.Op(r.URL.Path) == wire.OpPaneWatch)
	if err != nil {
		return err
	}
	defer viewer.Close()
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(c)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })

	go func() {
		defer cancel()
		_, err := fmt.Fprintf(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", wire.PaneProtocol)
		for frames := json.NewEncoder(conn); err == nil; {
			var frame control.Frame
			if frame, err = viewer.Next(ctx); err == nil {
				err = frames.Encode(frame)
			}
		}
	}()
	for inputs := json.NewDecoder(buffered); ; {
		var input control.Input
		if inputs.Decode(&input) != nil {
			return nil // The viewer has left, and the connection is no longer HTTP.
		}
		viewer.Handle(input)
	}
}
