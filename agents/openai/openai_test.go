package openai_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/openai"
)

var hello = agents.Prompt{Messages: []agents.Message{{Role: agents.RoleUser, Text: "hello"}}}

func newAgent(t *testing.T, config agents.Config) *agents.Agent {
	config.Name = "coder"
	agent, err := agents.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

func TestToolLoop(t *testing.T) {
	s := serve(t, calls(call("c1", "write_file", `{"path":"a.txt","content":"one"}`), call("c2", "read_file", `{"path":"a.txt"}`)), says("done"))
	dir := t.TempDir()
	agent := newAgent(t, agents.Config{Instructions: "Be brief.", Model: s.model(t, openai.Options{APIKey: "test-key"}), WorkspaceRoot: dir})
	if answer, err := agent.Invoke(t.Context(), "go"); answer != "done" || err != nil {
		t.Fatalf("Invoke = %q, %v", answer, err)
	}
	if data, err := os.ReadFile(filepath.Join(dir, "a.txt")); string(data) != "one" {
		t.Errorf("a.txt = %q, %v", data, err)
	}
	s.wantRequests(t, 2)
	last := s.seen()[1]
	got := []string{last.Model, last.Header.Get("Authorization")}
	for _, tool := range last.Tools {
		got = append(got, tool.Function.Name)
	}
	for _, message := range last.Messages {
		if got = append(got, message.Role+message.ToolCallID); message.Content != nil {
			got = append(got, *message.Content)
		}
	}
	want := "scripted|Bearer test-key|execute|read_file|write_file|list_dir|system|Be brief.|user|go|assistant|toolc1|Wrote 3 bytes to a.txt.|toolc2|one"
	if got := strings.Join(got, "|"); got != want {
		t.Errorf("sent %s\nwant %s", got, want)
	}
}

// The server fails the test if any of these makes the next request invalid.
func TestSloppyRepliesDoNotSpoilTheConversation(t *testing.T) {
	s := serve(t, calls(call("", "quiet", ""), call("", "read_file", `{"path":`)), says(""), says("done"))
	quiet := agents.Tool{ToolSpec: agents.ToolSpec{Name: "quiet"}, Run: func(context.Context, json.RawMessage) (string, error) { return "", nil }}
	agent := newAgent(t, agents.Config{Model: s.model(t, openai.Options{}), WorkspaceRoot: t.TempDir(), Tools: []agents.Tool{quiet}})
	for _, want := range []string{"", "done"} {
		if answer, err := agent.Invoke(t.Context(), "go"); answer != want || err != nil {
			t.Fatalf("Invoke = %q, %v", answer, err)
		}
	}
	if told := *s.seen()[1].Messages[3].Content; !strings.Contains(told, "do not fit the schema") {
		t.Errorf("the model was told %q", told)
	}
}

func TestFormsOfText(t *testing.T) {
	for _, fields := range []string{`"content":[{"type":"text","text":"n"},{"type":"text","text":"o"}]`, `"content":null,"refusal":"no"`} {
		reply, err := serve(t, completion("stop", fields)).model(t, openai.Options{}).Respond(t.Context(), hello)
		if reply.Text != "no" || err != nil {
			t.Errorf("%s gives %q, %v", fields, reply.Text, err)
		}
	}
}

func TestStepsAreBounded(t *testing.T) {
	s := serve(t, calls(call("c1", "list_dir", "{}")))
	_, err := newAgent(t, agents.Config{Model: s.model(t, openai.Options{}), WorkspaceRoot: t.TempDir(), MaxSteps: 3}).Invoke(t.Context(), "go")
	if !errors.Is(err, agents.ErrMaxSteps) {
		t.Errorf("error = %v", err)
	}
	s.wantRequests(t, 3)
}

func TestMalformedReplies(t *testing.T) {
	for _, test := range []struct {
		reply http.HandlerFunc
		want  string
	}{
		{raw(200, ""), "not a chat completion"},
		{raw(200, "<html>Welcome</html>"), "not a chat completion"},
		{raw(200, `{"choices":[{"message":{"content":"ha`), "not a chat completion"},
		{raw(200, `{"choices":"none"}`), "not a chat completion"},
		{raw(200, `{"choices":[]}`), "no choices"},
		{raw(200, `null`), "no choices"},
		{raw(200, `{"choices":[{"text":"an older API","finish_reason":"stop"}]}`), "no message"},
		{completion("length", `"tool_calls":[`+call("c1", "write_file", `{"path":"a`)+`]`), "token limit"},
		{completion("content_filter", `"content":null`), "content filter"},
		{completion("error", `"content":"half"`), "in the middle"},
	} {
		s := serve(t, test.reply)
		_, err := s.model(t, openai.Options{}).Respond(t.Context(), hello)
		wantFailure(t, err, test.want)
		s.wantRequests(t, 1)
	}
}

func TestCancellation(t *testing.T) {
	for _, reply := range []http.HandlerFunc{hangs, refuses(503, "busy")} {
		ctx, cancel := context.WithCancel(t.Context())
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			cancel()
			reply(w, r)
		})
		if _, err := s.model(t, openai.Options{RetryWait: time.Hour}).Respond(ctx, hello); !errors.Is(err, context.Canceled) {
			t.Errorf("error = %v", err)
		}
		s.wantRequests(t, 1)
	}
}

func TestTimeout(t *testing.T) {
	_, err := serve(t, says("unused")).model(t, openai.Options{Timeout: time.Nanosecond, HTTPClient: &http.Client{Transport: silent{}}}).Respond(t.Context(), hello)
	if wantFailure(t, err, "raise Timeout"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("error = %v", err)
	}
}

// silent never answers, so that no request is cut short on its way to a server.
type silent struct{}

func (silent) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	const secret = "test/secret"
	for _, reply := range []http.HandlerFunc{refuses(401, "wrong key "+secret), raw(403, strings.Repeat("x", 392)+secret)} {
		_, err := serve(t, reply).model(t, openai.Options{APIKey: secret}).Respond(t.Context(), hello)
		if wantFailure(t, err, "check APIKey"); strings.Contains(err.Error(), "test/") {
			t.Errorf("the key is in: %v", err)
		}
	}
	s := serve(t, drops)
	_, err := s.model(t, openai.Options{BaseURL: strings.Replace(s.URL, "//", "//user:hidden@", 1) + "/v1"}).Respond(t.Context(), hello)
	if wantFailure(t, err, "the connection failed", "check BaseURL"); strings.Contains(err.Error(), "hidden") {
		t.Errorf("the password is in: %v", err)
	}
}

func TestKeyIsNotTakenFromTheEnvironment(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "test-key")
	s := serve(t, says("hi"))
	if _, err := s.model(t, openai.Options{}).Respond(t.Context(), hello); err != nil || s.seen()[0].Header.Get("Authorization") != "" {
		t.Errorf("error = %v, requests = %v", err, s.seen())
	}
}

func TestRefusedOptions(t *testing.T) {
	base := serve(t, says("unused")).URL
	for _, test := range []struct {
		opts openai.Options
		want string
	}{
		{openai.Options{Model: "m"}, "BaseURL"},
		{openai.Options{Model: "m", BaseURL: strings.TrimPrefix(base, "http://")}, "BaseURL"},
		{openai.Options{Model: "m", BaseURL: base + "?version=1"}, "no query"},
		{openai.Options{BaseURL: base}, "Model"},
		{openai.Options{Model: "m", BaseURL: base, APIKey: "key\n"}, "trim it"},
		{openai.Options{Model: "m", BaseURL: base, MaxAttempts: -1}, "negative"},
	} {
		_, err := openai.New(test.opts)
		wantFailure(t, err, test.want)
	}
}

func TestTheEndpointsOwnDataGoesBackToIt(t *testing.T) {
	own := []string{
		`"reasoning_content":"hm"`, `"reasoning_details":[{"data":"e30"}]`,
		`"extra_content":{"google":{"thought_signature":"first"}}`, `"thought_signature":"second"`, `"reasoning_content":""`,
	}
	s := serve(t, completion("tool_calls", fmt.Sprintf(`%s,%s,"annotations":[],"unused":null,"tool_calls":[
		{"index":0,"function":{"name":"list_dir","arguments":"{}"},%s},{"function":{"name":"list_dir","arguments":"{}",%s}}]`,
		own[0], own[1], own[2], own[3])), completion("stop", `"content":"done",`+own[4]))
	agent := newAgent(t, agents.Config{Model: s.model(t, openai.Options{}), WorkspaceRoot: t.TempDir()})
	for range 2 {
		if _, err := agent.Invoke(t.Context(), "go"); err != nil {
			t.Fatal(err)
		}
		clear(agent.History(t.Context())[1].ProviderData) // A history is a copy.
		clear(agent.History(t.Context())[1].ToolCalls[0].ProviderData)
	}
	other, err := openai.New(openai.Options{BaseURL: s.URL + "/v1", Model: "other"})
	if err == nil {
		_, err = other.Respond(t.Context(), agents.Prompt{Messages: agent.History(t.Context())})
	}
	if err != nil {
		t.Fatal(err)
	}
	toSame, toOther := s.seen()[2].Body, s.seen()[3].Body
	for _, field := range own {
		if strings.Count(toSame, field) != 1 || strings.Contains(toOther, field) {
			t.Errorf("%s must go once to its model, and to no other:\n%s\n%s", field, toSame, toOther)
		}
	}
	for _, field := range []string{"annotations", "unused", "index"} {
		if strings.Contains(toSame, field) {
			t.Errorf("%s was sent back: %s", field, toSame)
		}
	}
}
