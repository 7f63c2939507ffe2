package promises

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/config"
)

func TestTheMCPTools(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	home, project := t.TempDir(), t.TempDir()
	baton := func(args ...string) *exec.Cmd {
		cmd := exec.Command(self, args...)
		cmd.Dir, cmd.Env = project, []string{"BATON_HOME=" + home, "HOME=" + home, "GORACE=atexit_sleep_ms=0"}
		return cmd
	}
	run := func(args ...string) {
		if out, err := baton(args...).CombinedOutput(); err != nil {
			t.Errorf("baton %q: %v\n%s", args, err, out)
		}
	}
	t.Cleanup(func() {
		run("rm", "api", "--force")
		run("server", "stop")
		must(t, os.RemoveAll(config.PathsIn(home).SocketDir()))
	})
	run("new", "api", "--unsafe-allow-host-commands")

	var lines []string
	for _, mode := range []string{"read_write", "read_only"} {
		run("attach", "api", mode, "--mode", mode)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: baton("mcp", "api", mode)}, nil)
		must(t, err)
		for tool, err := range session.Tools(t.Context(), nil) {
			must(t, err)
			lines = append(append(lines, tool.Name+": offered to "+mode), arguments(t, tool)...)
		}
		must(t, session.Close())
	}
	compare(t, "mcp.txt", lines)
}

func arguments(t *testing.T, tool *mcp.Tool) (lines []string) {
	var schema struct {
		Properties map[string]struct{ Type any }
		Required   []string
	}
	data, err := json.Marshal(tool.InputSchema)
	must(t, err)
	must(t, json.Unmarshal(data, &schema))
	for name, property := range schema.Properties {
		need := "optional"
		if slices.Contains(schema.Required, name) {
			need = "required"
		}
		lines = append(lines, fmt.Sprintf("%s: %s %v, %s", tool.Name, name, property.Type, need))
	}
	return lines
}
