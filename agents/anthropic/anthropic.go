// Package anthropic is an [agents.Model] for Anthropic's Messages API, on the official SDK.
// It takes no key, address or profile from the environment or from files.
package anthropic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/internal/modelapi"
)

const (
	defaultURL = "https://api.anthropic.com"
	minBudget  = 1024
	// defaultTimeout leaves a slow model the time to use up the default limit.
	defaultTimeout = 30 * time.Minute
)

// Thinking says whether a model thinks before it answers. Not every model takes every value.
// The zero value leaves it to the model, and the newer ones think unasked.
type Thinking string

// The ways of thinking.
const (
	// ThinkingAdaptive has the model think when, and as much as, it sees fit.
	ThinkingAdaptive Thinking = "adaptive"
	// ThinkingBetweenTools leaves only short notes between tool calls. Claude Sonnet 5.5 has it in place of ThinkingOff.
	ThinkingBetweenTools Thinking = "between_tools"
	// ThinkingOff has the model answer without thinking.
	ThinkingOff Thinking = "off"
)

// Options configures a [Model]. Model is required, and so is APIKey unless there is a BaseURL.
type Options struct {
	// BaseURL is the part before /v1/messages. The default is Anthropic's own.
	BaseURL string
	Model   string
	// APIKey is sent as a bearer token.
	APIKey string

	Thinking Thinking
	// ThinkingBudget is the most tokens that an older model may think for. Such models take it in place of Thinking.
	// It must be at least 1024, and less than the prompt's MaxOutputTokens.
	ThinkingBudget int
	// NoCache keeps prompts out of the API's cache. Writing to the cache costs extra, and pays only if the conversation goes on.
	NoCache bool

	// MaxAttempts counts the first request and its retries, which follow a 429, a
	// 5xx, a broken connection or a failure in mid-stream. The default is 5.
	MaxAttempts int
	// RetryWait is the first pause, which then doubles. A Retry-After header wins.
	// The default is half a second.
	RetryWait time.Duration
	// Timeout bounds one answer, retries included. The default is 30 minutes.
	Timeout time.Duration
	// HTTPClient makes each attempt. Its redirects are not followed.
	HTTPClient *http.Client
}

func (o Options) check() error {
	switch {
	case o.BaseURL == "" && o.APIKey == "":
		return errors.New("there is no APIKey, and none is taken from the environment: give one")
	case !slices.Contains([]Thinking{"", ThinkingAdaptive, ThinkingBetweenTools, ThinkingOff}, o.Thinking):
		return fmt.Errorf("there is no Thinking %q: use %q, %q or %q, or leave it out",
			o.Thinking, ThinkingAdaptive, ThinkingBetweenTools, ThinkingOff)
	case o.ThinkingBudget != 0 && o.Thinking != "":
		return errors.New("both Thinking and ThinkingBudget are set: keep the one that the model supports")
	case o.ThinkingBudget != 0 && o.ThinkingBudget < minBudget:
		return fmt.Errorf("the ThinkingBudget is %d: use at least %d, or leave it out", o.ThinkingBudget, minBudget)
	}
	return nil
}

// A Model answers through the Messages API. It is safe for concurrent use.
type Model struct {
	api      modelapi.API
	thinking Thinking
	budget   int
	noCache  bool
	// messages is made without the SDK's client, which would look for credentials in the environment and in files.
	messages sdk.MessageService
}

var _ agents.Model = (*Model)(nil)

// New returns a model. It sends nothing yet.
func New(opts Options) (*Model, error) {
	api, err := modelapi.New(modelapi.API{
		BaseURL: cmp.Or(opts.BaseURL, defaultURL), Model: opts.Model, Key: opts.APIKey,
		MaxAttempts: opts.MaxAttempts, RetryWait: opts.RetryWait, Timeout: cmp.Or(opts.Timeout, defaultTimeout),
	}, defaultURL)
	if err = cmp.Or(err, opts.check()); err != nil {
		return nil, err
	}
	api.BaseURL = strings.TrimSuffix(api.BaseURL, "/v1") // Other APIs' addresses end so, and the SDK adds its own.

	// A redirect would take the conversation to any host, and the key to any port or subdomain of this one.
	client := *cmp.Or(opts.HTTPClient, new(http.Client))
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	options := []option.RequestOption{
		option.WithBaseURL(api.BaseURL), option.WithHTTPClient(&client), option.WithoutOpenTelemetry(),
		option.WithMaxRetries(0),        // The SDK does not retry a stream that has begun, so the model does all retries.
		option.WithStreamIdleTimeout(0), // A local server can be silent for minutes over a long prompt. Timeout bounds that.
	}
	if api.Key != "" {
		options = append(options, option.WithAPIKey(api.Key))
	}
	return &Model{
		api: api, thinking: opts.Thinking, budget: opts.ThinkingBudget, noCache: opts.NoCache,
		messages: sdk.MessageService{Options: options},
	}, nil
}

// Respond implements [agents.Model]. An answer that was cut short is an error, since half of
// a tool call could be half of a file. If the prompt has no MaxOutputTokens, the limit is 32,000 plus the ThinkingBudget.
// Only the older models take a Temperature. The others refuse it, which is an error too.
//
// Thinking goes into ProviderData. It is sent back unchanged to the same Model at the same BaseURL, for as
// long as the API accepts it: while the instructions, the tools and the messages before it stay the same.
func (m *Model) Respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	return m.api.Answer(ctx, prompt, m.answer)
}

func (m *Model) answer(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	if problem := m.problem(prompt); problem != "" {
		return agents.Message{}, fmt.Errorf("%w: %s", agents.ErrConfig, problem)
	}
	message, err := m.answerWith(ctx, prompt, false)
	if errors.Is(err, errThinkingRefused) {
		// The client cannot always foresee this, as when the key is now another account's. Sending the same thinking would fail for good.
		return m.answerWith(ctx, prompt, true)
	}
	return message, err
}

// answerWith makes one request, with its retries. forget leaves out all earlier thinking, now and from then on.
func (m *Model) answerWith(ctx context.Context, prompt agents.Prompt, forget bool) (agents.Message, error) {
	history := m.transcribe(prompt, forget)
	params, err := m.request(prompt, history)
	if err != nil {
		return agents.Message{}, err
	}
	var spent agents.Usage
	for attempt := 0; ; attempt++ {
		reply := m.stream(ctx, params, prompt.OnText, temperatureOptions(prompt.Temperature))
		spent = spent.Plus(reply.usage())
		err := m.failure(reply, history.hasThinking)
		if err == nil {
			message := reply.message()
			message.Usage, message.ProviderData = spent, history.keep(message, reply.Content)
			return message, nil
		}
		if attempt+1 == m.api.MaxAttempts || !m.pause(ctx, attempt, reply, err) {
			return agents.Message{Role: agents.RoleAssistant, Text: reply.text, Usage: spent}, err
		}
	}
}

// pause waits until the next attempt, and reports whether there is to be one.
func (m *Model) pause(ctx context.Context, attempt int, failed reply, cause error) bool {
	passing := errors.Is(cause, agents.ErrOverloaded) || errors.Is(cause, agents.ErrModelFailed)
	if !passing || ctx.Err() != nil || failed.forbidsRetry() || modelapi.AsksTooLongAWait(ctx, failed.response) {
		return false
	}
	select {
	case <-time.After(m.api.Pause(attempt, failed.response)):
		return true
	case <-ctx.Done():
		return false
	}
}
