// Package openai is an [agents.Model] for OpenAI-compatible chat endpoints, such as
// those of Ollama, llama.cpp, vLLM and hosted services.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/internal/modelapi"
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

// api checks the options, and returns the part of them that every client has.
func (o Options) api() (modelapi.API, error) {
	return modelapi.New(modelapi.API{
		BaseURL: o.BaseURL, Model: o.Model, Key: o.APIKey, MaxAttempts: o.MaxAttempts, RetryWait: o.RetryWait, Timeout: o.Timeout,
	}, "http://localhost:11434/v1")
}

// A Model answers through one chat endpoint. It is safe for concurrent use.
type Model struct {
	api    modelapi.API
	client *http.Client
	// learned has the habits of the endpoint, as of its last answer.
	learned *atomic.Pointer[habits]
}

// habits are the ways in which endpoints differ, and which only their refusals reveal.
type habits struct {
	refusesStreams bool
	// refusesMaxTokens is for those that want max_completion_tokens. That is not tried first,
	// since some others ignore it, and would then have no limit.
	refusesMaxTokens bool
}

var _ agents.Model = (*Model)(nil)

// New returns a model. It sends nothing yet.
func New(opts Options) (*Model, error) {
	api, err := opts.api()
	if err != nil {
		return nil, err
	}
	m := &Model{api: api, client: retryingClient(api, opts.HTTPClient), learned: new(atomic.Pointer[habits])}
	m.learned.Store(new(habits))
	return m, nil
}

// Respond implements [agents.Model]. An answer that the endpoint cut short is an
// error, since half of a tool call could be half of a file. It streams if the prompt has OnText,
// which gets the whole text at once from an endpoint that ignores or refuses the request to stream.
//
// Fields that the endpoint adds to the API, such as reasoning_content and thought
// signatures, go into ProviderData, and back to the same Model in later requests.
func (m *Model) Respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	if prompt.OnText == nil {
		return m.api.Answer(ctx, prompt, m.answer)
	}
	var shown string
	show := func(text string) {
		if text != shown && text != "" {
			shown = text
			prompt.OnText(text)
		}
	}
	message, err := m.api.Answer(context.WithValue(ctx, progressKey{}, show), prompt, m.answer)
	show(message.Text)
	return message, err
}

// answer makes the request. If the endpoint refuses streaming or max_tokens, it asks again without, and remembers that.
func (m *Model) answer(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	known := m.learned.Load()
	for way := *known; ; {
		response, err := m.complete(ctx, m.request(prompt, way))
		switch {
		case errors.Is(err, errStreamRefused):
			way.refusesStreams = true
			continue
		case errors.Is(err, errMaxTokensRefused):
			way.refusesMaxTokens = true
			continue
		case len(response.Choices) == 0:
			return agents.Message{Usage: response.usage()}, err
		}
		m.learned.CompareAndSwap(known, &way)
		message := m.decodeMessage(response.Choices[0].Message)
		message.Usage = response.usage()
		if err != nil {
			message.ToolCalls, message.ProviderData = nil, nil
		}
		return message, err
	}
}

// complete makes one request, with its retries.
func (m *Model) complete(ctx context.Context, asked chatRequest) (answer chatResponse, _ error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return answer, fmt.Errorf("the Parameters of a tool are not JSON: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.api.BaseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return answer, m.api.Unreachable(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if asked.Stream {
		request.Header.Add("Accept", "text/event-stream")
	}
	if m.api.Key != "" {
		request.Header.Set("Authorization", "Bearer "+m.api.Key)
	}
	response, err := m.client.Do(request)
	if err != nil {
		return answer, m.api.Unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		refused, _ := io.ReadAll(response.Body) // It is in memory by now.
		return answer, m.refusal(asked, response.StatusCode, modelapi.ReasonIn(refused))
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer is not a chat completion (%s): check that BaseURL is a chat endpoint", m.api.Quote(err.Error()))
	}
	if asked.Stream && isSet(answer.Error) {
		return answer, m.api.BrokeOff(modelapi.ReasonIn([]byte(`{"error":` + string(answer.Error) + `}`)))
	}
	return answer, unfinished(answer)
}

// maxBody keeps an endpoint that never stops sending from filling memory.
const maxBody = 32 << 20

func retryingClient(api modelapi.API, each *http.Client) *http.Client {
	client := retryablehttp.NewClient()
	client.Logger, client.CheckRetry = nil, shouldRetry
	client.RetryMax = api.MaxAttempts - 1
	client.Backoff = func(_, _ time.Duration, attempt int, response *http.Response) time.Duration {
		return api.Pause(attempt, response)
	}
	// The last response is kept, since its body says what is wrong.
	client.ErrorHandler = func(response *http.Response, err error, _ int) (*http.Response, error) {
		if err != nil {
			return nil, err
		}
		return response, nil
	}
	client.HTTPClient = cmp.Or(each, client.HTTPClient)
	return client.StandardClient()
}

// shouldRetry reads the body, so that a connection which breaks there is retried too.
func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if err != nil {
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	body, err := readBody(ctx, response)
	response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	if err != nil {
		return ctx.Err() == nil, err
	}
	if modelapi.AsksTooLongAWait(ctx, response) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, nil)
}
