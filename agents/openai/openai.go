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
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/hashicorp/go-retryablehttp"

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

// problem says what is wrong with the options, if anything. It quotes neither the key nor the URL, which may hold a password.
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

// A Model answers through one chat endpoint. It is safe for concurrent use.
type Model struct {
	opts   Options
	client *http.Client
	// refusesStreams is set once the endpoint has answered only when not asked to stream.
	refusesStreams *atomic.Bool
}

var _ agents.Model = (*Model)(nil)

// New returns a model. It sends nothing yet.
func New(opts Options) (*Model, error) {
	if problem := opts.problem(); problem != "" {
		return nil, errors.New(problem)
	}
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.BaseURL = strings.TrimSuffix(opts.BaseURL, "/")
	return &Model{opts: opts, client: retryingClient(opts), refusesStreams: new(atomic.Bool)}, nil
}

// Respond implements [agents.Model]. An answer that the endpoint cut short is an
// error, since half of a tool call could be half of a file.
//
// Fields that the endpoint adds to the API, such as reasoning_content and thought
// signatures, go into ProviderData, and back to the same Model in later requests.
func (m *Model) Respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	message, _, err := m.answer(ctx, m.request(prompt))
	return message, err
}

func (m *Model) answer(ctx context.Context, asked chatRequest) (agents.Message, Usage, error) {
	late := fmt.Errorf("no answer within %v: raise Timeout, or check the endpoint's load: %w", m.opts.Timeout, context.DeadlineExceeded)
	ctx, cancel := context.WithTimeoutCause(ctx, m.opts.Timeout, late)
	defer cancel()
	response, err := m.complete(ctx, asked)
	switch {
	case err != nil && errors.Is(context.Cause(ctx), late):
		err = late
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	}
	if err != nil {
		return agents.Message{}, response.usage(), fmt.Errorf("model %s: %w", m.opts.Model, err)
	}
	return m.decodeMessage(response.Choices[0].Message), response.usage(), nil
}

// complete makes one request, with its retries.
func (m *Model) complete(ctx context.Context, asked chatRequest) (answer chatResponse, _ error) {
	body, err := json.Marshal(asked)
	if err != nil {
		return answer, fmt.Errorf("the Parameters of a tool are not JSON: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.opts.BaseURL+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return answer, m.unreachable(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	if asked.Stream {
		request.Header.Add("Accept", "text/event-stream")
	}
	if m.opts.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+m.opts.APIKey)
	}
	response, err := m.client.Do(request)
	if err != nil {
		return answer, m.unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		reason := reasonIn(response.Body)
		if asked.Stream && refusesStream(response.StatusCode, reason) {
			return answer, errStreamRefused
		}
		return answer, m.refusal(response.StatusCode, reason)
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the answer is not a chat completion (%s): check that BaseURL is a chat endpoint", m.quote(err.Error()))
	}
	if asked.Stream && isSet(answer.Error) {
		said := reasonIn(strings.NewReader(`{"error":` + string(answer.Error) + `}`))
		return answer, fmt.Errorf("the endpoint failed in the middle of the answer (%s): try again", m.quote(said))
	}
	return answer, unfinished(answer)
}

// maxBody keeps an endpoint that never stops sending from filling memory.
const maxBody = 32 << 20

func retryingClient(opts Options) *http.Client {
	client := retryablehttp.NewClient()
	client.Logger, client.CheckRetry, client.Backoff = nil, shouldRetry, backoff
	client.RetryMax = cmp.Or(opts.MaxAttempts, defaultAttempts) - 1
	client.RetryWaitMin, client.RetryWaitMax = cmp.Or(opts.RetryWait, defaultWait), max(opts.RetryWait, maxWait)
	// The last response is kept, since its body says what is wrong.
	client.ErrorHandler = func(response *http.Response, err error, _ int) (*http.Response, error) {
		if err != nil {
			return nil, err
		}
		return response, nil
	}
	if opts.HTTPClient != nil {
		client.HTTPClient = opts.HTTPClient
	}
	return client.StandardClient()
}

// backoff obeys Retry-After on every status. The library does only on 429 and 503.
func backoff(first, longest time.Duration, attempt int, response *http.Response) time.Duration {
	if response != nil {
		response = &http.Response{StatusCode: http.StatusTooManyRequests, Header: response.Header}
	}
	return retryablehttp.DefaultBackoff(first, longest, attempt, response)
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
	// Waiting out a Retry-After beyond the deadline would only hide the cause.
	if deadline, ok := ctx.Deadline(); ok && backoff(0, 0, 0, response) > time.Until(deadline) {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, nil)
}
