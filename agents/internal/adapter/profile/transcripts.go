package profile

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"time"
)

// No CLI documents its transcript. A line that has another form than these expect counts for nothing.

var claudeTranscript = transcript{
	marks: []string{`"type":"assistant"`, `"type":"cost-state"`}, lags: true,
	subagents: func(p payload) string { return filepath.Join(strings.TrimSuffix(p.Transcript, ".jsonl"), "subagents") },
	parse: func(data []byte) entry {
		var line struct {
			Type, SessionID string
			Timestamp       time.Time
			// TotalCostUSD is written as the CLI exits.
			TotalCostUSD *float64
			Message      struct {
				ID    string
				Stop  string `json:"stop_reason"`
				Usage struct {
					Uncached int64 `json:"input_tokens"`
					Read     int64 `json:"cache_read_input_tokens"`
					Written  int64 `json:"cache_creation_input_tokens"`
					Output   int64 `json:"output_tokens"`
				}
			}
		}
		if _ = json.Unmarshal(data, &line); line.Type != "assistant" {
			return entry{session: line.SessionID, cost: line.TotalCostUSD}
		}
		message, used := line.Message, line.Message.Usage
		return entry{
			at: line.Timestamp, call: modelCall{message.ID, used.Uncached + used.Read + used.Written, used.Output},
			final: message.Stop != "" && message.Stop != "tool_use",
		}
	},
}

// codexTranscript leaves the token_count events alone: they are sums over the whole thread, and wait for a call's tools to end.
var codexTranscript = transcript{
	marks: []string{`"type":"token_usage_record"`},
	parse: func(data []byte) entry {
		var line struct {
			Timestamp time.Time
			Payload   struct {
				ID    string `json:"response_id"`
				Usage struct {
					Input  int64 `json:"input_tokens"`
					Output int64 `json:"output_tokens"`
				}
			}
		}
		_ = json.Unmarshal(data, &line)
		return entry{at: line.Timestamp, call: modelCall{line.Payload.ID, line.Payload.Usage.Input, line.Payload.Usage.Output}}
	},
}

var geminiTranscript = transcript{
	marks:     []string{`"type":"gemini"`},
	subagents: func(p payload) string { return filepath.Join(filepath.Dir(p.Transcript), p.Session) },
	parse: func(data []byte) entry {
		var line struct {
			ID, Content string
			Timestamp   time.Time
			Tokens      struct{ Input, Tool, Output, Thoughts int64 }
		}
		_ = json.Unmarshal(data, &line)
		used := line.Tokens
		return entry{at: line.Timestamp, call: modelCall{line.ID, used.Input + used.Tool, used.Output + used.Thoughts}, said: line.Content}
	},
}
