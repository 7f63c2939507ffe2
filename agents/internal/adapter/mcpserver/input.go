package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/baton/baton/agents/control"
)

// maxMessage is the longest line that is taken from a client.
const maxMessage = 16 << 20

var errNoClient = errors.New("no line was a JSON-RPC message")

// An inputFilter answers the lines on which the SDK would end the session, and passes on the rest.
type inputFilter struct {
	// replies is shared with the SDK, so each Write must be whole, as a file's is.
	replies io.Writer
	// takesBatches reports whether the session's version of the protocol has them.
	takesBatches func() bool
}

// copy passes the sound lines of input on to the SDK until input ends. It returns errNoClient if every line was refused.
func (f inputFilter) copy(sdk io.Writer, input io.Reader) error {
	var passed, refused bool
	for lines := bufio.NewReader(input); ; {
		line, head, readErr := readLine(lines)
		var err error
		switch problem := f.check(line, head); {
		case problem != nil:
			refused, err = true, f.refuse(head, problem)
		case len(line) > 0:
			passed = true
			_, err = sdk.Write(append(line, '\n'))
		}
		switch {
		case err != nil:
			return err
		case errors.Is(readErr, io.EOF) && refused && !passed:
			return errNoClient
		case readErr != nil:
			return readErr
		}
	}
}

// readLine returns the next line, trimmed. Of one above maxMessage it returns only the envelope.
func readLine(lines *bufio.Reader) (line []byte, head *envelope, err error) {
	head = new(envelope)
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		head.scan(piece)
		if head.size > maxMessage {
			line = nil
		} else {
			line = append(line, piece...)
		}
	}
	return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))), head, err
}

func (f inputFilter) check(line []byte, head *envelope) *jsonrpc.Error {
	var err error
	switch {
	case head.size > maxMessage:
		err = fmt.Errorf("it has %d bytes, and the limit is %d MiB: write a large file in parts, and join them with execute",
			head.size, maxMessage>>20)
	case len(line) == 0:
	case !json.Valid(line):
		return &jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "the line is not JSON: send one whole JSON-RPC message on each line"}
	case line[0] == '[':
		err = f.checkBatch(line)
	default:
		_, err = jsonrpc.DecodeMessage(line)
	}
	if err != nil {
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "nothing was done with this message: " + err.Error()}
	}
	return nil
}

func (f inputFilter) checkBatch(line []byte) error {
	var batch []json.RawMessage
	if json.Unmarshal(line, &batch) != nil || len(batch) == 0 || !f.takesBatches() {
		return errors.New("it is a list: send one message on each line")
	}
	ids := map[jsonrpc.ID]bool{}
	for _, member := range batch {
		message, err := jsonrpc.DecodeMessage(member)
		if err != nil {
			return err
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if ids[request.ID] {
				return errors.New("two of its requests have the same id")
			}
			ids[request.ID] = true
		}
	}
	return nil
}

// refuse answers a tool call with a result, which reaches the model, and anything else with an error.
func (f inputFilter) refuse(head *envelope, problem *jsonrpc.Error) error {
	id, method := head.request()
	reply := map[string]any{"jsonrpc": "2.0", "id": id}
	if id != nil && method == "tools/call" && head.size > maxMessage {
		reply["result"] = answer(control.ToolResult{}, problem)
	} else {
		reply["error"] = problem
	}
	return json.NewEncoder(f.replies).Encode(reply)
}

// maxEnvelope is far more than a message has outside its parameters.
const maxEnvelope = 4 << 10

// An envelope is the top level of a line of JSON, with the objects and lists in it
// emptied. It finds the id of a line that is too long to hold, which some clients put last.
type envelope struct {
	size int // of the whole line
	text []byte

	depth             int
	inString, escaped bool
}

func (e *envelope) scan(piece []byte) {
	e.size += len(piece)
	for _, b := range piece {
		before := e.depth
		switch {
		case e.escaped:
			e.escaped = false
		case b == '"':
			e.inString = !e.inString
		case e.inString:
			e.escaped = b == '\\'
		case b == '{' || b == '[':
			e.depth++
		case b == '}' || b == ']':
			e.depth--
		}
		if min(before, e.depth) <= 1 && len(e.text) < maxEnvelope {
			e.text = append(e.text, b)
		}
	}
}

// request returns the line's id and method. The id is nil if the line has none that can be read.
func (e *envelope) request() (id json.RawMessage, method string) {
	var top struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.Unmarshal(e.text, &top)
	return top.ID, top.Method
}
