package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/baton/baton/agents"
)

// Usage is what an endpoint says that one answer took. It is zero if the endpoint does not say.
type Usage struct {
	// InputTokens includes those that came from a cache, and OutputTokens those that went on reasoning.
	InputTokens, OutputTokens int64
}

// Stream is like [Model.Respond], and calls progress with all of the answer's text so far, each time that grows.
// After a retry, the text starts from its beginning again. With an endpoint that ignores or refuses the
// request to stream, progress gets the whole text at once.
//
// The usage may be known even if there is an error, as for an answer that was cut short.
func (m *Model) Stream(ctx context.Context, prompt agents.Prompt, progress func(textSoFar string)) (agents.Message, Usage, error) {
	var shown string
	show := func(text string) {
		if text != shown && text != "" {
			shown = text
			progress(text)
		}
	}
	ctx = context.WithValue(ctx, progressKey{}, show)
	asked := m.request(prompt)
	if !m.refusesStreams.Load() {
		asked.Stream, asked.StreamOptions = true, object{}.set("include_usage", true)
	}
	message, usage, err := m.answer(ctx, asked)
	if errors.Is(err, errStreamRefused) {
		if message, usage, err = m.answer(ctx, m.request(prompt)); err == nil {
			m.refusesStreams.Store(true)
		}
	}
	show(message.Text)
	return message, usage, err
}

// progressKey leads to a request's func(string). A stream is read where retries are decided, which gets only a context.
type progressKey struct{}

var errStreamRefused = errors.New("the endpoint does not stream")

// refusesStream reports whether a refusal seems to be of the request's stream or stream_options.
func refusesStream(status int, reason string) bool {
	reason = strings.ReplaceAll(strings.ToLower(reason), "upstream", "")
	return (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity) && strings.Contains(reason, "stream")
}

// maxStream is larger than maxBody, since each few letters come in an event of their own.
const maxStream = 8 * maxBody

// readBody reads all of a response. It returns a stream as the body that the same answer would have had without one.
func readBody(ctx context.Context, response *http.Response) ([]byte, error) {
	progress, wanted := ctx.Value(progressKey{}).(func(string))
	body := bufio.NewReader(response.Body)
	if wanted && response.StatusCode == http.StatusOK {
		// Not every server or proxy gets the content type right.
		start, _ := body.Peek(len("data:"))
		labelled := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") && !bytes.HasPrefix(start, []byte("{"))
		if labelled || string(start) == "data:" {
			return assemble(io.LimitReader(body, maxStream), progress)
		}
	}
	return io.ReadAll(io.LimitReader(body, maxBody))
}

// A chatChunk is one event of a stream.
type chatChunk struct {
	Choices []struct {
		Delta        object
		FinishReason string `json:"finish_reason"`
	}
	Usage, Error json.RawMessage
}

// assemble fails for a stream that breaks off, so that it is tried again.
func assemble(stream io.Reader, progress func(string)) ([]byte, error) {
	var (
		message fragment
		text    strings.Builder
		finish  string
		whole   = object{}
		events  = newEventReader(stream)
	)
	for {
		data, err := events.next()
		if err != nil && finish == "" {
			return nil, err
		}
		if err != nil || string(data) == "[DONE]" {
			break
		}
		var chunk chatChunk
		if isChunk := json.Unmarshal(data, &chunk) == nil; !isChunk || isSet(chunk.Error) {
			return data, nil // As the whole body, it is reported and not retried.
		}
		if isSet(chunk.Usage) {
			whole["usage"] = chunk.Usage
		}
		for _, choice := range chunk.Choices[:min(len(chunk.Choices), 1)] {
			var piece chatText
			_ = json.Unmarshal(choice.Delta["content"], &piece) // Most deltas of a tool call have none.
			delete(choice.Delta, "content")
			message.addFields(choice.Delta)
			text.WriteString(string(piece))
			progress(text.String())
			finish = cmp.Or(choice.FinishReason, finish)
		}
	}
	if message.fields != nil {
		whole.set("choices", []object{object{}.set("message", message.object().set("content", text.String())).set("finish_reason", finish)})
	}
	return json.Marshal(whole)
}

func isSet(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// An eventReader reads server-sent events.
type eventReader struct{ lines *bufio.Scanner }

func newEventReader(stream io.Reader) eventReader {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxBody)
	return eventReader{lines}
}

// next returns the data of the next event that has any. It does not wait for the blank line after whole JSON, which some servers omit.
func (r eventReader) next() (data []byte, _ error) {
	for r.lines.Scan() {
		line := bytes.TrimPrefix(r.lines.Bytes(), []byte("\uFEFF"))
		if more, isData := bytes.CutPrefix(line, []byte("data:")); isData {
			data = bytes.TrimSpace(append(append(data, '\n'), more...))
		}
		if len(data) > 0 && (len(line) == 0 || json.Valid(data) || string(data) == "[DONE]") {
			return data, nil
		}
	}
	return nil, cmp.Or(r.lines.Err(), io.ErrUnexpectedEOF)
}
