package openai_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/agents/openai"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// request is written from the published API, and not from the client's types.
type request struct {
	Header   http.Header `json:"-"`
	Body     string      `json:"-"`
	Model    string
	Messages []struct {
		Role       string
		Content    *string
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID, Type string
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []struct {
		Type     string
		Function struct {
			Name       string
			Parameters struct {
				Type       string
				Properties map[string]any
			}
		}
	}
}

// problem is why a strict endpoint would answer 400.
func (r request) problem() string {
	var open []string
	for _, message := range r.Messages {
		switch {
		case message.Content == nil && len(message.ToolCalls) == 0:
			return "a message has no content"
		case message.Role == "tool" && slices.Contains(open, message.ToolCallID):
			open = slices.DeleteFunc(open, func(id string) bool { return id == message.ToolCallID })
		case len(open) > 0 || !slices.Contains([]string{"system", "user", "assistant"}, message.Role):
			return "calls and results do not pair up"
		}
		for _, call := range message.ToolCalls {
			if open = append(open, call.ID); call.ID == "" || call.Type != "function" || !json.Valid([]byte(call.Function.Arguments)) {
				return "a tool call is malformed"
			}
		}
	}
	for _, tool := range r.Tools {
		if schema := tool.Function.Parameters; tool.Type != "function" || schema.Type != "object" || schema.Properties == nil {
			return "a tool is malformed"
		}
	}
	if len(open) > 0 {
		return "a call has no result"
	}
	return ""
}

// A server gives its replies in order, and repeats the last.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

func serve(t *testing.T, replies ...http.HandlerFunc) *server {
	s := new(server)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := request{Header: r.Header, Body: string(body)}
		if err := json.Unmarshal(body, &got); err != nil || got.problem() != "" || r.Method+r.URL.Path != "POST/v1/chat/completions" {
			t.Errorf("%s %s: %v %s: %s", r.Method, r.URL, err, got.problem(), body)
		}
		s.mu.Lock()
		s.requests = append(s.requests, got)
		next := replies[min(len(s.requests), len(replies))-1]
		s.mu.Unlock()
		next(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) seen() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *server) model(t *testing.T, opts openai.Options) *openai.Model {
	opts.BaseURL, opts.Model, opts.RetryWait = cmp.Or(opts.BaseURL, s.URL+"/v1/"), "scripted", cmp.Or(opts.RetryWait, time.Microsecond)
	model, err := openai.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func raw(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func completion(finish, fields string) http.HandlerFunc {
	return raw(http.StatusOK, fmt.Sprintf(`{"id":"chatcmpl-1","object":"chat.completion","created":1,"model":"scripted",
		"choices":[{"index":0,"message":{"role":"assistant",%s},"finish_reason":%q}]}`, fields, finish))
}

func says(text string) http.HandlerFunc { return completion("stop", fmt.Sprintf(`"content":%q`, text)) }

func call(id, name, arguments string) string {
	return fmt.Sprintf(`{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}`, id, name, arguments)
}

func calls(all ...string) http.HandlerFunc {
	return completion("tool_calls", `"content":null,"tool_calls":[`+strings.Join(all, ",")+`]`)
}

func refuses(status int, message string) http.HandlerFunc {
	return raw(status, fmt.Sprintf(`{"error":{"message":%q,"type":"api_error","param":null,"code":null}}`, message))
}

func retryAfter(value string, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", value)
		refuses(status, "busy")(w, r)
	}
}

func hangs(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func wantFailure(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, want one with %q", err, part)
		}
	}
}

func (s *server) wantRequests(t *testing.T, want int) {
	t.Helper()
	if got := len(s.seen()); got != want {
		t.Fatalf("%d requests, want %d", got, want)
	}
}
