package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// A dialect is an API, named by a part of its path.
type dialect string

const (
	messages  dialect = "/messages"
	responses dialect = "/responses"
	chat      dialect = "/chat/completions"
	gemini    dialect = "generatecontent"
)

func dialectOf(path string) (api dialect, known bool) {
	for _, api := range []dialect{messages, responses, chat, gemini} {
		if strings.HasSuffix(strings.ToLower(path), string(api)) {
			return api, true
		}
	}
	return "", false
}

// InputTokens and OutputTokens are what each reply is said to have taken. Each API splits them up in its own way:
// 700 were read from a cache and 100 written to it, and 10 went on reasoning.
const (
	InputTokens  = 1000
	OutputTokens = 30
)

const (
	messagesUsage  = `{"input_tokens":200,"cache_read_input_tokens":700,"cache_creation_input_tokens":100,"output_tokens":1}`
	responsesUsage = `{"input_tokens":1000,"input_tokens_details":{"cached_tokens":700},` +
		`"output_tokens":30,"output_tokens_details":{"reasoning_tokens":10},"total_tokens":1030}`
	chatUsage = `{"prompt_tokens":1000,"prompt_tokens_details":{"cached_tokens":700},` +
		`"completion_tokens":30,"completion_tokens_details":{"reasoning_tokens":10},"total_tokens":1030}`
	geminiUsage = `{"promptTokenCount":1000,"cachedContentTokenCount":700,` +
		`"candidatesTokenCount":20,"thoughtsTokenCount":10,"totalTokenCount":1030}`
)

// reply is a call, or else text.
type reply struct {
	id, text string
	call     *call
	stream   bool
}

// fill puts each value, as a JSON string, in place of the next %s.
func fill(template string, values ...string) string {
	var filled strings.Builder
	for _, value := range values {
		before, after, _ := strings.Cut(template, "%s")
		quoted, _ := json.Marshal(value)
		filled.WriteString(before)
		filled.Write(quoted)
		template = after
	}
	return filled.String() + template
}

func (api dialect) write(w http.ResponseWriter, r reply) {
	var events []string
	switch api {
	case messages:
		events = r.asMessages()
	case responses:
		events = r.asResponses()
	case chat:
		events = r.asChat()
	case gemini:
		events = r.asGemini()
	}
	if !r.stream {
		send(w, http.StatusOK, events[0])
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		var typed struct{ Type string }
		if json.Unmarshal([]byte(event), &typed) == nil && typed.Type != "" {
			fmt.Fprintf(w, "event: %s\n", typed.Type)
		}
		fmt.Fprintf(w, "data: %s\n\n", event)
	}
}

func (r reply) asMessages() []string {
	head := fill(`{"id":%s,"type":"message","role":"assistant","model":"scripted","usage":`+messagesUsage+`,`, r.id)
	if !r.stream {
		return []string{head + fill(`"stop_reason":"end_turn","content":[{"type":"text","text":%s}]}`, r.text)}
	}
	block, delta, reason := `{"type":"text","text":""}`, fill(`{"type":"text_delta","text":%s}`, r.text), "end_turn"
	if r.call != nil {
		block = fill(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, r.id, r.call.name)
		delta, reason = fill(`{"type":"input_json_delta","partial_json":%s}`, r.call.arguments), "tool_use"
	}
	// Claude Code writes a line of its transcript for each block, so a call comes with two.
	blocks := contentBlock(0, block, delta)
	if r.call != nil {
		blocks = contentBlock(0, `{"type":"text","text":""}`, `{"type":"text_delta","text":"On it."}`)
		blocks = append(blocks, contentBlock(1, block, delta)...)
	}
	return slices.Concat([]string{`{"type":"message_start","message":` + head + `"content":[]}}`}, blocks, []string{
		fill(`{"type":"message_delta","delta":{"stop_reason":%s},"usage":{"output_tokens":30}}`, reason),
		`{"type":"message_stop"}`,
	})
}

func contentBlock(index int, block, delta string) []string {
	return []string{
		fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block),
		fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta),
		fmt.Sprintf(`{"type":"content_block_stop","index":%d}`, index),
	}
}

func (r reply) asResponses() []string {
	var item string
	switch c := r.call; {
	case c == nil:
		item = fill(`{"type":"message","id":%s,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, r.id, r.text)
	case c.freeform:
		item = fill(`{"type":"custom_tool_call","call_id":%s,"name":%s,"input":%s}`, r.id, c.name, c.arguments)
	case c.namespace != "":
		item = fill(`{"type":"function_call","call_id":%s,"namespace":%s,"name":%s,"arguments":%s}`, r.id, c.namespace, c.name, c.arguments)
	default:
		item = fill(`{"type":"function_call","call_id":%s,"name":%s,"arguments":%s}`, r.id, c.name, c.arguments)
	}
	return []string{
		fill(`{"type":"response.created","response":{"id":%s}}`, r.id),
		`{"type":"response.output_item.done","item":` + item + `}`,
		fill(`{"type":"response.completed","response":{"id":%s,"usage":`+responsesUsage+`}}`, r.id),
	}
}

func (r reply) asChat() []string {
	message, reason := fill(`{"role":"assistant","content":%s}`, r.text), "stop"
	if c := r.call; c != nil {
		message = fill(`{"role":"assistant","tool_calls":[{"index":0,"type":"function","id":%s,"function":{"name":%s,"arguments":%s}}]}`,
			r.id, c.name, c.arguments)
		reason = "tool_calls"
	}
	head := fill(`{"id":%s,"model":"scripted","choices":[{"index":0,`, r.id)
	tail := fill(`,"finish_reason":%s}],"usage":`+chatUsage+`}`, reason)
	if !r.stream {
		return []string{head + `"message":` + message + tail}
	}
	return []string{head + `"delta":` + message + `}]}`, head + `"delta":{}` + tail, "[DONE]"}
}

func (r reply) asGemini() []string {
	part := fill(`{"text":%s}`, r.text)
	if r.call != nil {
		part = fill(`{"functionCall":{"name":%s,"args":`, r.call.name) + r.call.arguments + `}}`
	}
	return []string{`{"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + part + `]}}],` +
		`"usageMetadata":` + geminiUsage + `}`}
}

// request has the fields of all four APIs.
type request struct {
	Messages, Input, Contents json.RawMessage
	Tools                     []tool
	Text                      struct{ Format json.RawMessage }
	Stream                    bool
}

// tool is a tool, or a wrapper around some.
type tool struct {
	Name                        string
	Function                    *tool
	Tools, FunctionDeclarations []tool
	namespace                   string
}

func (r request) conversation() []byte { return slices.Concat(r.Messages, r.Input, r.Contents) }

func (r request) tools() []tool {
	// Responses may also declare tools in the conversation.
	var items []struct{ Tools []tool }
	_ = json.Unmarshal(r.Input, &items)
	all := flatten(r.Tools, "")
	for _, item := range items {
		all = append(all, flatten(item.Tools, "")...)
	}
	return all
}

func flatten(tools []tool, namespace string) (flat []tool) {
	for _, t := range tools {
		switch inner := slices.Concat(t.Tools, t.FunctionDeclarations); {
		case len(inner) > 0:
			flat = append(flat, flatten(inner, t.Name)...)
		case t.Function != nil:
			flat = append(flat, *t.Function)
		case t.Name != "":
			flat = append(flat, tool{Name: t.Name, namespace: namespace})
		}
	}
	return flat
}
