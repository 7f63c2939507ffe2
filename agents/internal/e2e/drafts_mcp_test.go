package e2e

import (
	"context"
	"strings"
	"testing"
)

func TestAnMCPClientIsToldWhatItsDraftMeans(t *testing.T) {
	u := withSandbox(t)
	u.ok("attach", "api", "helper", "--draft")
	client := u.mcp("helper")
	told := client.session.InitializeResult().Instructions
	if u.contains(told, "private draft", "you call end_turn"); strings.Contains(told, "waits") {
		t.Errorf("it is told to wait: %s", told)
	}
	describes := func(words string) {
		t.Helper()
		u.eventually("end_turn to say "+words, func() bool {
			listed, err := client.session.ListTools(context.Background(), nil)
			u.must(err)
			for _, tool := range listed.Tools {
				if tool.Name == "end_turn" {
					return strings.Contains(tool.Description, words)
				}
			}
			return false
		})
	}
	describes("Lands the changes")
	client.does("status", `{}`, "with a draft")
	u.ok("attach", "api", "helper", "--land", "review")
	describes("for review")
	u.ok("attach", "api", "helper", "--draft=false")
	describes("Ends your turn")
}
