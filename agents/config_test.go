package agents_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

func TestRefusedConfigsSayWhatToUse(t *testing.T) {
	w, _ := newWorkspace(t)
	sb, manager := must(w.Sandbox()), newManager(t)
	named := func(name string) agents.Tool { return tool(name, nil) }
	garbled := named("garbled")
	garbled.Parameters = []byte("{")
	for advice, config := range map[string]agents.Config{
		"workspace.Options.Provider":   {Workspace: w, Backend: sb},
		"workspace.Options.Seed":       {Workspace: w, WorkspaceRoot: "."},
		"workspace.Manager":            {Workspace: w, Manager: manager},
		"a local provider":             {Workspace: w, SandboxMode: agents.SandboxLocalDev},
		"local.Options.RootDir":        {Backend: sb, WorkspaceRoot: "."},
		"leave Mode out":               {Backend: sb, Mode: workspace.ReadOnly},
		"set it on the local provider": {Workspace: w, UnsafeAllowHostCommands: true},
		"a Backend or a Manager":       {SandboxMode: agents.SandboxProvided},
		`use "local_dev"`:              {SandboxMode: "remote"},
		"MaxSteps cannot be negative":  {MaxSteps: -1},
		"Limit cannot be negative":     {Offload: &agents.OffloadPolicy{Limit: -1}},
		"give yours another name":      {Tools: []agents.Tool{named("execute")}},
		`two tools are named "x"`:      {Tools: []agents.Tool{named("x"), named("x")}},
		"a Name of up to 64 letters":   {Tools: []agents.Tool{named("two words")}},
		"give a JSON Schema":           {Tools: []agents.Tool{garbled}},
		"must be a struct":             {Tools: []agents.Tool{agents.NewTool("x", "", func(context.Context, int) (string, error) { return "", nil })}},
	} {
		config.Name, config.Model = "coder", obedient
		_, err := agents.New(config)
		wantErr(t, err, agents.ErrConfig)
		contains(t, err.Error(), advice)
	}
	for _, config := range []agents.Config{{Name: "coder"}, {Model: obedient}} {
		_, err := agents.New(config)
		wantErr(t, err, agents.ErrConfig)
	}
	equal(t, len(w.State().Agents), 0)
}

func TestOwnSandboxKeepsHostTools(t *testing.T) {
	for name, config := range map[string]agents.Config{
		"backend":   {Backend: must(newProvider(t).Create(t.Context(), sandbox.Spec{}))},
		"local_dev": {SandboxMode: agents.SandboxLocalDev, UnsafeAllowHostCommands: true},
		"root":      {WorkspaceRoot: t.TempDir(), UnsafeAllowHostCommands: true},
		"manager":   {Manager: newManager(t)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("SHELL", "/bin/sh")
			host := t.TempDir()
			config.Name, config.Model = "coder", obedient
			config.Tools = must(agents.HostTools(agents.HostOptions{Dir: host, UnsafeAllowHostCommands: true}))
			coder := must(agents.New(config))
			equal(t, offered(coder), writerTools+" shell file_read file_write")
			ctx := lifecycle.WithRequest(t.Context(), lifecycle.Request{User: "u1"})
			must(coder.Invoke(ctx, writeA+"\n"+`shell {"command":"printf host > b.txt"}`))
			equal(t, must(coder.Invoke(ctx, `execute {"command":"cat *.txt"}`)), "one\n[exit code 0]")
			equal(t, content(host, "b.txt"), "host")
			missing(t, host, "a.txt")
		})
	}
}

func TestHostCommandsNeedTheOptIn(t *testing.T) {
	dir := t.TempDir()
	coder := must(agents.New(agents.Config{Name: "coder", Model: obedient, WorkspaceRoot: dir, Tools: must(agents.HostTools(agents.HostOptions{Dir: dir}))}))
	for _, name := range []string{"execute", "shell"} {
		contains(t, ask(t, coder, name+` {"command":"touch ran"}`), "UnsafeAllowHostCommands")
	}
	missing(t, dir, "ran")
	ask(t, coder, writeA)
	equal(t, content(dir, "a.txt"), "one")
}

func TestAMistypedFolderIsNotMade(t *testing.T) {
	dir := t.TempDir()
	mistyped := filepath.Join(dir, "porject")
	_, err := must(agents.New(agents.Config{Name: "coder", Model: obedient, WorkspaceRoot: mistyped})).Invoke(t.Context(), writeA)
	wantErr(t, err, sandbox.ErrUnavailable)
	hostTools := must(agents.HostTools(agents.HostOptions{Dir: mistyped}))
	coder := must(agents.New(agents.Config{Name: "coder", Model: obedient, Tools: hostTools}))
	contains(t, ask(t, coder, `file_write {"path":"a.txt","content":""}`), "porject does not exist")
	missing(t, dir, "porject")
}
