package api

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/wire"
)

// decode reads the body to its end, after which net/http notices a client's leaving.
func decode[In any](w http.ResponseWriter, r *http.Request) (in In, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		err = json.Unmarshal(body, &in)
	}
	if err != nil {
		return in, wire.Invalid.With("unreadable request: " + err.Error())
	}
	return in, nil
}

// answer serves an operation that has one answer.
func answer[In, Out any](do func(call, In) (Out, error)) handler {
	return func(c call, w http.ResponseWriter, r *http.Request) error {
		in, err := decode[In](w, r)
		if err != nil {
			return err
		}
		out, err := do(c, in)
		if err == nil {
			_ = json.NewEncoder(w).Encode(out)
		}
		return err
	}
}

// perform serves an operation that only succeeds or fails.
func perform[In any](do func(call, In) error) handler {
	return answer(func(c call, in In) (none, error) { return none{}, do(c, in) })
}

// recorded serves a report of the sandbox's recorder.
func recorded[In, Out any](do func(call, *history.Recorder, In) (Out, error)) handler {
	return answer(func(c call, in In) (out Out, err error) {
		err = c.History.Read(func(r *history.Recorder) (err error) {
			out, err = do(c, r, in)
			return err
		})
		return out, err
	})
}

// stream serves an operation that has many answers.
func stream[In, Out any](do func(call, In, func(Out) error) error) handler {
	return func(c call, w http.ResponseWriter, r *http.Request) error {
		in, err := decode[In](w, r)
		if err != nil {
			return err
		}
		encoder, last := json.NewEncoder(w), wire.Item[Out]{End: true}
		err = do(c, in, func(out Out) error {
			if err := encoder.Encode(wire.Item[Out]{Value: &out}); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		})
		if err != nil {
			last.Error = wire.FailureOf(err)
		}
		_ = encoder.Encode(last)
		return nil
	}
}

// queued serves work that waits for a turn, and whose result counts even if it fails.
func queued[In, Out any](do func(call, In, func(control.Place) error) (Out, error)) handler {
	return stream(func(c call, in In, send func(wire.Waiting[Out]) error) error {
		out, err := do(c, in, func(place control.Place) error {
			return send(wire.Waiting[Out]{Position: place.Position, Holder: place.Holder})
		})
		return errors.Join(err, send(wire.Waiting[Out]{Result: &out}))
	})
}
