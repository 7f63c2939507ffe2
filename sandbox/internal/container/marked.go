package container

import (
	"bytes"
	"io"
	"time"
)

const (
	// maxNote bounds what a container can make baton keep of one message.
	maxNote = 1 << 20
	// holdBack is how long output may wait because it ends as a marker begins.
	holdBack = time.Second
)

// A marked stream is output with notes in it. Each begins with a marker that the output
// will not hold, and ends with a zero byte.
type marked struct {
	marker []byte
	chunks chan []byte
	closed <-chan struct{}
	// live delivers even what may be the start of a marker, if no more comes.
	live    bool
	pending []byte
}

func newMarked(token string, closed <-chan struct{}) *marked {
	return &marked{marker: []byte("\xfe" + token), chunks: make(chan []byte), closed: closed}
}

func (m *marked) Write(p []byte) (int, error) {
	select {
	case m.chunks <- bytes.Clone(p):
		return len(p), nil
	case <-m.closed:
		return 0, io.ErrClosedPipe
	}
}

// next delivers the output up to the next note, and returns that. If the stream ends
// first it is [io.ErrUnexpectedEOF].
func (m *marked) next(output io.Writer) (note string, err error) {
	delivered := 0 // of pending
	deliver := func(upTo int) {
		if upTo > delivered && err == nil {
			_, err = output.Write(m.pending[delivered:upTo])
			delivered = upTo
		}
	}
	for err == nil {
		at := bytes.Index(m.pending, m.marker)
		found := at >= 0
		if !found {
			at = m.possibleMarker()
		}
		deliver(at)
		m.pending, delivered = m.pending[at:], max(delivered-at, 0)
		if text, rest, whole := bytes.Cut(m.pending, []byte{0}); found && whole {
			m.pending = rest
			return string(text[len(m.marker):]), err
		}
		if len(m.pending) > maxNote {
			return "", io.ErrUnexpectedEOF
		}

		var silence <-chan time.Time
		if m.live && !found && len(m.pending) > delivered {
			silence = time.After(holdBack)
		}
		select {
		case chunk, open := <-m.chunks:
			if !open {
				if !found {
					deliver(len(m.pending))
				}
				return "", io.ErrUnexpectedEOF
			}
			m.pending = append(m.pending, chunk...)
		case <-silence:
			deliver(len(m.pending))
		}
	}
	return "", err
}

// drain drops the rest, which would otherwise hold up the other stream of its connection.
func (m *marked) drain() {
	go func() {
		for range m.chunks { //nolint:revive // Receiving is all.
		}
	}()
}

// possibleMarker returns where the rest of pending could be the start of one.
func (m *marked) possibleMarker() int {
	if at := bytes.LastIndexByte(m.pending, m.marker[0]); at >= 0 && bytes.HasPrefix(m.marker, m.pending[at:]) {
		return at
	}
	return len(m.pending)
}
