package provision

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newProvisioner(t *testing.T) Provisioner { return Provisioner{Paths: config.PathsIn(t.TempDir())} }

// unseeded returns a copy that is yet to be made, of a folder with one file.
func unseeded(t *testing.T) ledger.Sandbox {
	source := t.TempDir()
	must(t, os.WriteFile(filepath.Join(source, "README"), []byte("a shop"), 0o644))
	return ledger.Sandbox{Name: "shop", Setup: backend.Host(), Kind: control.SandboxCopy, Source: source, TTL: time.Hour}
}

func seeded(t *testing.T, p Provisioner) ledger.Sandbox {
	box := unseeded(t)
	_, err := p.Seed(t.Context(), &box, nil, func(workspace.Progress) {})
	must(t, err)
	return box
}

func expectReadme(t *testing.T, root string) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, "README"))
	if string(content) != "a shop" {
		t.Fatalf("the copy has %q (%v)", content, err)
	}
}

// expectCopies checks that the state folder has the files and the sync files of these copies, and of no others.
func expectCopies(t *testing.T, p Provisioner, copies ...ledger.Sandbox) {
	t.Helper()
	var want []string
	for _, box := range copies {
		want = append(want, box.ProviderID, box.ProviderID+".bases")
	}
	var syncFiles []string
	entries, _ := os.ReadDir(p.syncFile(""))
	for _, entry := range entries {
		syncFiles = append(syncFiles, entry.Name())
	}
	roots, _ := os.ReadDir(filepath.Join(p.Paths.StateDir, "roots", "copy"))
	if !slices.Equal(syncFiles, want) || len(roots) != len(copies) {
		t.Fatalf("there are the sync files %q and the folders %v, want those of %q", syncFiles, roots, want)
	}
}

func TestCopyKeepsItsFilesWhileStoppedAndUntilDeleted(t *testing.T) {
	p := newProvisioner(t)
	box := seeded(t, p)
	expectReadme(t, box.Root)
	expectCopies(t, p, box)

	must(t, p.Kill(t.Context(), box))
	if _, err := p.Connect(t.Context(), box); !errors.Is(err, sandbox.ErrNotFound) {
		t.Fatalf("connecting to a stopped copy: %v", err)
	}
	if id, err := p.Revive(t.Context(), box); err != nil || id != box.ProviderID {
		t.Fatalf("it is revived as %q (%v), want %q", id, err, box.ProviderID)
	}
	expectReadme(t, box.Root)

	must(t, p.DeleteCopy(t.Context(), box))
	expectCopies(t, p)
	expectReadme(t, box.Source)
}

func TestStoppedCopyWakesForAFlush(t *testing.T) {
	p := newProvisioner(t)
	box := seeded(t, p)
	must(t, os.WriteFile(filepath.Join(box.Root, "new"), nil, 0o644))
	must(t, p.Kill(t.Context(), box))
	ws, err := p.Wake(t.Context(), box, false)
	must(t, err)
	must(t, ws.Stop(t.Context(), workspace.StopOptions{}))
	_, err = os.Stat(filepath.Join(box.Source, "new"))
	must(t, err)
}

// spyFiles call listed as they are listed, and fail with its error.
type spyFiles struct {
	sandbox.FS
	listed func() error
}

func (f spyFiles) ReadDir(context.Context, string) ([]sandbox.FileInfo, error) {
	return nil, f.listed()
}

func TestSeedIsMarkedWhileItLastsAndLeavesNothingIfItFails(t *testing.T) {
	p := newProvisioner(t)
	parent := seeded(t, p)
	files, err := p.Connect(t.Context(), parent)
	must(t, err)

	fork, marked := unseeded(t), false
	_, err = p.Seed(t.Context(), &fork, spyFiles{files, func() error {
		marked = !IsGone(p.syncFile(fork.ProviderID) + seedingSuffix)
		return sandbox.ErrUnavailable
	}}, func(workspace.Progress) {})
	if !errors.Is(err, sandbox.ErrUnavailable) || !marked {
		t.Fatalf("got the error %v, and marked is %v", err, marked)
	}
	expectCopies(t, p, parent)
}

func TestCopyNeverHoldsItself(t *testing.T) {
	p, box := newProvisioner(t), unseeded(t)
	box.Source = p.Paths.Home
	if _, err := p.Seed(t.Context(), &box, nil, func(workspace.Progress) {}); !errors.Is(err, wire.Refused) {
		t.Fatalf("got %v, want a refusal", err)
	}
}

func TestSweepDeletesOnlyTheCopiesThatWereNeverFinished(t *testing.T) {
	p := newProvisioner(t)
	finished, unfinished := seeded(t, p), seeded(t, p)
	must(t, os.WriteFile(p.syncFile(unfinished.ProviderID)+seedingSuffix, []byte(`{"provider":"local"}`), 0o600))
	must(t, os.WriteFile(p.syncFile("halfamark")+seedingSuffix, []byte(`{"prov`), 0o600))
	p.SweepCopies(t.Context())
	expectCopies(t, p, finished)
	expectReadme(t, finished.Root)
}

func TestDeletedFolderIsNotRevivedEmpty(t *testing.T) {
	p := newProvisioner(t)
	inPlace := ledger.Sandbox{Setup: backend.Host(), Kind: control.SandboxInPlace, Root: t.TempDir(), TTL: time.Hour}
	aCopy := seeded(t, p)
	must(t, p.Kill(t.Context(), aCopy))
	for _, box := range []ledger.Sandbox{inPlace, aCopy} {
		must(t, os.RemoveAll(box.Root))
		if _, err := p.Revive(t.Context(), box); !backend.FolderAtFault(err, box.Root) || !IsGone(box.Root) {
			t.Errorf("%s: got the error %v, and gone is %v", box.Kind, err, IsGone(box.Root))
		}
	}
}

func TestOverlap(t *testing.T) {
	shop, link := filepath.Join(t.TempDir(), "shop"), filepath.Join(t.TempDir(), "link")
	must(t, errors.Join(os.Mkdir(shop, 0o755), os.Symlink(shop, link)))
	overlaps := map[string]bool{shop: true, shop + "/src": true, link + "/src": true, "/": true, shop + "2": false, "": false}
	for other, want := range overlaps {
		if got := Overlap(shop, other); got != want {
			t.Errorf("Overlap(%q, %q) = %v", shop, other, got)
		}
	}
}

func TestProgressComesAsOftenAsAReaderCanFollow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		told := 0
		tell := paced(func(workspace.Progress) { told++ })
		for range 35 {
			tell(workspace.Progress{})
			time.Sleep(progressEvery / 10)
		}
		if told != 3 {
			t.Fatalf("it was told %d times, want 3", told)
		}
	})
}
