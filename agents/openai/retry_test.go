package openai_test

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/baton/baton/agents/openai"
)

func drops(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func dropsMidway(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, `{"choices":`)
}

func TestPassingFailuresAreRetried(t *testing.T) {
	s := serve(t, refuses(429, "slow down"), refuses(500, "oops"), raw(502, "<html>"), raw(503, ""), raw(504, ""), drops, dropsMidway, says("hi"))
	if reply, err := s.model(t, openai.Options{MaxAttempts: 8}).Respond(t.Context(), hello); reply.Text != "hi" || err != nil {
		t.Errorf("Respond = %q, %v", reply.Text, err)
	}
	s.wantRequests(t, 8)
}

func TestRetriesAreBounded(t *testing.T) {
	for attempts, want := range map[int]int{0: 5, 1: 1, 2: 2} {
		s := serve(t, refuses(500, "out of memory"))
		_, err := s.model(t, openai.Options{MaxAttempts: attempts}).Respond(t.Context(), hello)
		wantFailure(t, err, "500", "out of memory", "try again later")
		s.wantRequests(t, want)
	}
}

func TestOtherRefusalsAreNotRetried(t *testing.T) {
	for status, fix := range map[int]string{400: "supports tools", 401: "APIKey", 402: "quota", 403: "APIKey", 404: "/v1", 413: "context", 422: "supports tools"} {
		s := serve(t, refuses(status, "the reason"))
		_, err := s.model(t, openai.Options{}).Respond(t.Context(), hello)
		wantFailure(t, err, strconv.Itoa(status), "the reason", fix)
		s.wantRequests(t, 1)
	}
}

// Nothing is timed: in each case the wait that must lose is an hour long.
func TestRetryAfterWins(t *testing.T) {
	date := func(from time.Duration) string { return time.Now().Add(from).UTC().Format(http.TimeFormat) }
	for _, status := range []int{429, 500, 502, 503} {
		for _, soon := range []string{"0", date(-time.Hour)} {
			s := serve(t, retryAfter(soon, status), says("hi"))
			if _, err := s.model(t, openai.Options{RetryWait: time.Hour, Timeout: time.Minute}).Respond(t.Context(), hello); err != nil {
				t.Fatalf("%d with Retry-After %s: %v", status, soon, err)
			}
		}
		for _, late := range []string{"3600", date(time.Hour)} {
			s := serve(t, retryAfter(late, status), says("too early"))
			_, err := s.model(t, openai.Options{}).Respond(t.Context(), hello)
			wantFailure(t, err, strconv.Itoa(status), "busy")
			s.wantRequests(t, 1)
		}
	}
}
