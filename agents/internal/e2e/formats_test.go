package e2e

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A fixture is a stored file of one format's newest version.
type fixture struct {
	// archive is in testdata, and file a pattern in its state folder. With no archive, file is from the module's root.
	archive, file string
	version       func(content []byte) (int, error)
}

const ledgerMigrations = "agents/internal/daemon/ledger/migrations"

// fixtures has an entry for each version that the code declares, by its package and its constant.
var fixtures = map[string]fixture{
	ledgerMigrations: {"ledger9/history", "ledger.db", sqliteVersion},
	"agents/internal/adapter/profile.memoryVersion": {"ledger9/history", "agents/api/helper/conversation.gob", gobVersion},
	"sandbox/checkpoint.formatVersion":              {"ledger9/history", "checkpoints/api-*/format", lineVersion},
	"sandbox/checkpoint.recordVersion":              {"ledger9/drafts", "drafts/*/rival-*/record", byteVersion},
	"sandbox/internal/container.mirrorVersion":      {"format1/container", "roots/copy/*/index", gobVersion},
	"sandbox/internal/gitdraft.stateVersion":        {"ledger9/drafts", "drafts/*/writer-*/git/*/state", gobVersion},
	"sandbox/internal/registry.registryVersion":     {"format1/local", "providers/local/registry.json", jsonVersion},
	"sandbox/internal/tree.archiveVersion":          {"format1/local", "calls/snapshots/*.tar", tarVersion},
	"sandbox/lifecycle.stateVersion":                {"format1/local", "calls/states/*.json", jsonVersion},
	"sandbox/workspace.seedNoteVersion":             {"", "sandbox/workspace/testdata/seed1/seed", gobVersion},
	"sandbox/workspace.syncVersion":                 {"ledger9/history", "sync/????????????", gobVersion},
	"sandbox/workspace.viewStateVersion":            {"ledger9/drafts", "drafts/*/writer-*/view-state", gobVersion},
	"ui/internal/team.trustVersion":                 {"format1/local", "trust.json", jsonVersion},
}

// unarchived has the versions that something other than an archive holds.
var unarchived = map[string]int{
	// The first release's own binary speaks or writes these in TestAgentsOfTheFirstReleaseOutliveAnUpgradeToThis.
	"agents/internal/daemon/engine.screensVersion": 1,
	"agents/internal/process/keeper.version":       1,
	"agents/internal/wire.Version":                 1,
	// Users write this one, and the next is another project's.
	"config.teamVersion":                  1,
	"agents/internal/adapter/acp.Version": 1,
}

func sqliteVersion(content []byte) (int, error) {
	return int(binary.BigEndian.Uint32(content[60:])), nil
}

func byteVersion(content []byte) (int, error) { return int(content[0]), nil }

func lineVersion(content []byte) (version int, err error) {
	_, err = fmt.Sscanf(string(content), "baton checkpoints %d", &version)
	return version, err
}

func gobVersion(content []byte) (int, error) {
	var stored struct{ Version int }
	err := gob.NewDecoder(bytes.NewReader(content)).Decode(&stored)
	return stored.Version, err
}

func jsonVersion(content []byte) (int, error) {
	var stored struct{ Version int }
	err := json.Unmarshal(content, &stored)
	return stored.Version, err
}

func tarVersion(content []byte) (int, error) {
	header, err := tar.NewReader(bytes.NewReader(content)).Next()
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(header.PAXRecords["BATON.version"])
}

func (f fixture) stored(t *testing.T) (int, error) {
	if f.archive == "" {
		content, err := os.ReadFile(filepath.Join(moduleRoot, f.file))
		if err != nil {
			return 0, err
		}
		return f.version(content)
	}
	for header, content := range archived(t, f.archive) {
		if matched, _ := path.Match("./home/state/"+f.file, header.Name); matched {
			return f.version(content)
		}
	}
	return 0, fmt.Errorf("%s has no %s", f.archive, f.file)
}

// declaredVersions reads them from the sources, since they are private to their packages.
func declaredVersions(t *testing.T) map[string]int {
	constant := regexp.MustCompile(`(?m)^(?:const |\t)(\w*[vV]ersion) += "?(\d+)"?(?: +//.*)?$`)
	module, declared := os.DirFS(moduleRoot), map[string]int{}
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case path.Dir(name) == ledgerMigrations:
			declared[ledgerMigrations]++
		case path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go"):
			source, err := fs.ReadFile(module, name)
			for _, found := range constant.FindAllStringSubmatch(string(source), -1) {
				declared[path.Dir(name)+"."+found[1]], _ = strconv.Atoi(found[2]) // The pattern allows only digits.
			}
			return err
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return declared
}

func TestEachFormatsNewestVersionHasAFixture(t *testing.T) {
	t.Parallel()
	held := maps.Clone(unarchived)
	for name, f := range fixtures {
		var err error
		if held[name], err = f.stored(t); err != nil {
			t.Errorf("the fixture of %s: %v", name, err)
		}
	}
	for name, version := range declaredVersions(t) {
		if held[name] != version {
			const advice = "store that version in a new folder of testdata, test that it opens, and name it in fixtures"
			t.Errorf("%s is at %d, and its newest fixture at %d: %s", name, version, held[name], advice)
		}
		delete(held, name)
	}
	for name := range held {
		t.Errorf("the code no longer declares %s: give its new name in this file", name)
	}
}
