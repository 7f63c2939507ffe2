// Package openai is an [agents.Model] for OpenAI-compatible chat endpoints, such as
// those of Ollama, llama.cpp, vLLM and hosted services.
package openai

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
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

// Model is safe for concurrent use.
type Model struct {
	opts   Options
	client *chat.Client
}

var _ agents.Model = (*Model)(nil)

// New returns a model. It sends nothing yet.
func New(opts Options) (*Model, error) {
	if base, err := url.Parse(opts.BaseURL); err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, fmt.Errorf("BaseURL is %q: use one such as http://localhost:11434/v1", opts.BaseURL)
	}
	if opts.Model == "" {
		return nil, errors.New("the Model is not named: use a name that the endpoint serves")
	}
	retrying := retryablehttp.NewClient()
	retrying.Logger, retrying.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	retrying.RetryMax = cmp.Or(opts.MaxAttempts, defaultAttempts) - 1
	retrying.RetryWaitMin, retrying.RetryWaitMax = cmp.Or(opts.RetryWait, defaultWait), maxWait
	retrying.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		retry, _ := retryablehttp.DefaultRetryPolicy(ctx, response, err)
		return retry, ctx.Err()
	}
	if opts.HTTPClient != nil {
		retrying.HTTPClient = opts.HTTPClient
	}
	config := chat.DefaultConfig(opts.APIKey)
	config.BaseURL, config.HTTPClient = strings.TrimSuffix(opts.BaseURL, "/"), retrying.StandardClient()
	return &Model{opts: opts, client: chat.NewClientWithConfig(config)}, nil
}

// Respond implements [agents.Model]. An answer that the endpoint cut short is an
// error, since half of a tool call could be half of a file.
func (m *Model) Respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(m.opts.Timeout, defaultTimeout))
	defer cancel()
	response, err := m.client.CreateChatCompletion(ctx, m.request(prompt))
	switch {
	case err != nil:
	case len(response.Choices) == 0:
		err = errors.New("the answer has no choices: check that BaseURL is a chat endpoint")
	case response.Choices[0].FinishReason == chat.FinishReasonLength:
		err = errors.New("the answer was cut at the token limit: give the model a larger context, or offload large results")
	}
	if err != nil {
		return agents.Message{}, fmt.Errorf("model %s: %w", m.opts.Model, err)
	}

	answer := response.Choices[0].Message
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
			function := chat.FunctionCall{Name: call.Name, Arguments: cmp.Or(string(call.Arguments), "{}")}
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
