package launch

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"

	"github.com/baton/baton/agents/internal/process/ends"
)

// A Capture keeps both ends of a command's output. It goes on reading afterwards,
// so that neither the command nor what that leaves running is ever stalled.
type Capture struct {
	// Input is for the command to write to. The caller closes it.
	Input *os.File
	// end marks where the command's own output stops, since a survivor may keep the pipe open.
	end  []byte
	kept chan []byte
}

// NewCapture returns one that keeps limit bytes.
func NewCapture(limit int) (*Capture, error) {
	output, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &Capture{Input: input, end: []byte(rand.Text()), kept: make(chan []byte, 1)}
	go func() {
		defer output.Close()
		c.kept <- c.read(output, limit)
		_, _ = io.Copy(io.Discard, output)
	}()
	return c, nil
}

func (c *Capture) read(output io.Reader, limit int) []byte {
	kept := ends.Buffer{Limit: limit}
	var pending []byte // may hold the first part of c.end
	for buffer := make([]byte, 32<<10); ; {
		n, err := output.Read(buffer)
		pending = append(pending, buffer[:n]...)
		if last, _, ended := bytes.Cut(pending, c.end); ended || err != nil {
			_, _ = kept.Write(last)
			return kept.Bytes()
		}
		sure := max(len(pending)-len(c.end), 0)
		_, _ = kept.Write(pending[:sure])
		pending = append(pending[:0], pending[sure:]...)
	}
}

// Finish returns what was kept, once the command has exited.
func (c *Capture) Finish() []byte {
	_, _ = c.Input.Write(c.end)
	return <-c.kept
}
