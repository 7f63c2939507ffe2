package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// progressKey is the context key of the func(string) that is told a stream's text so far.
// The stream is read in shouldRetry, which gets nothing of the request but its context.
type progressKey struct{}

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

// assemble joins a stream's events into the body of a whole response. It fails if the stream breaks off, so that the request is retried.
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
		answer := message.object().set("content", text.String())
		choice := object{}.set("message", answer).set("finish_reason", finish)
		whole.set("choices", []object{choice})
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
