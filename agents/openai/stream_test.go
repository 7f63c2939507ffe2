package openai_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/openai"
)

func delta(fields string) string {
	return `data: {"choices":[{"index":0,"delta":{` + fields + `}}]}` + "\n\n"
}

func piece(text string) string { return delta(fmt.Sprintf(`"role":"assistant","content":%q`, text)) }

func ending(reason string) string {
	return `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}],"usage":null}` + "\n\n" +
		`data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}` + "\n\ndata: [DONE]\n\n"
}

func streams(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		fmt.Fprint(w, strings.Join(events, ""))
		_ = http.NewResponseController(w).Flush()
	}
}

func stream(t *testing.T, model *openai.Model) (steps []string, reply agents.Message, err error) {
	reply, err = model.Respond(t.Context(), streamed(func(text string) { steps = append(steps, text) }))
	return steps, reply, err
}

func streamed(onText func(soFar string)) agents.Prompt {
	prompt := hello
	prompt.OnText = onText
	return prompt
}

func TestTextIsHandedOnBeforeTheAnswerIsOver(t *testing.T) {
	seen := make(chan string, 2)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		streams(piece("one"))(w, r)
		<-seen
		streams(piece(" two"), ending("stop"))(w, r)
	})
	reply, err := s.model(t, openai.Options{}).Respond(t.Context(), streamed(func(text string) { seen <- text }))
	if err != nil || reply.Text != "one two" || <-seen != "one two" || reply.Usage != (agents.Usage{InputTokens: 9, OutputTokens: 2}) {
		t.Errorf("Respond = %+v, %v", reply, err)
	}
	if body := s.seen()[0].Body; !strings.Contains(body, `"stream":true,"stream_options":{"include_usage":true}`) {
		t.Errorf("it asked for %s", body)
	}
}

func TestEachWayToSendAnAnswerGivesItOnce(t *testing.T) {
	whole := piece("a") + piece("b") + ending("stop")
	for way, tt := range map[string]struct {
		replies []http.HandlerFunc
		steps   string
	}{
		"CRLF and comments": {[]http.HandlerFunc{streams("\uFEFF: wait\r\n\r\nevent: x\r\n", strings.ReplaceAll(whole, "\n", "\r\n"))}, "a ab"},
		"no blank lines":    {[]http.HandlerFunc{streams(strings.ReplaceAll(whole, "\n\n", "\n"))}, "a ab"},
		"data on two lines": {[]http.HandlerFunc{streams(strings.ReplaceAll(whole, `"choices":`, "\"choices\":\ndata:"))}, "a ab"},
		"no [DONE]":         {[]http.HandlerFunc{streams(strings.TrimSuffix(whole, "data: [DONE]\n\n"))}, "a ab"},
		"labelled as JSON":  {[]http.HandlerFunc{raw(200, whole)}, "a ab"},
		"parts":             {[]http.HandlerFunc{streams(piece("a"), delta(`"content":[{"type":"text","text":"b"}]`), ending("stop"))}, "a ab"},
		"not streamed":      {[]http.HandlerFunc{says("ab")}, "ab"},
		"refused":           {[]http.HandlerFunc{refuses(400, "unknown field stream_options"), says("ab")}, "ab"},
		"broken off":        {[]http.HandlerFunc{refuses(503, "busy"), streams(piece("a"), `data: {"cho`), streams(whole)}, "a ab"},
		"begun anew":        {[]http.HandlerFunc{streams(piece("x")), streams(whole)}, "x a ab"},
	} {
		s := serve(t, tt.replies...)
		steps, reply, err := stream(t, s.model(t, openai.Options{}))
		if err != nil || reply.Text != "ab" || strings.Join(steps, " ") != tt.steps || len(s.seen()) != len(tt.replies) {
			t.Errorf("%s: %q led to %q, %v, in %d requests", way, steps, reply.Text, err, len(s.seen()))
		}
	}
}

func TestToolCallsArePutTogether(t *testing.T) {
	call := func(fields string) string { return delta(`"content":null,"tool_calls":[{` + fields + `}]`) }
	for way, events := range map[string][]string{
		"interleaved": {
			call(`"index":0,"id":"a","type":"function","function":{"name":"one","arguments":""}`),
			call(`"index":1,"id":"b","type":"function","function":{"name":"two","arguments":"{"}`),
			call(`"index":0,"id":"","function":{"arguments":"{\"n\":"}`),
			call(`"index":1,"id":"b","function":{"name":"two","arguments":"}"}`),
			call(`"index":0,"function":{"name":null,"arguments":"1}"}`),
		},
		"all with index 0": {
			call(`"index":0,"id":"a","function":{"name":"one","arguments":"{\"n\":1}"}`),
			call(`"index":0,"id":"b","function":{"name":"two","arguments":"{}"}`),
		},
		"with no index or id": {
			call(`"function":{"name":"one","arguments":"{\"n\""}`), call(`"function":{"arguments":":1}"}`),
			call(`"function":{"name":"two","arguments":"{}"}`),
		},
	} {
		_, reply, err := stream(t, serve(t, streams(append(events, ending("tool_calls"))...)).model(t, openai.Options{}))
		var got []string
		for _, call := range reply.ToolCalls {
			got = append(got, call.Name+string(call.Arguments))
		}
		if want := []string{`one{"n":1}`, "two{}"}; err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", way, got, err)
		}
	}
}

func TestAnEndpointsOwnFieldsComeThroughAStream(t *testing.T) {
	s := serve(t, streams(
		delta(`"reasoning_content":"ha","reasoning_details":[{"index":0,"type":"text","text":"x"}]`),
		delta(`"reasoning_content":"ha","reasoning_details":[{"index":0,"type":"text","text":"y"},{"index":0,"type":"sealed","data":"z"}]`),
		piece("hi"), ending("stop")), says("again"))
	model := s.model(t, openai.Options{})
	_, reply, err := stream(t, model)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := model.Respond(t.Context(), agents.Prompt{Messages: []agents.Message{reply}}); err != nil {
		t.Fatal(err)
	}
	const want = `"reasoning_content":"haha","reasoning_details":[{"index":0,"text":"xy","type":"text"},{"data":"z","index":0,"type":"sealed"}]`
	if body := s.seen()[1].Body; !strings.Contains(body, want) || strings.Contains(body, "stream") {
		t.Errorf("the next request is %s", body)
	}
}

func TestAStreamThatIsNotWholeIsAnError(t *testing.T) {
	for want, events := range map[string]string{
		"unexpected EOF":        piece("a"),
		"token limit":           piece("a") + ending("length"),
		"[key] is overloaded":   piece("a") + `data: {"error":{"message":"hush is overloaded"}}` + "\n\n",
		"not a chat completion": "data: <html>\n\n",
		"no choices":            "data: [DONE]\n\n",
	} {
		_, reply, err := stream(t, serve(t, streams(events)).model(t, openai.Options{APIKey: "hush"}))
		wantFailure(t, err, want)
		if (reply.Usage.InputTokens > 0) != (want == "token limit") {
			t.Errorf("%s: the usage is %+v", want, reply.Usage)
		}
	}
}
