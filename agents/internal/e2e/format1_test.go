package e2e

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // The driver.

	"github.com/baton/baton/agents/control"
)

// These tests open what the first release stored. When one fails, mend the code that
// reads it, and leave the archives alone. testdata/format1/make.sh says what is in them.

// madeIn is where the archives were made.
const madeIn = "/opt/example"

// archived yields the entries of an archive in testdata, with their contents.
func archived(t testing.TB, name string) iter.Seq2[*tar.Header, []byte] {
	must := (&user{TB: t}).must
	return func(yield func(*tar.Header, []byte) bool) {
		file, err := os.Open(filepath.Join("testdata", name+".tar.gz"))
		must(err)
		defer file.Close()
		unzipped, err := gzip.NewReader(file)
		must(err)
		for archive := tar.NewReader(unzipped); ; {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return
			}
			must(err)
			content, err := io.ReadAll(archive)
			must(err)
			if !yield(header, content) {
				return
			}
		}
	}
}

// unpack gives the user the home and the folders of an archive, as if they had been made
// here. moves are further pairs of old and new text, for names and for what is stored.
func (u *user) unpack(name string, moves ...string) {
	u.Helper()
	dir := filepath.Dir(u.project)
	moves = append(moves, madeIn, dir, `"/tmp/`, `"`+u.temp+"/")
	move := strings.NewReplacer(moves...).Replace

	for header, content := range archived(u, name) {
		path, mode := filepath.Join(dir, move(header.Name)), header.FileInfo().Mode().Perm()
		switch {
		case header.Typeflag == tar.TypeDir:
			u.must(os.MkdirAll(path, mode))
		case header.Typeflag == tar.TypeSymlink:
			u.must(os.Symlink(header.Linkname, path))
		case filepath.Ext(path) == ".json":
			u.must(os.WriteFile(path, []byte(move(string(content))), mode))
		default:
			u.must(errors.Join(os.WriteFile(path, content, mode), os.Chmod(path, mode)))
		}
	}

	db, err := sql.Open("sqlite", filepath.Join(u.paths.StateDir, "ledger.db"))
	u.must(err)
	defer db.Close()
	for i := 0; i < len(moves); i += 2 {
		_, err := db.Exec("UPDATE sandboxes SET root = replace(root, ?1, ?2), source = replace(source, ?1, ?2), setup = replace(setup, ?1, ?2)", moves[i], moves[i+1])
		u.must(err)
	}
}

func withFormat1(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	u.unpack("format1/local")
	return u
}

func TestFormat1KeepsSandboxesAgentsPanesAndTrust(t *testing.T) {
	u := withFormat1(t)
	var got []string
	for _, sb := range u.list() {
		got = append(got, fmt.Sprint(sb.Name, " ", sb.State))
		for _, agent := range sb.Agents {
			got = append(got, fmt.Sprint(agent.Name, " ", agent.Mode))
		}
		for _, pane := range sb.Panes {
			got = append(got, fmt.Sprint(pane.Name, " ", pane.State))
		}
	}
	if want := "api running, coder read_write, reviewer read_only, shell exited, copy running, coder read_write"; strings.Join(got, ", ") != want {
		t.Errorf("there are %q, want %s", got, want)
	}
	u.contains(u.ok("log", "api"), "made the sandbox", "ended turn 3", "pane shell ended")
	u.contains(u.ok("config", "check", "baton.toml", "--json"), `"trust":"trusted"`)
	u.ok("pane", "restart", "api", "shell")
	u.ok("pane", "wait", "api", "shell", "--text", "hello from a pane")
}

func TestFormat1KeepsHistoryThatCanBeUndone(t *testing.T) {
	for name, lost := range map[string][]string{"whole": nil, "from the packs alone": {"index", "cache"}} {
		t.Run(name, func(t *testing.T) {
			u := withFormat1(t)
			for _, name := range lost {
				found, _ := filepath.Glob(filepath.Join(u.paths.StateDir, "checkpoints", "api-*", name))
				u.must(os.Remove(found[0]))
			}
			u.contains(u.ok("diff", "api", "1"), "-old\n+new\n", "deleted file mode", "new file mode 100755", "new file mode 120000", "GIT binary patch")
			u.ok("undo", "api", "1")
			for name, want := range map[string]string{"a": "old\n", "gone": "old\n", "d/run": "", "link": "", "b": "outside\nmore\n"} {
				u.holds(name, want)
			}
			u.turn("coder", "echo today >b")
			u.story(
				"1 coder: modified a, added d/binary, added d/run, deleted gone, added link", "2 outside: modified b", "3 coder: modified b",
				"4 coder: added mistake", "5 operator: deleted mistake",
				"6 operator: modified a, deleted d/binary, deleted d/run, added gone, deleted link", "7 coder: modified b")
			if turns := u.turns(); turns[2].Outcome != control.OutcomeFailed || turns[4].Command != "undo turn 4" {
				t.Errorf("turns 3 and 5 are %+v and %+v", turns[2], turns[4])
			}
		})
	}
}

func TestFormat1KeepsACopyThatCanBeFlushed(t *testing.T) {
	u := withFormat1(t)
	u.write("../source/b", "host\n") // Only the record of the last sync can tell that this is a conflict.
	u.contains(u.start("", "flush", "copy").exits(1, "Flushed 3 changes"), "conflict  b")
	for name, want := range map[string]string{"a": "copy\n", "b": "host\n", "c": "copy\n", "gone": ""} {
		u.holds("../source/"+name, want)
	}
	u.ok("rm", "copy", "--force")
	if roots, _ := os.ReadDir(filepath.Join(u.paths.StateDir, "roots", "copy")); len(roots) > 0 {
		t.Errorf("the registry no longer proves that baton made %v", roots)
	}
}

func TestFormat1KeepsACallsFiles(t *testing.T) {
	u := withFormat1(t)
	if got := u.call("cat d/note link", "--user", "ada").exits(0); got != "kept\nkept\n" {
		t.Errorf("the call read %q", got)
	}
}

func TestEngineFillsAContainerFromAMirrorOfFormat1(t *testing.T) {
	const madeOn = "unix:///opt/docker.sock"
	u := withEngine(t)
	if u.host == "" {
		return // The archive's sandbox is Docker's. A pod's mirror is the same.
	}
	registry := func(host string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(host)))[:16] }
	u.unpack("format1/container", madeOn, u.host, registry(madeOn), registry(u.host))
	u.ok("start", "api")
	if got := u.sh("cat a b d/c link; ls"); got != "new\nold\nnew\nnew\na\nb\nd\nlink\n" {
		t.Errorf("the container has %q", got)
	}
	u.story("1 coder: modified a, added d/c, deleted gone, added link")
	u.ok("flush", "api")
	for name, want := range map[string]string{"a": "new\n", "b": "old\n", "d/c": "new\n", "gone": ""} {
		u.holds(name, want)
	}
}
