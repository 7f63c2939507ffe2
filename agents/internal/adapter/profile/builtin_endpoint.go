package profile

import (
	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/anthropic"
	"github.com/baton/baton/agents/openai"
	"github.com/baton/baton/config"
)

// An Endpoint is the built-in agent's model. Its fields are as in [config.Profile].
type Endpoint struct {
	API, URL, Model, KeyEnv string

	Temperature     *float64
	MaxOutputTokens int
	Thinking        anthropic.Thinking
	ThinkingBudget  int
}

func endpointOf(p config.Profile) Endpoint {
	return Endpoint{
		API: p.API, URL: p.URL, Model: p.Model, KeyEnv: p.KeyEnv,
		Temperature: p.Temperature, MaxOutputTokens: p.MaxOutputTokens,
		Thinking: anthropic.Thinking(p.Thinking), ThinkingBudget: p.ThinkingBudget,
	}
}

func (e Endpoint) isAnthropic() bool { return e.API == "anthropic" }

// lacks names the settings that must still be set, for the middle of a sentence. It is empty if the endpoint is complete.
func (e Endpoint) lacks() string {
	switch {
	case !e.isAnthropic() && (e.URL == "" || e.Model == ""):
		return "url and model"
	case e.Model == "":
		return "model"
	case e.URL == "" && e.KeyEnv == "":
		return `key_env to the variable with your key, such as "ANTHROPIC_API_KEY",`
	}
	return ""
}

// open returns the endpoint's client. It sends nothing yet.
func (e Endpoint) open(key string) (agents.Model, error) {
	if e.isAnthropic() {
		return anthropic.New(anthropic.Options{
			BaseURL: e.URL, Model: e.Model, APIKey: key, Thinking: e.Thinking, ThinkingBudget: e.ThinkingBudget,
		})
	}
	return openai.New(openai.Options{BaseURL: e.URL, Model: e.Model, APIKey: key})
}
