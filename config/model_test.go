package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/baton/baton/config"
)

func builtinWith(t *testing.T, lines string) (config.Profile, error) {
	settings, err := load(t, "[profiles.builtin]\n"+lines)
	return settings.Profiles["builtin"], err
}

func TestAModelsSettings(t *testing.T) {
	for lines, want := range map[string]config.Profile{
		"":                  {},
		"temperature = 0":   {Temperature: new(0.0)},
		"temperature = 1.5": {Temperature: new(1.5)},
		"API = 'Anthropic'\nthinking = 'Adaptive'":                           {API: "anthropic", Thinking: "adaptive"},
		"api = 'anthropic'\nthinking = 'between-tools'":                      {API: "anthropic", Thinking: "between_tools"},
		"api = 'anthropic'\nthinking-budget = 1024\nmaxOutputTokens = 8_000": {API: "anthropic", ThinkingBudget: 1024, MaxOutputTokens: 8000},
	} {
		if got, err := builtinWith(t, lines); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads as %+v, %v", lines, got, err)
		}
	}
}

func TestMistakesInAModelsSettings(t *testing.T) {
	const anthropic = "api = 'anthropic'\n"
	for lines, want := range map[string]string{
		"api = 'antropic'":                                             `:2: api is "antropic": did you mean "anthropic"?`,
		"max_tokens = 9":                                               `did you mean "max_output_tokens"?`,
		"max_output_tokens = 0":                                        ":2: max_output_tokens is 0: use a positive number",
		"[profiles.claude]\ntemperature = 0":                           ":3: temperature is only for baton's own agent",
		"base = 'codex'\napi = 'openai'":                               ":3: api is only for baton's own agent",
		"temperature = '0.5'":                                          "write a number without quotes",
		"temperature = -1":                                             "from 0 to 2",
		"temperature = nan":                                            "from 0 to 2",
		"thinking = 'adaptive'":                                        `:2: thinking is for api = "anthropic"`,
		"thinking_budget = 2000":                                       `:2: thinking_budget is for api = "anthropic"`,
		anthropic + "temperature = 1.5":                                ":3: temperature is 1.5: use a number from 0 to 1",
		anthropic + "thinking = 'on'":                                  "use adaptive, between_tools or off",
		anthropic + "thinking_budget = 1000":                           "use at least 1024",
		anthropic + "thinking = 'adaptive'\ntemperature = 0":           ":4: temperature cannot be set for a model that thinks",
		anthropic + "thinking = 'off'\nthinking_budget = 2000":         "keep only one",
		anthropic + "thinking_budget = 2000\nmax_output_tokens = 2000": "use more than the thinking_budget of 2000",
	} {
		if _, err := builtinWith(t, lines); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", lines, err, want)
		}
	}
}
