package gitdraft

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/tree"
)

// Unlanded counts the draft's commits that the checkout cannot reach, on its HEAD and its branches. It changes nothing.
func (r *Repo) Unlanded(ctx context.Context) (commits int, err error) {
	err = r.doIfIntact(ctx, func(j *job) {
		tips := j.unpublished().tips("")
		if j.away() == "" && j.head.Commit != j.state.Base {
			tips = append(tips, j.head.Commit)
		}
		if len(tips) == 0 {
			return
		}
		known := []string{j.state.Base, j.checkout.Head.Commit}
		if j.away() != "" || !slices.Contains(tips, j.head.Commit) {
			known = slices.Concat(known, refs(j.state.Refs).tips(""), refs(j.state.Published).tips(""))
		}
		if question := revisions(tips, known...); question != r.counted.question {
			var listing string
			if j.try(func() { listing = j.git(question, "rev-list", "--ignore-missing", "--stdin") }) != nil {
				listing = strings.Join(tips, "\n") // A landing says what is wrong with them.
			}
			if count := len(strings.Fields(listing)); j.err == nil {
				r.counted.question, r.counted.commits = question, count
			}
		}
		commits = r.counted.commits
	})
	return commits, err
}

// Land moves the checkout's branch on to the draft's commits, whose files have landed. It leaves the user's staged and unstaged work
// as it is. If the branch cannot move, it keeps the commits under a ref. Either way the draft is then at the checkout's commit. It can
// be repeated after a crash. The notes are for the user.
func (r *Repo) Land(ctx context.Context, opts FollowOptions) (commits int, notes []string, err error) {
	notes, err = r.do(ctx, func(j *job) {
		defer j.addUntoldNotes()
		j.finishMove()
		if !j.intact() || j.away() != "" || j.head.Commit == j.state.Base {
			return
		}
		var failure error
		for range 3 { // The user may commit or stage at the same moment.
			j.followHead(opts)
			if j.state.Stuck != "" {
				failure = errors.New(j.state.Stuck)
				break
			}
			j.save()
			if commits = len(j.commits(j.head.Commit, j.state.Base)); commits == 0 {
				return
			}
			failure = j.try(j.moveCheckout)
			if !errors.Is(failure, errMoved) {
				break
			}
			j.fail(j.findCheckout())
		}
		if failure != nil {
			commits, j.state.Untold, j.notes = 0, nil, nil
			if ref := j.dropCommits(); ref != "" {
				j.notef("%s's files have landed, but not its commits, since %v. Those are kept as %s.", j.opts.Agent, failure, ref)
			}
		}
	})
	return commits, notes, err
}

// addUntoldNotes adds the notes that only the model has had so far.
func (j *job) addUntoldNotes() {
	for _, note := range j.state.Untold {
		j.dirty = true
		if !slices.Contains(j.notes, note) {
			j.notes = append(j.notes, note)
		}
	}
	j.state.Untold = nil
}

// dropCommits puts the draft at the checkout's commit, and returns the checkout's ref that keeps the draft's own, if it had any.
func (j *job) dropCommits() (ref string) {
	if err := j.try(func() {
		published := ""
		if j.away() != "" {
			published = j.state.Published[branches+j.head.Branch]
		}
		if len(j.commits(j.head.Commit, j.state.Base, j.checkout.Head.Commit, published)) > 0 {
			ref = j.keepUnderRef("", j.head.Commit)
		}
	}); err != nil {
		const format = "%s's commits up to %.12s cannot be copied to the checkout, and are only in its draft's reflog: %v."
		j.notef(format, j.opts.Agent, j.head.Commit, err)
	}
	j.moveTo(j.projectHead(), "", false)
	j.followRefs()
	return ref
}

// Discard drops the draft's commits, and returns the checkout's ref that keeps them. With no paths it also leaves another branch, or an
// operation that git has stopped in. With paths in the repository, it does so only if the commits change something at or under them.
func (r *Repo) Discard(ctx context.Context, paths ...string) (ref string, err error) {
	err = r.doIfIntact(ctx, func(j *job) {
		j.finishMove()
		if len(paths) > 0 && (j.away() != "" || !j.commitsChange(paths)) {
			return
		}
		j.publish()
		for _, operation := range operations {
			j.draftGit.remove(operation.File)
		}
		j.draftGit.remove("sequencer")
		ref = j.dropCommits()
		j.state.Untold = nil
	})
	return ref, err
}

// commitsChange reports whether the draft's own commits change anything at or under some paths.
func (j *job) commitsChange(paths []string) bool {
	return slices.ContainsFunc(j.diff(j.state.Base, j.head.Commit), func(c change) bool {
		return slices.ContainsFunc(paths, func(at string) bool { return tree.Within(c.path, at) })
	})
}
