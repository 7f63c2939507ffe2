// Package scripted is a stand-in for a model's API, against which the tests run real
// agent CLIs. It speaks Anthropic's Messages, OpenAI's Responses and Chat
// Completions, and Gemini's generateContent.
package scripted

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Model is an [http.Handler]. The zero value has no scripts.
type Model struct {
	mu      sync.Mutex
	scripts map[string]*Script
	replies int
}

// A Script is what the model does about one prompt: a step for each request, and
// then it says Done.
type Script struct {
	// Prompt is what to ask the agent. Done is the model's last word on it.
	Prompt, Done string

	model    *Model
	steps    []Step
	requests []Request
}

// A Request is what an agent sent.
type Request struct {
	// Body has the whole conversation, with the tools' results.
	Body  string
	Tools []string
}

var promptPattern, errandPattern = regexp.MustCompile(`job-\d{3}`), regexp.MustCompile(`errand-\d{3}`)

// Script adds a script.
func (m *Model) Script(steps ...Step) *Script { return m.add("job", steps) }

// Errand adds a script for a subagent, which [Delegate] starts.
func (m *Model) Errand(steps ...Step) *Script { return m.add("errand", steps) }

func (m *Model) add(kind string, steps []Step) *Script {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.scripts == nil {
		m.scripts = map[string]*Script{}
	}
	n := len(m.scripts) + 1
	s := &Script{Prompt: fmt.Sprintf("%s-%03d", kind, n), Done: fmt.Sprintf("finished-%03d", n), model: m, steps: steps}
	m.scripts[s.Prompt] = s
	return s
}

// Requests returns what the agent has sent about this prompt so far.
func (s *Script) Requests() []Request {
	s.model.mu.Lock()
	defer s.model.mu.Unlock()
	return slices.Clone(s.requests)
}

// next picks the step by the newest prompt in the conversation. A request that offers
// no tools, or wants a set format, is one that the agent makes for itself, as to find a title.
func (m *Model) next(body []byte, asked request) (step Step, id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replies++
	id = fmt.Sprint("scripted", m.replies)
	prompts, tools := promptPattern.FindAll(asked.conversation(), -1), asked.tools()
	if len(prompts) == 0 { // The conversation that gave an errand has its name too.
		prompts = errandPattern.FindAll(asked.conversation(), -1)
	}
	if len(prompts) == 0 || len(tools) == 0 || asked.Text.Format != nil {
		return Step{text: "Aside"}, id
	}
	s := m.scripts[string(prompts[len(prompts)-1])]
	if s == nil {
		return Step{text: "No script"}, id
	}
	seen := Request{Body: string(body)}
	for _, t := range tools {
		seen.Tools = append(seen.Tools, t.Name)
	}
	s.requests = append(s.requests, seen)
	if len(s.steps) > 0 {
		step = s.steps[0]
		if !step.fails { // An error stays, since agents retry.
			s.steps = s.steps[1:]
		}
	}
	step.text = s.Done
	return step, id
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if strings.Contains(strings.ToLower(r.URL.Path), "tokens") {
		send(w, http.StatusOK, `{"input_tokens":1,"totalTokens":1}`)
		return
	}
	api, known := dialectOf(r.URL.Path)
	var asked request
	if err != nil || !known || json.Unmarshal(body, &asked) != nil {
		send(w, http.StatusNotFound, `{}`)
		return
	}
	step, id := m.next(body, asked)
	if step.after != nil {
		select {
		case <-step.after:
		case <-r.Context().Done():
			return
		}
	}
	if step.fails {
		const refusal = `{"type":"error","error":{"code":400,"status":"INVALID_ARGUMENT","type":"invalid_request_error","message":%s}}`
		send(w, http.StatusBadRequest, fill(refusal, Failure))
		return
	}
	if step.overflows {
		send(w, http.StatusBadRequest, `{"type":"error","error":{"code":"context_length_exceeded","type":"invalid_request_error",`+
			`"message":"prompt is too long: 300000 tokens > 200000 maximum"}}`)
		return
	}
	answer := reply{id: id, text: step.text, stream: asked.Stream || strings.Contains(r.URL.Path, ":stream")}
	if step.call != nil {
		answer.call = step.call(api, asked.tools())
	} else if _, must := find(asked.tools(), "complete_task"); must { // Gemini CLI's subagents end in no other way.
		answer.call = &call{name: "complete_task", arguments: fill(`{"result":{"response":%s}}`, step.text)}
	}
	api.write(w, answer)
}

func send(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body)
}
