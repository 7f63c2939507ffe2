// Package acp is a client's end of the Agent Client Protocol, version 1: JSON-RPC on an agent's stdin and stdout.
//
// All that the agent sends comes in order through one channel, and a slow reader holds the agent back. The protocol's
// Go SDK hangs up instead once 1,024 updates wait, as they do when a long conversation is loaded.
package acp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const (
	// maxMessage leaves room for a diff that holds a large file twice.
	maxMessage = 64 << 20
	// exitPatience is how long an agent gets to exit by itself, and its children to let go of its output.
	exitPatience = 2 * time.Second
)

// An Event is an [Update], a [Question], a [Reply], a [Stray], a [Log] or a [Gone].
type Event interface{ isEvent() }

type (
	// A Reply answers a [Conn.Call]. [Conn.Awaited] tells whether that is still the latest.
	Reply struct {
		Result json.RawMessage
		// Err is nil or an [*Error].
		Err error
		id  jsonrpc.ID
	}
	// A Stray is a line on stdout that is no part of the protocol.
	Stray string
	// A Log is a line on the agent's stderr.
	Log string
	// Gone is the last event. Err says what became of the agent.
	Gone struct{ Err error }
)

func (Update) isEvent()   {}
func (Question) isEvent() {}
func (Reply) isEvent()    {}
func (Stray) isEvent()    {}
func (Log) isEvent()      {}
func (Gone) isEvent()     {}

// A Conn is the link to one agent. It has one call open at a time.
type Conn struct {
	events chan Event
	closed chan struct{}
	stdin  io.WriteCloser
	// end makes sure that the agent's process is over.
	end     func()
	closing sync.Once

	mu     sync.Mutex
	latest int64
	// written is closed once all that was sent so far has been written.
	written chan struct{}
}

// Connect speaks to an agent that is running already.
func Connect(stdin io.WriteCloser, stdout, stderr io.Reader) *Conn {
	c := &Conn{events: make(chan Event), closed: make(chan struct{}), stdin: stdin, end: func() {}, written: make(chan struct{})}
	close(c.written)
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		for lines := bufio.NewReader(stderr); ; {
			line, _, err := lines.ReadLine()
			if err != nil {
				return
			}
			c.emit(Log(line))
		}
	}()
	go func() {
		lines := bufio.NewScanner(stdout)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() {
			c.receive(bytes.TrimSpace(lines.Bytes()))
		}
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			c.emit(Gone{fmt.Errorf("sent a message of over %d MiB", maxMessage>>20)})
			_, _ = io.Copy(io.Discard, stdout)
			return
		}
		<-logged // Its last words say why it has gone.
		c.emit(Gone{cmp.Or(lines.Err(), errors.New("has exited"))})
	}()
	return c
}

// Start runs an agent with no terminal, so that it can neither write on the pane's nor get its Ctrl-C.
func Start(command []string) (*Conn, error) {
	cmd := exec.Command(command[0], command[1:]...)
	stdout, toStdout := io.Pipe()
	stderr, toStderr := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay, cmd.SysProcAttr = toStdout, toStderr, exitPatience, &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	c, exited := Connect(stdin, stdout, stderr), make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // The state says it all.
		toStderr.Close()
		toStdout.CloseWithError(fmt.Errorf("has ended (%v)", cmd.ProcessState))
	}()
	c.end = func() {
		select {
		case <-exited:
		case <-time.After(exitPatience):
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			<-exited
		}
	}
	return c, nil
}

// Events delivers what the agent sends.
func (c *Conn) Events() <-chan Event { return c.events }

// Close hangs up, and kills an agent that does not exit at that.
func (c *Conn) Close() {
	c.closing.Do(func() {
		close(c.closed)
		c.stdin.Close()
		c.end()
	})
}

func (c *Conn) emit(event Event) {
	select {
	case c.events <- event:
	case <-c.closed:
	}
}

func (c *Conn) receive(line []byte) {
	if len(line) == 0 {
		return
	}
	message, _ := jsonrpc.DecodeMessage(bytes.Clone(line))
	switch message := message.(type) {
	case *jsonrpc.Request:
		c.serve(message)
	case *jsonrpc.Response:
		reply := Reply{message.Result, asError(message.Error), message.ID}
		if _, awaited := c.Awaited(reply); awaited {
			c.emit(reply)
		} else {
			c.emit(Stray(line))
		}
	default:
		c.emit(Stray(line))
	}
}

// Awaited reports whether event is the reply to the latest call. A reply to a call that was given up
// can still be on its way through Events when the next call is made.
func (c *Conn) Awaited(event Event) (_ Reply, awaited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply, ok := event.(Reply)
	return reply, ok && reply.id.Raw() == c.latest
}

// serve takes a request or a notification of the agent's. It refuses those for files and terminals, which
// this client does not offer: the agent uses its own, behind the same gate.
func (c *Conn) serve(request *jsonrpc.Request) {
	refuse := func(code int64, why string) {
		c.send(&jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: code, Message: why}})
	}
	switch {
	case request.Method == "session/update" && !request.IsCall():
		if update, known := readUpdate(request.Params); known {
			c.emit(update)
		}
	case !request.IsCall():
	case request.Method == "session/request_permission":
		question := Question{id: request.ID}
		if err := json.Unmarshal(request.Params, &question); err != nil {
			refuse(jsonrpc.CodeInvalidParams, err.Error())
			c.emit(Stray(request.Params))
		} else {
			c.emit(question)
		}
	default:
		refuse(jsonrpc.CodeMethodNotFound, "this client has no "+request.Method)
	}
}

// send never waits, since an agent that has stopped reading must still be heard, and given up on.
func (c *Conn) send(message jsonrpc.Message) {
	line, _ := jsonrpc.EncodeMessage(message)
	c.mu.Lock()
	defer c.mu.Unlock()
	earlier, written := c.written, make(chan struct{})
	c.written = written
	go func() {
		defer close(written)
		<-earlier
		_, _ = c.stdin.Write(append(line, '\n')) // Gone will tell.
	}()
}

// Call sends a request. A [Reply] follows, unless the agent goes first.
func (c *Conn) Call(request Request) {
	c.mu.Lock()
	c.latest++
	id, _ := jsonrpc.MakeID(float64(c.latest))
	c.mu.Unlock()
	c.send(&jsonrpc.Request{ID: id, Method: request.method, Params: request.params})
}

// Cancel asks the agent to stop its prompt. That is over only with its [Reply].
func (c *Conn) Cancel(session string) {
	c.send(&jsonrpc.Request{Method: "session/cancel", Params: object{"sessionId": session}.encode()})
}

// Answer answers a question with one of its options, or with nil cancels it.
func (c *Conn) Answer(question Question, chosen *Option) {
	outcome := object{"outcome": "cancelled"}
	if chosen != nil {
		outcome = object{"outcome": "selected", "optionId": chosen.ID}
	}
	c.send(&jsonrpc.Response{ID: question.id, Result: object{"outcome": outcome}.encode()})
}
