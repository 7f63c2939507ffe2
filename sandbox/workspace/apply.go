package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxNamed is how many paths one error names.
const maxNamed = 10

// apply takes the steps, with read-only folders writable meanwhile. beforeOpening is told which
// those are on the host, so that they can be closed again after a crash.
func (m *merge) apply(ctx context.Context, beforeOpening func(sealedFolders) error) error {
	var hostSteps, sandboxSteps []step
	for _, s := range m.steps {
		switch {
		case s.done():
		case s.inSandbox:
			sandboxSteps = append(sandboxSteps, s)
		default:
			hostSteps = append(hostSteps, s)
		}
	}
	onHost, err := findSealed(ctx, m.host, hostSteps)
	if err != nil {
		return err
	}
	inSandbox, err := findSealed(ctx, m.sandbox, sandboxSteps)
	if err == nil && len(onHost) > 0 {
		err = beforeOpening(onHost)
	}
	if err != nil {
		return err
	}
	onHost.open(ctx, m.host)
	inSandbox.open(ctx, m.sandbox)
	sweepStaging(ctx, m.host, writtenFolders(hostSteps))
	sweepStaging(ctx, m.sandbox, writtenFolders(sandboxSteps))
	err = m.takeAll(ctx)
	ctx = context.WithoutCancel(ctx)
	return errors.Join(err, onHost.close(ctx, m.host), inSandbox.close(ctx, m.sandbox))
}

// takeAll takes the deletions, innermost first, and then the writes, outermost first. A path
// that fails holds up no other, unless the disk or the sandbox has failed.
func (m *merge) takeAll(ctx context.Context) error {
	deletions := slices.DeleteFunc(slices.Clone(m.steps), func(s step) bool { return s.new.Exists() })
	writes := slices.DeleteFunc(slices.Clone(m.steps), func(s step) bool { return !s.new.Exists() })
	slices.Reverse(deletions)

	var failures []error
	notEmptied := map[string]bool{} // the folders above a step that failed
	flushing := task.Begin(m.onTask, "Flushing paths", len(m.steps))
	defer flushing.End()
	for _, s := range slices.Concat(deletions, writes) {
		flushing.Step()
		if notEmptied[s.path] && !s.new.IsDir() {
			continue
		}
		err := m.take(ctx, s)
		if err == nil {
			continue
		}
		err = fmt.Errorf("flush %q: %w", s.path, err)
		if ctx.Err() != nil || errors.Is(err, sandbox.ErrUnavailable) || errors.Is(err, sandbox.ErrNotFound) {
			return errors.Join(summarize(failures), err)
		}
		failures = append(failures, err)
		for _, dir := range lineage(path.Dir(s.path)) {
			notEmptied[dir] = true
		}
	}
	return summarize(failures)
}

func summarize(failures []error) error {
	if more := len(failures) - maxNamed; more > 0 {
		failures = append(failures[:maxNamed], fmt.Errorf("and %d more, which a dry run lists", more))
	}
	return errors.Join(failures...)
}

// take carries out one step, and records it in the baseline. If the path has changed since the plan, it becomes a conflict.
func (m *merge) take(ctx context.Context, s step) error {
	if slices.ContainsFunc(m.Conflicts, func(c Conflict) bool { return tree.Within(s.path, c.Path) }) {
		return nil
	}
	if s.done() {
		m.record(s.path, s.new)
		return nil
	}
	// Somebody may have saved the file since it was compared.
	from, to := m.sides(s)
	now, err := tree.Stat(ctx, to, s.path)
	if err != nil {
		return err
	}
	if now.Exists() && !now.IsDir() && s.moved(now) {
		m.onHost[s.path] = now
		m.conflict(s.path)
		return nil
	}

	written := true
	switch {
	case !s.new.Exists():
		written, err = tree.Remove(ctx, to, s.old)
	case s.merged != nil:
		err = tree.Put(ctx, to, s.merged.Entry, bytes.NewReader(s.merged.content), true)
	case s.new.IsFile():
		s.new.ModTime = time.Time{} // Build tools on that side must see it as new.
		s.new, err = tree.CopyFile(ctx, from, to, s.new)
	default:
		err = tree.Put(ctx, to, s.new, nil, true)
	}
	if err == nil && s.new.IsDir() {
		err = setFolderPerm(ctx, to, s.path, s.new.Mode.Perm()|ownerAll)
	}
	if err != nil {
		return err
	}
	m.record(s.path, s.new)
	if written {
		m.report(s)
	}
	return nil
}

// moved reports whether the path is no longer as it was when the step was planned.
// Something that no walk lists, such as a FIFO, does not count, and so is replaced.
func (s step) moved(now tree.Entry) bool {
	if !now.IsFile() && !now.IsLink() {
		return false
	}
	return !s.old.Exists() || now.Mode != s.old.Mode || now.Size != s.old.Size || !now.ModTime.Equal(s.old.ModTime)
}

// syncHost puts the host's changed folders on the disk, before a baseline lists them. Each file was synced as it was written.
func (m *merge) syncHost(ctx context.Context) error {
	for _, dir := range slices.Sorted(maps.Keys(m.unsynced)) {
		_, isFolder, err := folderMode(ctx, m.host, dir)
		if isFolder {
			err = m.host.SyncFolder(ctx, dir)
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) { // Nothing was written in a folder that is closed to us.
			return err
		}
	}
	return nil
}
