package backend

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
)

func TestAMissingFolderIsToldFromAMissingProvider(t *testing.T) {
	root, paths := t.TempDir(), config.PathsIn(t.TempDir())
	host, err := Site{Setup: Host(), Paths: paths, Root: root}.Open()
	must(t, err)
	sb, err := host.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	defer func() { must(t, host.Kill(t.Context(), sb.ID())) }()

	// The error names the folder, and is not about it.
	uninstalled, err := Site{Setup: Setup{Provider: "bwrap", Program: filepath.Join(root, "none")}, Paths: paths, Root: root}.Open()
	must(t, err)
	if err := uninstalled.Probe(t.Context()); !errors.Is(err, sandbox.ErrUnavailable) || FolderAtFault(err, root) {
		t.Errorf("the folder gets the blame for %v", err)
	}

	must(t, os.Remove(root))
	_, unread := sandbox.ReadFile(t.Context(), sb, "a")
	for _, err := range []error{host.Probe(t.Context()), unread} {
		if !FolderAtFault(err, root) || FolderAtFault(err, root+"-other") {
			t.Errorf("%v is not laid to %s alone", err, root)
		}
	}
	if got, want := Cause(host.Probe(t.Context())), "folder "+root+" does not exist"; got != want {
		t.Errorf("the cause is %q, want %q", got, want)
	}
}

func TestOnlyAProgramOutOfSightIsToBeLetIn(t *testing.T) {
	site := Site{Setup: Setup{Provider: "bwrap"}, Paths: config.PathsIn(t.TempDir()), Root: t.TempDir()}
	provider, err := site.Open()
	must(t, err)
	if err := provider.Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	sb, err := provider.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	defer func() { must(t, provider.Kill(t.Context(), sb.ID())) }()

	outside := filepath.Join(t.TempDir(), "tool")
	must(t, os.WriteFile(outside, nil, 0o700))
	for program, advised := range map[string]bool{outside: true, outside + "-missing": false} {
		_, err := sb.Start(t.Context(), sandbox.Command{Args: []string{program}})
		err = site.AdviseUnseen(err)
		if !errors.Is(err, exec.ErrNotFound) || strings.Contains(err.Error(), "under [providers.bwrap]") != advised {
			t.Errorf("%s: %v", program, err)
		}
	}
}
