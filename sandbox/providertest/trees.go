package providertest

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// oddNames are those that a shell, tar or a parser of listings could take for something else.
var oddNames = []string{"-rf", "a b", "new\nline", "tab\\t", "it's $(true) *", "\xff\xfe", "é", "ends\n", strings.Repeat("long", 60)}

// treeCases use the ways to read and write many files that a provider may have of its own.
var treeCases = map[string]func(suite){
	"ATreeGoesInAndComesBack": func(s suite) {
		host := &hostfs.FS{Root: s.TempDir()}
		for _, name := range portable(oddNames) {
			s.must(host.WriteFile(s.ctx, "./"+name+"/"+name, strings.NewReader(name), sandbox.WriteOptions{Perm: 0o751}))
			s.must(host.Symlink(s.ctx, "..//"+name, "links/"+name))
		}
		s.must(host.WriteFile(s.ctx, "sealed/node_modules/m/index.js", strings.NewReader("kept"), sandbox.WriteOptions{Perm: 0o444}))
		s.must(host.MkdirAll(s.ctx, "empty"))
		s.must(host.Chmod(s.ctx, "sealed", 0o555))
		defer func() {
			s.must(os.Chmod(filepath.Join(host.Root, "sealed"), 0o755))
			s.must(s.sb.Chmod(s.ctx, "sealed", 0o755))
		}()
		sent := s.read(host)
		s.must(sent.Copy(s.ctx, host, s.sb, tree.CopyOptions{Unwatched: true}))
		s.wantTree(sent)

		// Every file is new to whoever remembers what it has sent.
		s.sh(`find . -type f -exec touch {} +`)
		s.wantTree(sent)
		if keeper, keeps := s.provider.(sandbox.RootKeeper); keeps {
			s.must(s.provider.Kill(s.ctx, s.sb.ID()))
			var err error
			s.sb, err = keeper.Reopen(s.ctx, s.sb.ID(), sandbox.Spec{})
			s.must(err)
			s.wantTree(sent)
		}
	},

	"ACheckpointSeesEveryWrite": func(s suite) {
		store, err := checkpoint.Open(s.TempDir(), checkpoint.Options{})
		s.must(err)
		defer store.Close()
		s.sh(`echo one >a; ln a twin; echo gone >b; touch -t 200101010000 a`)
		before, err := store.Take(s.ctx, s.sb)
		s.must(err)
		s.sh(`echo two >a; touch -t 200101010000 a; rm b; mkdir d; echo new >d/c`)
		after, err := store.Take(s.ctx, s.sb)
		s.must(err)
		changes, err := store.Changes(s.ctx, before.ID, after.ID)
		s.must(err)
		var paths []string
		for _, change := range changes {
			paths = append(paths, change.Path)
		}
		if want := []string{"a", "b", "d/c", "twin"}; !slices.Equal(paths, want) {
			s.Errorf("the changes are %q, want %q", paths, want)
		}
	},
}

// portable leaves out what macOS cannot store.
func portable(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return runtime.GOOS == "darwin" && !utf8.ValidString(name) })
}

func (s suite) read(from sandbox.FS) tree.Tree {
	s.Helper()
	found, err := tree.Walk(s.ctx, from, ".", nil)
	s.must(err)
	s.must(found.Hash(s.ctx, from))
	return found
}

func (s suite) wantTree(want tree.Tree) {
	s.Helper()
	got := s.read(s.sb)
	if len(got.Entries) != len(want.Entries) {
		s.Fatalf("the sandbox has %d entries, want %d", len(got.Entries), len(want.Entries))
	}
	for i, entry := range got.Entries {
		if wanted := want.Entries[i]; entry.Path != wanted.Path || !entry.Same(wanted) {
			s.Errorf("it has %q (%v, %q, %.4x), want %q (%v, %q, %.4x)",
				entry.Path, entry.Mode, entry.Target, entry.Sum, wanted.Path, wanted.Mode, wanted.Target, wanted.Sum)
		}
	}
}
