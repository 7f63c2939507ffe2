package supervised

import (
	"os"
	"path/filepath"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// A drafter is an agent with a draft, whose pane takes prompts.
type drafter struct {
	*rig
	name   string
	keeper *fakeKeeper
}

func (r *rig) drafter(name string, opts control.AttachOptions) drafter {
	r.Helper()
	opts.Draft, opts.Launch = new(true), &shell
	_, err := r.Agents.Attach(r.Context(), name, opts)
	r.must(err)
	k := r.keeperOf(control.Pane{Name: name})
	defer r.lock()()
	r.Panes.byName(name).stored.Base = "codex"
	return drafter{r, name, k}
}

func (d drafter) file(name string) string {
	defer d.lock()()
	return filepath.Join(d.Drafts.of(d.name).handle.Place().Tree, name)
}

// begin returns the briefing.
func (d drafter) begin(prompt string) string {
	d.Helper()
	standing, err := d.hookUnder(d.keeper).Signal(d.Context(), begins(prompt))
	d.must(err)
	return standing.Briefing
}

func (d drafter) put(name, content string) {
	d.must(os.WriteFile(d.file(name), []byte(content), 0o600))
}

func (d drafter) end() {
	d.Helper()
	d.must(d.tell(d.keeper, answers("")))
	synctest.Wait()
}

// takeQueued stands for the delivery of its first queued prompt, and returns that.
func (d drafter) takeQueued() string {
	d.Helper()
	unlock := d.lock()
	queued := d.Prompts.queuedFor(d.name)
	if len(queued) != 1 {
		unlock()
		d.Fatalf("%s has %d prompts queued, not one", d.name, len(queued))
	}
	queued[0].State, queued[0].Keeper = control.PromptSent, d.keeper.id
	text := queued[0].Text
	unlock()
	d.begin(text)
	return text
}

func (d drafter) view() control.Agent {
	synctest.Wait()
	defer d.lock()()
	return d.Agents.describe(d.Agents.byName(d.name), d.Turns.line())
}

func (d drafter) wantState(state control.DraftState, files int) {
	d.Helper()
	if got := d.view().Draft; got.State != state || got.Files != files {
		d.Fatalf("the draft of %s is %+v, not %s with %d files", d.name, got, state, files)
	}
}

func (d drafter) land(asked wire.Land) (control.Landed, error) {
	return d.Drafts.Land(d.Context(), d.name, asked, func(control.Place) error { return nil })
}

// wantFile checks a file of the checkout. One that is missing counts as empty.
func (r *rig) wantFile(name, want string) {
	r.Helper()
	if got, _ := os.ReadFile(filepath.Join(r.Root, name)); string(got) != want {
		r.Errorf("%s has %q, not %q", name, got, want)
	}
}

// newestKeeper returns that of the program which was launched last, such as a check.
func (r *rig) newestKeeper() (k *fakeKeeper) {
	synctest.Wait()
	r.keepers.look(func() { k = r.keepers.all[len(r.keepers.all)-1] })
	return k
}
