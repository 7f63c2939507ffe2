package anthropic

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/internal/modelapi"
)

// A sealer keeps a running digest of a request, to tell whether earlier thinking can still be sent back. The newer models bind each
// thinking block to all that stood before it, and refuse it if that changes, as when an agent gets another mode and so other tools.
type sealer struct {
	// before is the digest of the request so far.
	before string
	// bindsHistory is false for the models that take a budget. They check no history, and demand their thinking back in a tool loop.
	bindsHistory bool
}

func (m *Model) sealer(prompt agents.Prompt) sealer {
	s := sealer{before: digest(m.api.BaseURL, m.api.Model), bindsHistory: m.budget == 0}
	if s.bindsHistory {
		s.before = digest(s.before, prompt.Instructions)
		for _, tool := range prompt.Tools {
			s.before = digest(s.before, tool.Name, tool.Description, modelapi.Replayable(tool.Parameters))
		}
	}
	return s
}

// seal returns the digest of the next message together with all that stands before it.
func (s *sealer) seal(message agents.Message) string {
	parts := []any{s.before, message.Role, message.Text, message.CallID, message.Failed}
	for _, call := range message.ToolCalls {
		parts = append(parts, call.ID, call.Name, modelapi.Replayable(call.Arguments))
	}
	return digest(parts...)
}

// add makes a message part of what later thinking is bound to. thinking is the seal of the thinking sent with it, if any.
func (s *sealer) add(message agents.Message, thinking string) {
	if s.bindsHistory {
		s.before = digest(s.seal(message), thinking)
	}
}

// digest goes by way of JSON, so that it stays the same for a conversation that a program has stored as JSON.
func digest(parts ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(parts) // Each part is text, a flag or valid JSON.
	return hex.EncodeToString(sum.Sum(nil))
}
