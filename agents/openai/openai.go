// Package openai is an [agents.Model] for OpenAI-compatible chat endpoints, such as
// those of Ollama, llama.cpp, vLLM and hosted services.
package openai

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	chat "github.com/sashabaranov/go-openai"

	"github.com/baton/baton/agents"
)

const (
	defaultAttempts = 5
	defaultWait     = 500 * time.Millisecond
	defaultTimeout  = 10 * time.Minute
	maxWait         = 30 * time.Second
)

// Options configures a [Model]. BaseURL and Model are required.
type Options struct {
	// BaseURL is the part before /chat/completions, as in http://localhost:11434/v1.
	BaseURL string
	Model   string
	// APIKey is sent as a bearer token. It is never taken from the environment.
	APIKey string

	// MaxAttempts counts the first request and its retries, which follow a 429, a
	// 5xx or a broken connection. The default is 5.
	MaxAttempts int
	// RetryWait is the first pause, which then doubles. A Retry-After header wins.
	// The default is half a second.
	RetryWait time.Duration
	// Timeout bounds one answer, retries included. The default is ten minutes.
	Timeout time.Duration
	// HTTPClient makes each attempt.
	HTTPClient *http.Client
}

// problem quotes neither the key nor the URL, which may hold a password.
func (o Options) problem() string {
	switch base, err := url.Parse(o.BaseURL); {
	case err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") || base.RawQuery != "":
		return "BaseURL must be an http or https URL with no query: use one such as http://localhost:11434/v1"
	case o.Model == "":
		return "the Model is not named: use a name that the endpoint serves"
	case strings.ContainsFunc(o.APIKey, unicode.IsControl):
		return "the APIKey has a line break or another control character in it: trim it"
	case o.MaxAttempts < 0 || o.RetryWait < 0 || o.Timeout < 0:
		return "MaxAttempts, RetryWait and Timeout cannot be negative: leave them out for the defaults"
	}
	return ""
}

// Model is safe for concurrent use.
type Model struct {
	opts   Options
	client *chat.Client
}

var _ agents.Model = (*Model)(nil)

// New returns a model. It sends nothing yet.
func New(opts Options) (*Model, error) {
	if problem := opts.problem(); problem != "" {
		return nil, errors.New(problem)
	}
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	config := chat.DefaultConfig(opts.APIKey)
	config.BaseURL, config.HTTPClient = strings.TrimSuffix(opts.BaseURL, "/"), retryingClient(opts)
	return &Model{opts: opts, client: chat.NewClientWithConfig(config)}, nil
}

// Respond implements [agents.Model]. An answer that the endpoint cut short is an
// error, since half of a tool call could be half of a file.
func (m *Model) Respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	late := fmt.Errorf("no answer within %v: raise Timeout, or check the endpoint's load: %w", m.opts.Timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, m.opts.Timeout, late)
	defer cancel()
	response, err := m.client.CreateChatCompletion(ctx, m.request(prompt))
	switch {
	case err != nil && errors.Is(context.Cause(ctx), late):
		err = late
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case err != nil:
		err = m.explain(err)
	default:
		err = unfinished(response)
	}
	if err != nil {
		return agents.Message{}, fmt.Errorf("model %s: %w", m.opts.Model, err)
	}

	answer := response.Choices[0].Message
	for _, part := range answer.MultiContent {
		answer.Content += part.Text
	}
	message := agents.Message{Role: agents.RoleAssistant, Text: cmp.Or(answer.Content, answer.Refusal)}
	for _, call := range answer.ToolCalls {
		// Some local servers give their calls no id.
		id := cmp.Or(call.ID, "call_"+rand.Text())
		message.ToolCalls = append(message.ToolCalls, agents.ToolCall{ID: id, Name: call.Function.Name, Arguments: []byte(call.Function.Arguments)})
	}
	return message, nil
}

func (m *Model) request(prompt agents.Prompt) chat.ChatCompletionRequest {
	request := chat.ChatCompletionRequest{Model: m.opts.Model}
	if prompt.Instructions != "" {
		request.Messages = append(request.Messages, chat.ChatCompletionMessage{Role: chat.ChatMessageRoleSystem, Content: prompt.Instructions})
	}
	for _, message := range prompt.Messages {
		sent := chat.ChatCompletionMessage{Role: string(message.Role), Content: message.Text, ToolCallID: message.CallID}
		for _, call := range message.ToolCalls {
			function := chat.FunctionCall{Name: call.Name, Arguments: replayable(call.Arguments)}
			sent.ToolCalls = append(sent.ToolCalls, chat.ToolCall{ID: call.ID, Type: chat.ToolTypeFunction, Function: function})
		}
		// The API requires content here, and the client would leave out an empty one.
		if sent.Content == "" && len(sent.ToolCalls) == 0 {
			sent.Content = "[empty]"
		}
		request.Messages = append(request.Messages, sent)
	}
	for _, tool := range prompt.Tools {
		if len(tool.Parameters) == 0 {
			tool.Parameters = []byte(`{"type":"object","properties":{}}`)
		}
		function := &chat.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters}
		request.Tools = append(request.Tools, chat.Tool{Type: chat.ToolTypeFunction, Function: function})
	}
	return request
}

// replayable replaces arguments that are not a JSON object. Servers parse those in
// the history, and would refuse the conversation for good after one bad call.
func replayable(arguments []byte) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal(arguments, &fields) != nil || fields == nil {
		return "{}"
	}
	return string(arguments)
}
