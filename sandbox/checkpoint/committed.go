package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"path"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/linediff"
)

// Committed is a file in which an undo takes back what git has committed.
type Committed struct {
	Path string `json:"path"`
	// Lines are the committed lines that the undo removes, numbered as the file is now. There are none
	// if only a deletion was committed, or if the file was not compared by lines.
	Lines []LineRange `json:"lines"`
}

// String names the file and its lines, as "README.md (lines 3-4, 9)".
func (c Committed) String() string {
	var ranges []string
	for _, lines := range c.Lines {
		ranges = append(ranges, lines.String())
	}
	switch {
	case len(ranges) == 0:
		return c.Path
	case c.Lines[0].First == c.Lines[len(ranges)-1].Last:
		return fmt.Sprintf("%s (line %s)", c.Path, ranges[0])
	}
	return fmt.Sprintf("%s (lines %s)", c.Path, listSome(ranges))
}

// maxCompared is how many committed files are compared by lines, each of which costs a run of git.
const maxCompared = 100

// checkRepositories doubts an undo under which HEAD has moved, unless that was only by new commits.
// Then it finds which of their lines the undo takes back.
func (u *undo) checkRepositories(ctx context.Context, changes []pair) error {
	for _, move := range u.found.moves {
		if move.from.Commit == move.to.Commit && move.from.Operation == move.to.Operation {
			continue // As after `git switch -c`: the files still belong to that commit.
		}
		// inRepo holds the changes by their path from the top of the repository.
		var inRepo []repoChange
		for _, p := range changes {
			in, err := u.of(ctx, path.Dir(p.path))
			if err != nil {
				return err
			}
			if in.repoAt == move.at && in.Repo != nil {
				inRepo = append(inRepo, repoChange{p, in.Repo, in.Path(path.Base(p.path))})
			}
		}
		moved := fmt.Sprintf("git's HEAD has moved from %v to %v", move.from, move.to)
		if move.at != "." {
			moved = "in " + move.at + ", " + moved
		}
		sameBranch := move.from.Branch == move.to.Branch && move.from.Operation == move.to.Operation
		if len(inRepo) == 0 && (move.at != "." || (sameBranch && len(changes) > 0)) {
			continue
		}
		advanced := false
		var err error
		if sameBranch && len(inRepo) > 0 {
			advanced, err = u.findCommitted(ctx, move, inRepo)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			u.doubt("%s, and baton cannot tell what was committed (%v)", moved, err)
		case !advanced:
			u.doubt("%s, and baton changes only files, never HEAD", moved)
		}
	}
	return nil
}

type repoChange struct {
	pair
	repo *gitrepo.Repo
	// gitPath is from the top of the repository.
	gitPath string
}

// findCommitted reports whether HEAD has moved only by new commits. If so, it lists in the plan what the undo takes out of them.
func (u *undo) findCommitted(ctx context.Context, move headMove, changes []repoChange) (advanced bool, err error) {
	history, err := changes[0].repo.History(ctx, move.from.Commit, move.to.Commit)
	if err != nil || !history.Advanced {
		return false, err
	}
	compared := 0
	for _, change := range changes {
		if !history.Changed(change.gitPath) || change.withheld() == TooLarge {
			continue
		}
		lines, affected := []LineRange{}, true
		if compared < maxCompared {
			compared++
			if lines, affected, err = u.committedLines(ctx, history, change); err != nil {
				return false, err
			}
		}
		if affected {
			u.plan.Committed = append(u.plan.Committed, Committed{change.path, lines})
		}
	}
	return true, nil
}

// committedLines returns the lines of a file that the new commits added and the undo removes.
// The file is affected if there are any, or if the undo brings back a line that the commits deleted.
func (u *undo) committedLines(
	ctx context.Context, history gitrepo.History, change repoChange,
) (lines []LineRange, affected bool, err error) {
	lines = []LineRange{}
	sides, isText, err := u.texts(ctx, change.from, change.to)
	if !isText {
		return lines, true, err
	}
	older, newer, err := history.Versions(ctx, change.gitPath)
	if err != nil {
		return nil, false, err
	}
	var texts [4]linediff.Text
	for i, data := range [][]byte{sides[0].Bytes(), sides[1].Bytes(), older, newer} {
		// Git may have changed the line endings on the way in.
		texts[i], isText = linediff.Split(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")))
		if !isText || len(data) > linediff.MaxSize {
			return lines, true, nil
		}
	}
	now, undone, oldCommit, newCommit := texts[0], texts[1], texts[2], texts[3]

	added, deleted := map[int]bool{}, map[int]bool{}
	for _, e := range linediff.Diff(oldCommit, newCommit) {
		e.From.Each(func(i int) { deleted[i] = true })
		e.To.Each(func(i int) { added[i] = true })
	}
	inNewCommit, inOldCommit := linediff.Places(now, newCommit), linediff.Places(undone, oldCommit)
	for _, e := range linediff.Diff(now, undone) {
		e.To.Each(func(i int) { affected = affected || deleted[inOldCommit[i]] })
		e.From.Each(func(i int) {
			switch last := len(lines) - 1; {
			case !added[inNewCommit[i]]:
			case last >= 0 && lines[last].Last == i:
				lines[last].Last++
			default:
				lines = append(lines, LineRange{i + 1, i + 1})
			}
		})
	}
	return lines, affected || len(lines) > 0, nil
}
