package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/process/ends"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

const (
	defaultTimeout = 2 * time.Minute
	maxTimeout     = 24 * time.Hour
	// maxOffloadedOutput is how much of each of a command's streams is kept if the result will be offloaded.
	maxOffloadedOutput = 32 << 20
)

type executeArgs struct {
	Command string  `json:"command" jsonschema:"a shell command line"`
	Cwd     string  `json:"cwd,omitempty" jsonschema:"the folder to run in; by default the workspace"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds until it is killed; by default 120"`
}

// offloadingKey is the context key of a bool that says whether a tool call's result may be offloaded.
type offloadingKey struct{}

// A runner runs a command to its end. Nil means the sandbox's own.
type runner func(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error)

func (run runner) execute(ctx context.Context, files *lifecycle.FS, args executeArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", errors.New("command is empty: give a shell command line")
	}
	if args.Timeout < 0 || args.Timeout > maxTimeout.Seconds() {
		return "", fmt.Errorf("timeout must be between 0 and %v seconds", maxTimeout.Seconds())
	}
	timeout := cmp.Or(time.Duration(args.Timeout*float64(time.Second)), defaultTimeout)
	result, err := run.keepingEnds(ctx, files, sandbox.Command{Script: args.Command, Dir: args.Cwd, Timeout: timeout})
	var parts []string
	if len(result.Stdout) > 0 {
		parts = append(parts, strings.TrimSuffix(string(result.Stdout), "\n"))
	}
	if len(result.Stderr) > 0 {
		parts = append(parts, "[stderr]", strings.TrimSuffix(string(result.Stderr), "\n"))
	}
	if result.Truncated {
		parts = append(parts, "[the rest of the output is cut]")
	}
	if err == nil {
		parts = append(parts, fmt.Sprintf("[exit code %d]", result.ExitCode))
	}
	return strings.ToValidUTF8(strings.Join(parts, "\n"), "\ufffd"), err
}

// keepingEnds runs cmd, and leaves out the middle of a stream that is too long.
func (run runner) keepingEnds(ctx context.Context, files *lifecycle.FS, cmd sandbox.Command) (result sandbox.Result, err error) {
	offloading, limit := ctx.Value(offloadingKey{}) == true, sandbox.DefaultMaxOutput
	if offloading {
		limit = maxOffloadedOutput
	}
	stdout, stderr := &ends.Buffer{Limit: limit}, &ends.Buffer{Limit: limit}
	if run == nil {
		cmd.Stdout, cmd.Stderr = stdout, stderr
		result, err = files.Execute(ctx, cmd)
	} else {
		// The caller's runner captures the output itself, since it may want to read or change it.
		cmd.MaxOutput = maxOffloadedOutput
		result, err = run(ctx, cmd)
		if offloading {
			return result, err
		}
		_, _ = stdout.Write(result.Stdout)
		_, _ = stderr.Write(result.Stderr)
	}
	result.Stdout, result.Stderr = stdout.Bytes(), stderr.Bytes()
	return result, err
}
