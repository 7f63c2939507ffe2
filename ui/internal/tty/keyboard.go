package tty

import (
	"context"
	"errors"
	"os"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/muesli/cancelreader"
)

// A keyboard reads what the terminal sends, except while another program has it.
type keyboard struct {
	// Each call of listen makes a new reader, keeps it in listening so that pause can cancel it, and sends it on resumed.
	// Read takes it from there into reading, which nothing else uses.
	resumed            chan cancelreader.CancelReader
	listening, reading cancelreader.CancelReader
	// answered is closed when no answer to the opening queries is left to come.
	answered chan struct{}
}

func newKeyboard() *keyboard {
	return &keyboard{resumed: make(chan cancelreader.CancelReader, 1), answered: make(chan struct{})}
}

func (k *keyboard) listen() (err error) {
	select {
	case unused := <-k.resumed:
		unused.Close()
	default:
	}
	if k.listening, err = newListener(os.Stdin); err == nil {
		k.resumed <- k.listening
	}
	return err
}

func (k *keyboard) pause() { k.listening.Cancel() }

func (k *keyboard) Read(p []byte) (int, error) {
	for {
		if k.reading == nil {
			k.reading = <-k.resumed
		}
		n, err := k.reading.Read(p)
		if !errors.Is(err, cancelreader.ErrCanceled) {
			return n, err
		}
		k.reading.Close()
		k.reading = nil
	}
}

// deliver passes on the terminal's events until that has closed.
func (k *keyboard) deliver(send func(uv.Event)) {
	answered := sync.OnceFunc(func() { close(k.answered) })
	defer answered()
	events := make(chan uv.Event)
	go func() {
		defer close(events)
		_ = uv.NewTerminalReader(k, os.Getenv("TERM")).StreamEvents(context.Background(), events)
	}()
	for event := range events {
		if _, last := event.(uv.PrimaryDeviceAttributesEvent); last {
			answered()
		} else {
			send(event)
		}
	}
}
