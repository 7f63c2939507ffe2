package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox"
)

// policyCheck returns nil if the policy has no check.
func (d *Draft) policyCheck() func(context.Context, Landing) error {
	policy := d.policy.Load()
	if policy == nil || policy.Check == "" {
		return nil
	}
	return func(ctx context.Context, _ Landing) error {
		var output outputEnd
		timeout := cmp.Or(policy.CheckTimeout, DefaultCheckTimeout)
		result, err := sandbox.Run(ctx, d.Sandbox(), sandbox.Command{
			Script: policy.Check, Timeout: timeout, EndSurvivors: true, Stdout: &output, Stderr: &output,
		})
		switch {
		case errors.Is(err, sandbox.ErrTimeout):
			return &CheckError{Line: policy.Check, Result: fmt.Sprintf("did not end within %v", timeout), Output: output.String()}
		case err != nil:
			return fmt.Errorf("nothing has landed: run the check %q: %w", policy.Check, err)
		case result.ExitCode != 0:
			return &CheckError{Line: policy.Check, Result: fmt.Sprintf("exited %d", result.ExitCode), Output: output.String()}
		}
		return nil
	}
}

// An outputEnd keeps the last lines of what is written to it.
type outputEnd struct {
	mu   sync.Mutex
	data []byte
	cut  bool
}

const maxCheckOutput = 4 << 10

func (o *outputEnd) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	if len(o.data) > maxCheckOutput {
		o.data, o.cut = append(o.data[:0], o.data[len(o.data)-maxCheckOutput:]...), true
	}
	return len(p), nil
}

func (o *outputEnd) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	data := o.data
	if _, rest, _ := bytes.Cut(data, []byte("\n")); o.cut && len(rest) > 0 { // The first line is only the end of one.
		data = rest
	}
	return strings.ToValidUTF8(string(data), "")
}
