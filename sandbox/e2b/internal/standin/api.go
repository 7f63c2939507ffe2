package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	running = "running"
	paused  = "paused"
	maxLife = time.Hour
	maxPage = 100
)

// envdVersions maps each template to the version of its envd.
var envdVersions = map[string]string{"base": "0.6.13", "furnished": "0.6.13", "ancient": "0.4.3"}

// A record is one sandbox. Its exported fields are those of a listing.
type record struct {
	ID          string            `json:"sandboxID"`
	Template    string            `json:"templateID"`
	Client      string            `json:"clientID"`
	StartedAt   time.Time         `json:"startedAt"`
	EndAt       time.Time         `json:"endAt"`
	CPUs        int               `json:"cpuCount"`
	MemoryMB    int               `json:"memoryMB"`
	DiskMB      int               `json:"diskSizeMB"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	State       string            `json:"state"`
	EnvdVersion string            `json:"envdVersion"`

	token    string
	internet *bool
	public   bool
	machine  *machine
}

// opened is the answer to a create or a connect.
func (r *record) opened() any {
	return map[string]any{
		"sandboxID": r.ID, "templateID": r.Template, "clientID": r.Client, "envdVersion": r.EnvdVersion,
		"envdAccessToken": r.token, "domain": nil,
	}
}

func (s *Service) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]http.HandlerFunc{
		"GET /v2/sandboxes":            s.listLocked,
		"POST /sandboxes":              s.createLocked,
		"GET /sandboxes/{id}":          s.withSandbox(describe),
		"DELETE /sandboxes/{id}":       s.withSandbox(s.deleteLocked),
		"POST /sandboxes/{id}/timeout": s.withSandbox(s.setTimeoutLocked),
		"POST /sandboxes/{id}/connect": s.withSandbox(s.connectLocked),
		"POST /sandboxes/{id}/pause":   s.withSandbox(pause),
		// Newer clients than the spec use these.
		"POST /v2/sandboxes":              s.createLocked,
		"POST /v2/sandboxes/{id}/connect": s.withSandbox(s.connectLocked),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-API-Key") != Key {
				Refuse(w, http.StatusUnauthorized, "Invalid API key")
				return
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			serve(w, r)
		})
	}
	mux.HandleFunc(processService, s.forward)
	return mux
}

func (s *Service) withSandbox(serve func(http.ResponseWriter, *http.Request, *record)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if found := s.findLocked(r.PathValue("id")); found != nil {
			serve(w, r, found)
		} else {
			Refuse(w, http.StatusNotFound, "no such sandbox")
		}
	}
}

// parse reads a request's body, or refuses the request.
func parse(w http.ResponseWriter, r *http.Request, into any) bool {
	if r.Header.Get("Content-Type") != "application/json" {
		Refuse(w, http.StatusBadRequest, "the body must be application/json")
		return false
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err != nil {
		Refuse(w, http.StatusBadRequest, "the body is wrong: %v", err)
	}
	return err == nil
}

type timeoutBody struct {
	Timeout *int32 `json:"timeout"`
}

func (b timeoutBody) duration() time.Duration {
	return time.Duration(*cmp.Or(b.Timeout, new(int32(15)))) * time.Second
}

// admitLocked refuses a sandbox that is to start running, if the plan does not allow that.
func (s *Service) admitLocked(w http.ResponseWriter, timeout time.Duration) bool {
	most := cmp.Or(s.opts.MaxSandboxes, 20)
	active := slices.DeleteFunc(slices.Clone(s.sandboxes), func(r *record) bool { return r.State == paused })
	switch {
	case timeout <= 0 || timeout > maxLife:
		Refuse(w, http.StatusBadRequest, "the timeout must be above 0, and at most 1 hour")
	case len(active) >= most: // Unlike a rate limit, this has no Retry-After.
		Refuse(w, http.StatusTooManyRequests, "the team may run %d at once", most)
	default:
		return true
	}
	return false
}

func (s *Service) createLocked(w http.ResponseWriter, r *http.Request) {
	var body struct {
		timeoutBody
		Template string            `json:"templateID"`
		Metadata map[string]string `json:"metadata"`
		Secure   bool              `json:"secure"`
		Internet *bool             `json:"allow_internet_access"`
		Network  struct {
			Public *bool `json:"allowPublicTraffic"`
		} `json:"network"`
	}
	if !parse(w, r, &body) {
		return
	}
	secure, public := body.Secure || strings.HasPrefix(r.URL.Path, "/v2/"), body.Network.Public == nil || *body.Network.Public
	switch {
	case body.Template == "" || strings.ContainsAny(body.Template, " \n"):
		Refuse(w, http.StatusBadRequest, "that is no template's name")
		return
	case envdVersions[body.Template] == "":
		Refuse(w, http.StatusNotFound, "template '%s' not found", body.Template)
		return
	case !public && !secure:
		Refuse(w, http.StatusBadRequest, "a sandbox that is not public must be secure")
		return
	case !s.admitLocked(w, body.duration()):
		return
	}
	now := s.nowLocked()
	made := &record{
		ID: "i" + strings.ToLower(rand.Text()[:20]), Template: body.Template, Client: "standin", StartedAt: now, EndAt: now.Add(body.duration()),
		CPUs: 2, MemoryMB: 512, DiskMB: 1024, Metadata: body.Metadata, State: running, EnvdVersion: envdVersions[body.Template],
		internet: body.Internet, public: public,
	}
	if secure {
		made.token = rand.Text()
	}
	var err error
	made.machine, err = boot(blueprint{Root: s.opts.Dir, Envd: s.opts.Envd, Token: made.token, Furnished: made.Template == "furnished"})
	if err != nil {
		Refuse(w, http.StatusInternalServerError, "no machine starts: %v", err)
		return
	}
	s.sandboxes = append(s.sandboxes, made)
	reply(w, http.StatusCreated, made.opened())
}

func describe(w http.ResponseWriter, _ *http.Request, found *record) {
	reply(w, http.StatusOK, struct {
		*record
		Token    string `json:"envdAccessToken,omitempty"`
		Internet *bool  `json:"allowInternetAccess"`
	}{found, found.token, found.internet})
}

func (s *Service) deleteLocked(w http.ResponseWriter, _ *http.Request, found *record) {
	s.killLocked(func(r *record) bool { return r == found })
	w.WriteHeader(http.StatusNoContent)
}

// endLocked returns when a timeout that is set now runs out. Nothing takes a sandbox past the plan's limit.
func (s *Service) endLocked(r *record, timeout time.Duration) time.Time {
	now := s.nowLocked()
	return now.Add(min(timeout, r.StartedAt.Add(maxLife).Sub(now)))
}

func (s *Service) setTimeoutLocked(w http.ResponseWriter, r *http.Request, found *record) {
	var body timeoutBody
	switch {
	case !parse(w, r, &body):
	case body.Timeout == nil || *body.Timeout < 0:
		Refuse(w, http.StatusBadRequest, "the timeout must be 0 or more")
	case found.State == paused:
		Refuse(w, http.StatusNotFound, "no such running sandbox")
	default:
		found.EndAt = s.endLocked(found, body.duration())
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *Service) connectLocked(w http.ResponseWriter, r *http.Request, found *record) {
	var body timeoutBody
	switch {
	case !parse(w, r, &body):
	case body.duration() > maxLife:
		Refuse(w, http.StatusBadRequest, "the timeout must be at most 1 hour")
	case found.State == running:
		if end := s.endLocked(found, body.duration()); end.After(found.EndAt) {
			found.EndAt = end
		}
		reply(w, http.StatusOK, found.opened())
	case s.admitLocked(w, body.duration()):
		found.State, found.StartedAt = running, s.nowLocked()
		found.EndAt = found.StartedAt.Add(body.duration())
		reply(w, http.StatusCreated, found.opened())
	}
}

// pause cuts the machine off. Its processes are not frozen.
func pause(w http.ResponseWriter, _ *http.Request, found *record) {
	if found.State == paused {
		Refuse(w, http.StatusConflict, "it is paused already")
		return
	}
	found.State = paused
	found.machine.cutOff()
	w.WriteHeader(http.StatusNoContent)
}

// listLocked goes from the newest to the oldest. A page's token is the start time of its last sandbox.
func (s *Service) listLocked(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	pairs, badEscape := url.QueryUnescape(query.Get("metadata")) // The service undoes one more escape than its spec says.
	filter, badFilter := url.ParseQuery(pairs)
	limit, badLimit := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(maxPage)))
	before, badToken := time.Parse(time.RFC3339Nano, cmp.Or(query.Get("nextToken"), "9999-01-01T00:00:00Z"))
	if cmp.Or(badEscape, badFilter, badLimit, badToken) != nil || limit < 1 || limit > maxPage || (query.Has("metadata") && len(filter) == 0) {
		Refuse(w, http.StatusBadRequest, "the query is wrong")
		return
	}
	states := strings.Split(cmp.Or(query.Get("state"), running+","+paused), ",")
	page := []*record{}
	for _, found := range slices.Backward(s.sandboxes) {
		wanted := slices.Contains(states, found.State) && found.StartedAt.Before(before)
		for name := range filter {
			wanted = wanted && found.Metadata[name] == filter.Get(name)
		}
		if wanted {
			page = append(page, found)
		}
	}
	// A resume resets the start time.
	slices.SortStableFunc(page, func(a, b *record) int { return b.StartedAt.Compare(a.StartedAt) })
	limit = min(limit, cmp.Or(s.opts.PageSize, maxPage))
	if len(page) > limit {
		page = page[:limit]
		w.Header().Set("X-Next-Token", page[limit-1].StartedAt.Format(time.RFC3339Nano))
	}
	reply(w, http.StatusOK, page)
}
