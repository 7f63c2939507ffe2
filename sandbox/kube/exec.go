package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	upgrade "k8s.io/client-go/transport/websocket"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
)

// In this protocol each message begins with its channel. client-go's remotecommand speaks
// it too, but brings all the core API's types, and 4.6 MB with them.
const (
	protocol = "v5.channel.k8s.io"

	stdinChannel  = 0
	stdoutChannel = 1
	stderrChannel = 2
	statusChannel = 3
	resizeChannel = 4
	closeChannel  = 255

	maxMessage = 32 << 10
	// pingEvery keeps proxies from dropping a quiet stream.
	pingEvery = 20 * time.Second
)

func (e *engine) Exec(ctx context.Context, ref container.Ref, exec container.Exec) (container.Stream, error) {
	if name, known := e.names.Load(ref); known {
		if s, err := e.exec(ctx, fmt.Sprint(name), exec); err == nil || ctx.Err() != nil {
			return s, err
		}
	}
	// Another process may have replaced the pod.
	found, err := e.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, errors.New("there is no such pod")
	}
	return e.exec(ctx, found.Metadata.Name, exec)
}

func (e *engine) exec(ctx context.Context, name string, exec container.Exec) (container.Stream, error) {
	c, err := e.api.connect(ctx)
	if err != nil {
		return nil, err
	}
	query := url.Values{
		"container": {writer}, "command": exec.Args, "stdin": {"true"}, "stdout": {"true"},
		"stderr": {strconv.FormatBool(!exec.TTY)}, "tty": {strconv.FormatBool(exec.TTY)},
	}
	if exec.ReadOnly {
		query.Set("container", reader)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.api.url(c, pods(query, name, "exec")), nil)
	if err != nil {
		return nil, err
	}
	transport, holder, err := upgrade.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	conn, err := upgrade.Negotiate(transport, holder, request, protocol)
	if err != nil {
		return nil, err
	}
	return &stream{conn: conn}, nil
}

type stream struct {
	conn    *websocket.Conn
	writing sync.Mutex
}

func (s *stream) send(channel byte, data []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.conn.WriteMessage(websocket.BinaryMessage, append([]byte{channel}, data...))
}

func (s *stream) Write(p []byte) (n int, err error) {
	for part := range slices.Chunk(p, maxMessage) {
		if err := s.send(stdinChannel, part); err != nil {
			return n, err
		}
		n += len(part)
	}
	return n, nil
}

func (s *stream) CloseWrite() error { return s.send(closeChannel, []byte{stdinChannel}) }

func (s *stream) Resize(_ context.Context, size sandbox.Size) error {
	return s.send(resizeChannel, fmt.Appendf(nil, `{"Width":%d,"Height":%d}`, size.Cols, size.Rows))
}

func (s *stream) Close() { s.conn.Close() }

func (s *stream) Copy(stdout, stderr io.Writer) error {
	ended := make(chan struct{})
	defer close(ended)
	go s.ping(ended)
	for {
		_, message, err := s.conn.ReadMessage()
		switch {
		case err != nil:
			return err
		case len(message) < 2:
		case message[0] == stdoutChannel:
			_, err = stdout.Write(message[1:])
		case message[0] == stderrChannel:
			_, err = stderr.Write(message[1:])
		case message[0] == statusChannel:
			var outcome status
			if json.Unmarshal(message[1:], &outcome) == nil && outcome.Message != "" {
				return &outcome
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *stream) ping(ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-time.After(pingEvery):
			_ = s.conn.WriteControl(websocket.PingMessage, nil, time.Time{}) // The reader learns of a failure.
		}
	}
}
