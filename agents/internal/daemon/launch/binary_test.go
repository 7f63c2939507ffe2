package launch

import (
	"os"
	"path/filepath"
	"testing"
)

func TestKeptBinaryOutlivesAnUpgradeUntilTheNextSupervisor(t *testing.T) {
	s := newShop(t, "")
	equal(t, "it is kept before it is needed", exists(s.host.keptBinary()), false)
	kept := s.binary()
	s.install("the second version")
	equal(t, "after the upgrade", contentOf(t, kept), "the first version")
	NewHost(s.opts)
	equal(t, "under the next supervisor", contentOf(t, kept), "the second version")
}

func TestInstalledBinaryServesIfNoneCanBeKept(t *testing.T) {
	s := newShop(t, "")
	must(t, os.WriteFile(filepath.Dir(s.host.keptBinary()), nil, 0o600))
	installed, err := filepath.EvalSymlinks(s.opts.Executable)
	must(t, err)
	for range 2 {
		equal(t, "the binary", s.binary(), installed)
	}
	events, err := s.ledger.EventsAfter("shop", 0, 10)
	must(t, err)
	equal(t, "complaints", len(events), 1)
}
