package git

import (
	"context"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/local"
)

// A desk is a real repository, and the turns of a sandbox in it as the supervisor would tell them.
type desk struct {
	*testing.T
	home, top, dir string
	env            []string
	store          *checkpoint.Store
	files          sandbox.FS
	last           checkpoint.ID
	turns          []Turn
	output         strings.Builder
}

// newDesk runs setup in a new repository. The sandbox is on the folder that setup ends in.
func newDesk(t *testing.T, setup string) *desk {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	d := &desk{T: t}
	d.home, _ = filepath.EvalSymlinks(t.TempDir())
	d.top = filepath.Join(d.home, "repo")
	d.dir, d.env = d.top, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + d.home, "GIT_CONFIG_NOSYSTEM=1"}
	d.must(os.Mkdir(d.top, 0o755))
	d.must(os.WriteFile(d.home+"/.gitconfig", []byte("[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n[maintenance]\nauto = false\n"), 0o644))
	d.dir = d.sh("{ git init; " + setup + "\n} >/dev/null; pwd -P")

	provider, err := local.New(local.Options{RootDir: d.dir, StateDir: t.TempDir()})
	d.must(err)
	d.files, err = provider.Create(t.Context(), sandbox.Spec{})
	d.must(err)
	d.store, err = checkpoint.Open(t.TempDir(), checkpoint.Options{Env: d.env, MaxFileSize: 100_000})
	d.must(err)
	t.Cleanup(func() { d.store.Close() })
	d.last = d.take()
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// helpers are for the scripts. edit replaces a whole line.
const helpers = `save() { git add -A; git commit -qm saved; }
edit() { sed "s/^$2\(\r*\)\$/$3\1/" "$1" >"$HOME/edited"; cat "$HOME/edited" >"$1"; }
hook() { f=$(git rev-parse --git-path hooks)/$1; mkdir -p "${f%/*}"; printf '#!/bin/sh\n%s\n' "$2" >"$f"; chmod +x "$f"; }
`

func (d *desk) sh(script string) string {
	d.Helper()
	var complaint strings.Builder
	cmd := exec.Command("sh", "-ec", strings.ReplaceAll(helpers, `\r`, "\r")+script)
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, d.env, &complaint
	output, err := cmd.Output()
	if err != nil {
		d.Fatalf("%s: %v\n%s%s", script, err, output, &complaint)
	}
	return strings.TrimRight(string(output), "\n")
}

// prints compares a script's output, with its lines joined by a bar.
func (d *desk) prints(script, want string) {
	d.Helper()
	if got := strings.ReplaceAll(d.sh(script), "\n", "|"); got != want {
		d.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

func (d *desk) is(what string, got any, want string) {
	d.Helper()
	if fmt.Sprint(got) != want {
		d.Errorf("%s: got %v, want %s", what, got, want)
	}
}

func (d *desk) take() checkpoint.ID {
	taken, err := d.store.Take(d.Context(), d.files)
	d.must(err)
	return taken.ID
}

// turn runs each script as a turn, and returns the last.
func (d *desk) turn(scripts ...string) *Turn {
	d.Helper()
	for _, script := range scripts {
		d.sh(script)
		t := Turn{Number: len(d.turns) + 1, Before: d.last, After: d.take()}
		t.HeadBefore, t.HeadAfter = d.store.Head(d.Context(), t.Before), d.store.Head(d.Context(), t.After)
		edits, err := d.store.Edits(d.Context(), t.Before, t.After)
		d.must(err)
		for _, e := range edits {
			t.Edits = append(t.Edits, Edit{Path: Path(e.Path), Before: e.Before, After: e.After, Withheld: e.Withheld})
		}
		d.turns, d.last = append(d.turns, t), t.After
	}
	return &d.turns[len(d.turns)-1]
}

// undo runs a script as the user's undo of a turn.
func (d *desk) undo(number int, script string) {
	d.Helper()
	t := d.turn(script)
	t.ByUser, t.Undoes = true, number
}

// restore runs a script as the user's restore to a turn.
func (d *desk) restore(number int, script string) {
	d.Helper()
	t := d.turn(script)
	t.ByUser, t.Restores = true, &number
}

func (d *desk) history() History {
	return History{d.turns, func(ctx context.Context, files []Stored) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for _, at := range files {
				if !yield(at.Read(ctx, d.store.FS(at.In))) {
					return
				}
			}
		}
	}}
}

func (d *desk) open() *Repo {
	d.Helper()
	r, err := Open(d.Context(), d.dir, d.env)
	d.must(err)
	d.Cleanup(r.Close)
	return r
}

func (d *desk) plan(turns []int, paths ...string) *Plan {
	d.Helper()
	p, err := d.open().Plan(d.Context(), d.history(), turns, paths)
	d.must(err)
	return p
}

// carryOut commits a plan, and records that as the supervisor does.
func (d *desk) carryOut(p *Plan) (rewritten []string, err error) {
	made, rewritten, err := p.Commit(CommitOptions{Message: "work", Output: &d.output})
	for _, t := range made.Turns {
		for _, taken := range t.Edits {
			for i, edit := range d.turns[t.Number-1].Edits {
				if edit.Path == taken.Path {
					d.turns[t.Number-1].Edits[i].Commit = made.Commit
				}
			}
		}
	}
	if exists(p.indexFile()+".lock") && !strings.Contains(fmt.Sprint(err), "another git holds") {
		d.Error("the index is still locked")
	}
	return rewritten, err
}

func (d *desk) commit(turns ...int) *Plan {
	d.Helper()
	p := d.plan(turns)
	if len(p.Conflicts)+len(p.Staged) > 0 {
		d.Fatalf("turns %v: conflicts in %v, which need %v; staged %v", turns, p.Conflicts, p.Needs, p.Staged)
	}
	if _, err := d.carryOut(p); err != nil {
		d.Fatalf("turns %v: %v\n%s", turns, err, &d.output)
	}
	return p
}

func (d *desk) pending() (turns []int) {
	d.Helper()
	standings, err := d.open().Standings(d.Context(), d.history())
	d.must(err)
	for _, t := range d.turns {
		if standings[t.Number].Pending {
			turns = append(turns, t.Number)
		}
	}
	return turns
}

func (d *desk) fails(err error, words string) {
	d.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		d.Errorf("got the error %v, want one with %q", err, words)
	}
}
