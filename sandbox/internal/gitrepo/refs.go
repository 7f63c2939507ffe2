package gitrepo

import (
	"cmp"
	"context"
	"strings"
)

// InTables reports whether the refs are in binary tables, which only git reads.
func (repo *Repo) InTables() bool { return repo.config.values["extensions.refstorage"] == "reftable" }

// AskForRefs has git list the refs. The value of each is what a file for it would hold.
func (repo *Repo) AskForRefs(ctx context.Context) (map[string]string, error) {
	listing, err := repo.git(ctx, "", "for-each-ref", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)")
	refs := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = value
	}
	return refs, err
}

// MoveRef moves a ref if it is still at from, or makes it if from is empty and there is none. why goes into its log.
func (repo *Repo) MoveRef(ctx context.Context, name, from, to, why string) error {
	_, err := repo.git(ctx, "", "update-ref", "--no-deref", "-m", why, "--", name, to, cmp.Or(from, strings.Repeat("0", len(to))))
	return err
}
