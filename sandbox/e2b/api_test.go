package e2b_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/e2b"
	"github.com/baton/baton/sandbox/e2b/internal/standin"
	"github.com/baton/baton/sandbox/internal/enginetest"
)

// failOnce answers the next such request itself.
func (r *rig) failOnce(begin, end string, fail func(http.ResponseWriter)) *atomic.Int32 {
	var failed atomic.Bool
	return r.on(begin, end, func(w http.ResponseWriter, request *http.Request, service http.Handler) {
		if failed.Swap(true) {
			service.ServeHTTP(w, request)
		} else {
			fail(w)
		}
	})
}

func limitFor(retryAfter string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", retryAfter)
		standin.Refuse(w, http.StatusTooManyRequests, "Rate limit exceeded")
	}
}

func TestABadKeyIsNamedAndNeverShown(t *testing.T) {
	r := newRig(t)
	requests := r.on("", "", func(w http.ResponseWriter, request *http.Request, _ http.Handler) {
		standin.Refuse(w, http.StatusUnauthorized, "%s is unknown", request.Header.Get("X-API-Key"))
	})
	for key, saying := range map[string]string{
		"":               "E2B_API_KEY is not set: export one",
		"e2b_\nsecret":   "E2B_API_KEY has a character that no key has",
		"e2b_secret\r\n": "E2B refuses the key in E2B_API_KEY (401: [$E2B_API_KEY] is unknown): export one",
	} {
		r.setEnv("E2B_API_KEY=" + key)
		err := r.open().Probe(t.Context())
		if enginetest.WantError(t, err, e2b.ErrKey, saying); !errors.Is(err, sandbox.ErrUnavailable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("the error is %v", err)
		}
	}
	if requests.Load() != 1 {
		t.Errorf("it made %d requests, and only one key could be sent", requests.Load())
	}
}

func TestTheKeyGoesOnlyToTheAPI(t *testing.T) {
	r := newRig(t)
	toSandbox := r.on("POST /process", "", func(w http.ResponseWriter, request *http.Request, service http.Handler) {
		if request.Header.Get("X-API-Key") != "" {
			t.Error("the sandbox was sent the key")
		}
		service.ServeHTTP(w, request)
	})
	if r.create(sandbox.Spec{}); toSandbox.Load() == 0 {
		t.Error("no request to the sandbox was seen")
	}

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	r.failOnce("", "", func(w http.ResponseWriter) {
		w.Header().Set("Location", elsewhere.URL)
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
	enginetest.WantError(t, r.open().Probe(t.Context()), sandbox.ErrUnavailable, "check E2B_API_URL")
}

func TestAWrongAddressIsNamed(t *testing.T) {
	r := newRig(t)
	page := func(w http.ResponseWriter) { _, _ = io.WriteString(w, "<html>Welcome</html>") }
	r.failOnce("", "", page)
	enginetest.WantError(t, r.open().Probe(t.Context()), sandbox.ErrUnavailable, "does not answer as E2B's API does")
	r.failOnce("POST", "/Start", page)
	r.wantRefusal(sandbox.Spec{}, sandbox.ErrUnavailable, "check E2B_SANDBOX_URL")
	r.failOnce("", "", func(http.ResponseWriter) { panic(http.ErrAbortHandler) })
	enginetest.WantError(t, r.open().Probe(t.Context()), sandbox.ErrUnavailable, "E2B does not answer at 127.0.0.1:")
	r.setEnv("E2B_API_URL=" + r.URL + "/dashboard")
	enginetest.WantError(t, r.open().Probe(t.Context()), sandbox.ErrUnavailable, "does not answer as E2B's API does")
}

func TestAShortRateLimitIsWaitedOutAndALongOneIsNamed(t *testing.T) {
	r := newRig(t)
	var said string
	r.opts.Report = func(_ context.Context, status string) { said += status }
	creates := r.failOnce("POST", "/sandboxes", limitFor("1"))
	r.create(sandbox.Spec{})
	if creates.Load() != 2 || len(r.Sandboxes()) != 1 || said != "Waiting 1s for E2B's rate limit" {
		t.Errorf("%d creates made %+v, and it said %q", creates.Load(), r.Sandboxes(), said)
	}

	r.failOnce("POST", "/sandboxes", limitFor("90"))
	r.wantRefusal(sandbox.Spec{}, e2b.ErrLimit, "try again in 1m30s")
	r.failOnce("GET", "", limitFor("Fri, 01 Jan 2100 00:00:00 GMT"))
	r.wantRefusal(sandbox.Spec{}, e2b.ErrLimit, "limits your team's requests")
	endless := r.on("GET", "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { limitFor("0")(w) })
	if r.wantRefusal(sandbox.Spec{}, e2b.ErrLimit, "limits your team's requests"); endless.Load() != 4 {
		t.Errorf("it asked %d times", endless.Load())
	}
	r.Intercept(nil)
}

func TestTheLimitOnSandboxesIsNamed(t *testing.T) {
	t.Parallel()
	r := startRig(t, standin.Options{MaxSandboxes: 1})
	r.create(sandbox.Spec{})
	r.wantRefusal(sandbox.Spec{}, e2b.ErrLimit, "no more sandboxes (429: the team may run 1 at once): stop one")
}

func TestACreateIsNeverRepeatedAndLeavesNothing(t *testing.T) {
	r := newRig(t)
	for saying, fail := range map[string]func(http.ResponseWriter){
		"E2B has failed (504": func(w http.ResponseWriter) { w.WriteHeader(http.StatusGatewayTimeout) },
		"E2B does not answer": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		creates := r.on("POST", "/sandboxes", func(w http.ResponseWriter, request *http.Request, service http.Handler) {
			service.ServeHTTP(httptest.NewRecorder(), request)
			fail(w)
		})
		if r.wantRefusal(sandbox.Spec{}, sandbox.ErrUnavailable, saying); creates.Load() != 1 {
			t.Errorf("it sent %d creates", creates.Load())
		}
	}
}

func TestAKillIsRepeated(t *testing.T) {
	r := newRig(t)
	sb := r.create(sandbox.Spec{})
	kills := r.failOnce("DELETE", "", func(w http.ResponseWriter) { w.WriteHeader(http.StatusInternalServerError) })
	if err := r.open().Kill(t.Context(), sb.ID()); err != nil || kills.Load() < 2 || len(r.Sandboxes()) > 0 {
		t.Errorf("after %d kills the service has %+v: %v", kills.Load(), r.Sandboxes(), err)
	}
}

func TestAMachineIsKilledThatNoListingHasYet(t *testing.T) {
	r := newRig(t)
	r.on("GET /v2/sandboxes", "", func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, "[]") })
	provider := r.open()
	sb := enginetest.Create(t, provider, sandbox.Spec{})
	if err := provider.Kill(t.Context(), sb.ID()); err != nil || len(r.Sandboxes()) > 0 {
		t.Errorf("the service has %+v: %v", r.Sandboxes(), err)
	}
}
