package profile

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/config"
)

// The file is never made again.
func TestAConversationOfFormat1GoesOn(t *testing.T) {
	want := []agents.Message{
		{Role: agents.RoleUser, Text: "list it"},
		{Role: agents.RoleAssistant, ToolCalls: []agents.ToolCall{{ID: "1", Name: "list_dir", Arguments: []byte("{oops")}}},
		{Role: agents.RoleTool, CallID: "1", Failed: true, Text: "bad arguments"},
	}
	if got, err := recallBuiltin("testdata/format1", "s"); err != nil || !reflect.DeepEqual(got.Messages, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestEveryBuiltInProfileCanBeABase(t *testing.T) {
	for _, name := range Names(nil) {
		file := filepath.Join(t.TempDir(), "config.toml")
		if err := os.WriteFile(file, []byte("profiles.own.base = '"+name+"'"), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := config.Load(file); err != nil {
			t.Error(err)
		}
	}
}
