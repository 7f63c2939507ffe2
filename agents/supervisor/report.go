package supervisor

import (
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/report"
)

// Report returns a bug report on one sandbox, as Markdown. It works from the ledger
// when no supervisor answers, and holds no environment values.
func Report(ctx context.Context, opts control.Options, sandbox, version string) (string, error) {
	return report.Write(ctx, opts, sandbox, version)
}
