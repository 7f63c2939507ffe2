package openai

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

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
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBody))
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
