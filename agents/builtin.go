package agents

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

type (
	readArgs struct {
		Path   string `json:"path" jsonschema:"relative to the workspace"`
		Offset int    `json:"offset,omitempty" jsonschema:"how many lines to skip"`
		Limit  int    `json:"limit,omitempty" jsonschema:"how many lines to read; by default 2000"`
	}
	writeArgs struct {
		Path    string `json:"path" jsonschema:"relative to the workspace; missing folders are made"`
		Content string `json:"content" jsonschema:"the whole new content"`
	}
	listArgs struct {
		Path string `json:"path,omitempty" jsonschema:"relative to the workspace; by default the workspace"`
	}
)

// A fileTool is one of the built-in tools, on whichever sandbox it is given.
type fileTool[Args any] func(ctx context.Context, files *lifecycle.FS, args Args) (string, error)

// A reach is how a built-in tool gets to its sandbox, for one call.
type reach func(ctx context.Context, use func(context.Context, *lifecycle.FS) error) error

// reachAgent uses the sandbox of the invocation that the call is part of.
func reachAgent(ctx context.Context, use func(context.Context, *lifecycle.FS) error) error {
	files, err := Files(ctx)
	if err != nil {
		return err
	}
	return use(ctx, files)
}

// reachRequest acquires a sandbox for each call.
func reachRequest(manager *lifecycle.Manager, request lifecycle.Request) reach {
	files := lifecycle.NewFS()
	middleware := lifecycle.NewMiddleware(manager, files, lifecycle.MiddlewareOptions{})
	return func(ctx context.Context, use func(context.Context, *lifecycle.FS) error) error {
		return middleware.Wrap(lifecycle.WithRequest(ctx, request), func(ctx context.Context) error { return use(ctx, files) })
	}
}

func builtin[Args any](via reach, name, description string, run fileTool[Args]) Tool {
	return NewTool(name, description, func(ctx context.Context, args Args) (result string, err error) {
		err = via(ctx, func(ctx context.Context, files *lifecycle.FS) (err error) {
			result, err = run(ctx, files, args)
			return err
		})
		return result, err
	})
}

// The descriptions hold on every provider. On the local one, commands see the host's own /tmp, and no /workspace.
const (
	executeHelp = "Runs a shell command, and returns its output and exit code." +
		" It starts in the workspace, so use relative paths: /workspace may not exist for commands." +
		" What the file tools call /tmp is ${TMPDIR:-/tmp} here."
	filePaths = " A path under /tmp is in a private scratch folder, which commands see as ${TMPDIR:-/tmp}."
	// Each call of a host tool has a sandbox of its own.
	hostPaths = " Use a relative path: /tmp is not the host's, and is emptied after each call."
)

func sandboxTools(via reach, run runner) []Tool {
	return []Tool{
		builtin(via, string(workspace.ToolExecute), executeHelp, run.execute),
		builtin(via, string(workspace.ToolReadFile), "Reads a text file in the workspace."+filePaths, readFile),
		builtin(via, string(workspace.ToolWriteFile), "Makes or replaces a file in the workspace."+filePaths, writeFile),
		builtin(via, string(workspace.ToolListDir), "Lists a folder in the workspace."+filePaths, listDir),
	}
}

// agentTools is built once, since making a schema takes reflection.
var agentTools = sync.OnceValue(func() []Tool { return sandboxTools(reachAgent, nil) })

// The host tools. An agent on a shared workspace is refused any tool so named.
const (
	toolShell     = "shell"
	toolFileRead  = "file_read"
	toolFileWrite = "file_write"
)

func isHostTool(name string) bool {
	return slices.Contains([]string{toolShell, toolFileRead, toolFileWrite}, name)
}

// HostOptions configures [HostTools].
type HostOptions struct {
	// Dir is the host folder that they work in. The default is the current one.
	Dir string
	// UnsafeAllowHostCommands lets the shell tool run anything that the user can.
	UnsafeAllowHostCommands bool
}

// HostTools returns shell, file_read and file_write, which act on the host and not
// in the agent's sandbox. Attaching an agent to a shared workspace blocks them.
func HostTools(opts HostOptions) ([]Tool, error) {
	manager, err := folderManager(opts.Dir, opts.UnsafeAllowHostCommands)
	if err != nil {
		return nil, err
	}
	via := reachRequest(manager, lifecycle.Request{})
	return []Tool{
		builtin(via, toolShell, "Runs a shell command on the host.", runner(nil).execute),
		builtin(via, toolFileRead, "Reads a text file on the host."+hostPaths, readFile),
		builtin(via, toolFileWrite, "Makes or replaces a file on the host."+hostPaths, writeFile),
	}, nil
}

func readFile(ctx context.Context, files *lifecycle.FS, args readArgs) (string, error) {
	page, err := files.Read(ctx, args.Path, args.Offset, args.Limit)
	switch {
	case err != nil:
		return "", err
	case strings.Contains(page.Text, "\x00"):
		return "", fmt.Errorf("%s is a binary file: only text can be read", args.Path)
	case page.Text == "":
		return "[the file is empty]", nil
	case page.Next > 0:
		page.Text += fmt.Sprintf("[more follows: read on with offset %d]", page.Next)
	}
	return strings.ToValidUTF8(page.Text, "\ufffd"), nil
}

func writeFile(ctx context.Context, files *lifecycle.FS, args writeArgs) (string, error) {
	if err := files.Write(ctx, args.Path, args.Content); err != nil {
		return "", err
	}
	return fmt.Sprintf("Wrote %d bytes to %s.", len(args.Content), args.Path), nil
}

func listDir(ctx context.Context, files *lifecycle.FS, args listArgs) (string, error) {
	entries, err := files.List(ctx, cmp.Or(args.Path, "."))
	if err != nil {
		return "", err
	}
	lines := make([]string, len(entries))
	for i, entry := range entries {
		switch {
		case entry.Mode.IsDir():
			lines[i] = entry.Name + "/"
		case entry.Mode&fs.ModeSymlink != 0:
			lines[i] = entry.Name + " -> " + entry.LinkTarget
		default:
			lines[i] = fmt.Sprintf("%s (%d bytes)", entry.Name, entry.Size)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), "[the folder is empty]"), nil
}
