package gitdraft

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A pair is the two repositories during one call. It keeps its first failure, after which it reads nothing and changes nothing.
type pair struct {
	*Repo
	ctx context.Context
	err error

	checkout *gitrepo.Repo
	// top is the checkout's working tree, and prefix the workspace's path in it, with a slash at the end unless it is empty.
	top, prefix string
	// The checkout's .git has two parts: checkoutGit belongs to its working tree alone, and sharedGit to all linked ones too. With no
	// linked ones they are the same folder. draftGit is the draft's .git.
	checkoutGit, sharedGit, draftGit folder
}

// A job is one call's work on a pair.
type job struct {
	*standIn
	// head is the draft's.
	head gitrepo.Head

	likeness Likeness
	// dirty means that the state is to be stored.
	dirty bool
	notes []string
}

func (r *Repo) newJob(ctx context.Context) *job {
	j := &job{standIn: &standIn{pair: &pair{Repo: r, ctx: ctx}}}
	j.draftGit = folder{pair: j.pair, files: &hostfs.FS{Root: r.opts.Tree}, at: path.Join(r.opts.At, ".git")}
	return j
}

// do runs work as a job, and returns its notes.
func (r *Repo) do(ctx context.Context, work func(*job)) ([]string, error) {
	j := r.newJob(ctx)
	if j.err = j.findCheckout(); j.err != nil {
		return nil, j.err
	}
	j.head = j.readHead()
	work(j)
	if j.dir != "" {
		_ = os.RemoveAll(j.dir)
	}
	if j.dirty {
		j.save()
	}
	if j.err != nil { // What was not stored did not happen.
		r.state = state{Version: stateVersion}
		_ = gob.NewDecoder(bytes.NewReader(r.saved)).Decode(&r.state)
	}
	return j.notes, j.err
}

// doIfIntact is do, but skips the work unless the draft still has the repository that baton gave it.
func (r *Repo) doIfIntact(ctx context.Context, work func(*job)) error {
	if !r.state.Made {
		return nil
	}
	_, err := r.do(ctx, func(j *job) {
		if j.intact() {
			work(j)
		}
	})
	return err
}

// intact reports whether the draft still has the .git that it was given.
func (j *job) intact() bool {
	return j.state.Made && j.head != (gitrepo.Head{}) && bytes.Contains(j.draftGit.read(alternatesFile), []byte(alternate))
}

func (p *pair) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

// try runs work, and returns its failure without keeping it, unless the call has been cancelled.
func (p *pair) try(work func()) error {
	if p.err != nil {
		return p.err
	}
	work()
	err := p.err
	p.err = context.Cause(p.ctx)
	return err
}

func (j *job) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if j.opts.At != "." {
		note = fmt.Sprintf("In the repository at %q: %s", j.opts.At, note)
	}
	j.notes = append(j.notes, note)
}

// noteForBoth is notef for what the next landing tells the user too.
func (j *job) noteForBoth(format string, args ...any) {
	j.notef(format, args...)
	if note := j.notes[len(j.notes)-1]; !slices.Contains(j.state.Untold, note) {
		j.state.Untold = append(j.state.Untold, note)
	}
}

func (j *job) save() {
	var data bytes.Buffer
	j.fail(gob.NewEncoder(&data).Encode(j.state))
	if j.err == nil {
		j.err = hostfs.WritePrivate(j.ctx, j.file("state"), bytes.NewReader(data.Bytes()))
	}
	if j.err == nil {
		j.saved, j.dirty = data.Bytes(), false
	}
}

// quoteSome lists the first few paths in quotes, for a note.
func quoteSome(paths []string) string {
	const most = 5
	var quoted []string
	for _, at := range paths[:min(len(paths), most)] {
		quoted = append(quoted, strconv.Quote(at))
	}
	text := strings.Join(quoted, ", ")
	if len(paths) > most {
		text += fmt.Sprintf(" and %d more", len(paths)-most)
	}
	return text
}
