package workspace

import "context"

// A draftGit gives a draft repositories of its own, which follow the workspace's. Without git, it does nothing.
// It keeps its own files in the draft's folder, under names that begin with "git".
type draftGit struct{}

func openGit(ctx context.Context, view *draftView, agent string, env []string) (*draftGit, error) {
	return &draftGit{}, nil
}

// follow brings in the workspace's commits, branches, index and settings, and keeps the draft's own.
// repositories are the paths of the folders that have a .git. With reset it first drops the draft's own.
func (g *draftGit) follow(ctx context.Context, repositories []string, reset bool) (notes []string, _ error) {
	return nil, nil
}

// unlanded counts the draft's commits that the workspace lacks. Its error is an ErrOtherBranch if the branches differ.
func (g *draftGit) unlanded(ctx context.Context) (commits int, _ error) { return 0, nil }

// land brings the draft's commits to the workspace, whose files have just landed. It can be repeated after a crash.
func (g *draftGit) land(ctx context.Context, landing *Landing) error { return nil }

// discard drops the draft's commits, and returns the workspace's ref that keeps them.
func (g *draftGit) discard(ctx context.Context) (ref string, _ error) { return "", nil }
