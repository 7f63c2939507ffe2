// Package standin is the E2B service for tests: its API, its proxy to the sandboxes, and a machine for each of those.
//
// A machine is a set of Linux namespaces with no network, whose files are in memory but for a read-only view
// of this host's programs. In it runs the real envd, or a small one of this package's. Like the service the
// stand-in checks keys, tokens and limits. Unlike it, its API also refuses any field that it does not know.
package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"time"
)

// Key is the API key of its one team. It is made up.
const Key = "e2b_0123456789abcdef0123456789abcdef01234567"

// Options configures a [Service].
type Options struct {
	// Dir is an empty folder, on which each machine mounts its root where only it can see that.
	Dir string
	// Envd is the path of the real daemon, if that is to run.
	Envd string
	// MaxSandboxes is how many may run at once. The default is 20.
	MaxSandboxes int
	// PageSize shortens the pages of a listing.
	PageSize int
}

// A Service has a plan that allows a sandbox one hour, and the templates "base", "furnished", which has
// a file in /workspace, and "ancient", whose envd is old.
type Service struct {
	// URL is that of both the API and the sandboxes.
	URL string

	opts   Options
	server *httptest.Server

	mu        sync.Mutex
	ahead     time.Duration
	sandboxes []*record // oldest first
	intercept Interceptor
}

// An Interceptor gets each request first. It answers that itself, or lets the service.
type Interceptor func(w http.ResponseWriter, r *http.Request, service http.Handler)

// Start serves on loopback. The program must have called [BecomeMachine].
func Start(opts Options) *Service {
	s := &Service{opts: opts}
	routes := s.routes()
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.expireLocked()
		intercept := s.intercept
		s.mu.Unlock()
		if intercept == nil {
			routes.ServeHTTP(w, r)
		} else {
			intercept(w, r, routes)
		}
	}))
	s.URL = s.server.URL
	return s
}

// Close ends the service and its machines.
func (s *Service) Close() {
	s.Advance(2 * maxLife)
	s.server.CloseClientConnections()
	s.server.Close()
	for _, r := range s.sandboxes { // Those that are paused.
		r.machine.kill()
	}
}

// Env returns the variables that lead a client here.
func (s *Service) Env() []string {
	return []string{"E2B_API_KEY=" + Key, "E2B_DOMAIN=e2b.invalid", "E2B_API_URL=" + s.URL, "E2B_SANDBOX_URL=" + s.URL}
}

// Intercept replaces the interceptor. It may be nil.
func (s *Service) Intercept(intercept Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Advance lets d pass on the service's clock.
func (s *Service) Advance(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ahead += d
	s.expireLocked()
}

func (s *Service) nowLocked() time.Time { return time.Now().Add(s.ahead) }

func (s *Service) expireLocked() {
	s.killLocked(func(r *record) bool { return r.State == running && !s.nowLocked().Before(r.EndAt) })
}

func (s *Service) killLocked(doomed func(*record) bool) {
	s.sandboxes = slices.DeleteFunc(s.sandboxes, func(r *record) bool {
		dies := doomed(r)
		if dies {
			r.machine.kill()
		}
		return dies
	})
}

// A Sandbox is what a test can see of a running or paused sandbox.
type Sandbox struct {
	ID string
	// Left is the time until it expires.
	Left             time.Duration
	Internet, Public bool
}

// Sandboxes returns those that run or are paused, oldest first.
func (s *Service) Sandboxes() (all []Sandbox) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.sandboxes {
		all = append(all, Sandbox{r.ID, r.EndAt.Sub(s.nowLocked()), r.internet == nil || *r.internet, r.public})
	}
	return all
}

func (s *Service) findLocked(id string) *record {
	if i := slices.IndexFunc(s.sandboxes, func(r *record) bool { return r.ID == id }); i >= 0 {
		return s.sandboxes[i]
	}
	return nil
}

// forward takes a request to the daemon that its headers or its host name.
func (s *Service) forward(w http.ResponseWriter, r *http.Request) {
	id, port := r.Header.Get("E2b-Sandbox-Id"), r.Header.Get("E2b-Sandbox-Port")
	if name, _, _ := strings.Cut(r.Host, "."); strings.Contains(name, "-") {
		port, id, _ = strings.Cut(name, "-")
	}
	s.mu.Lock()
	var target *machine
	if found := s.findLocked(id); found != nil && found.State == running {
		target = found.machine
	}
	s.mu.Unlock()
	switch {
	case id == "" || port == "":
		Refuse(w, http.StatusBadRequest, "the request names no sandbox and port")
	case target == nil:
		Refuse(w, http.StatusBadGateway, "no such sandbox")
	case port != envdPort:
		Refuse(w, http.StatusBadGateway, "nothing listens on that port")
	default:
		target.ServeHTTP(w, r)
	}
}

// proxyTo passes requests on to an address, and their answers back as those come.
func proxyTo(address string, transport http.RoundTripper) http.Handler {
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", address },
		Transport: transport, FlushInterval: -1, ErrorLog: silent,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			Refuse(w, http.StatusBadGateway, "the sandbox does not answer: %v", err)
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The answer's start closes the request's own body, which the transport may be about to read once more.
		var body bytes.Buffer
		body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
		if _, err := body.ReadFrom(r.Body); err != nil {
			Refuse(w, http.StatusBadRequest, "the request was cut short")
			return
		}
		whole := r.Clone(r.Context())
		whole.Body = io.NopCloser(&body)
		proxy.ServeHTTP(w, whole)
	})
}

// Refuse answers with an error of the API's form.
func Refuse(w http.ResponseWriter, status int, format string, args ...any) {
	reply(w, status, map[string]any{"code": status, "message": fmt.Sprintf(format, args...)})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have left.
}
