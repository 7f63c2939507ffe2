package mcpserver

import "encoding/json"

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

// request returns a nil id if the line has none that can be read.
func (e *envelope) request() (id json.RawMessage, method string) {
	var top struct {
		ID     json.RawMessage
		Method string
	}
	_ = json.Unmarshal(e.text, &top)
	return top.ID, top.Method
}
