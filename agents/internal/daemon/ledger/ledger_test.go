package ledger

import (
	"archive/tar"
	"compress/gzip"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withSandbox returns a new ledger that has the sandboxes api and web.
func withSandbox(t *testing.T) (l *Ledger, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "ledger.db")
	l, err := Open(path)
	must(t, err)
	t.Cleanup(func() { l.Close() })
	must(t, errors.Join(l.SaveSandbox(Sandbox{Name: "api"}), l.SaveSandbox(Sandbox{Name: "web"})))
	return l, path
}

// archived unpacks the ledger of an archive that an earlier baton made.
func archived(t *testing.T, name string) (path string) {
	t.Helper()
	file, err := os.Open(filepath.Join("..", "..", "e2e", "testdata", name+".tar.gz"))
	must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must(t, err)
	dir := t.TempDir()
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return filepath.Join(dir, "ledger.db")
		}
		must(t, err)
		if base := filepath.Base(header.Name); strings.HasPrefix(base, "ledger.db") {
			content, err := io.ReadAll(archive)
			must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, base), content, 0o600)))
		}
	}
}

// inspect opens a ledger as a plain database, which migrates nothing.
func inspect(t *testing.T, path string) *Ledger {
	t.Helper()
	l, err := connect(path, "")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func words(t *testing.T, l *Ledger, statement string, args ...any) []string {
	t.Helper()
	found, err := query(l.store, func(word *string) []any { return []any{word} }, statement, args...)
	must(t, err)
	return found
}

// everyValue returns each column of each table, with its values.
func everyValue(t *testing.T, l *Ledger) map[string][]string {
	t.Helper()
	values := map[string][]string{}
	for _, table := range words(t, l, `SELECT name FROM sqlite_schema WHERE type = 'table'`) {
		for _, column := range words(t, l, `SELECT name FROM pragma_table_info(?)`, table) {
			values[table+"."+column] = words(t, l, fmt.Sprintf(`SELECT quote(%q) FROM %q NOT INDEXED`, column, table))
		}
	}
	return values
}

func TestMigrationsAreNumberedWithoutGaps(t *testing.T) {
	for i, name := range migrations() {
		if want := fmt.Sprintf("migrations/%03d_", i+1); !strings.HasPrefix(name, want) {
			t.Errorf("%s should begin with %s", name, want)
		}
	}
}

func TestEveryFormatIsMigratedWhole(t *testing.T) {
	fresh, _ := withSandbox(t)
	formats := map[string]int{"format1/local": 1, "format1/container": 1, "ledger9/history": 9, "ledger9/drafts": 9}
	for format := 2; format <= 8; format++ {
		formats[fmt.Sprint("ledger2to8/", format)] = format
	}
	for name, format := range formats {
		path := archived(t, name)
		old := inspect(t, path)
		if version, err := old.version(); version != format {
			t.Fatalf("%s has format %d (%v)", name, version, err)
		}
		before := everyValue(t, old)
		if len(before["turns.number"]) == 0 {
			t.Fatalf("%s has no turns to keep", name)
		}
		l, err := Open(path)
		must(t, err)
		defer l.Close()
		after := everyValue(t, l)
		for column, values := range before {
			if !reflect.DeepEqual(after[column], values) {
				t.Errorf("%s: %s held %q, and holds %q", name, column, values, after[column])
			}
		}
		const layout = `SELECT sql FROM sqlite_schema WHERE sql NOT NULL UNION SELECT user_version FROM pragma_user_version`
		if got, want := words(t, l, layout), words(t, fresh, layout); !reflect.DeepEqual(got, want) {
			t.Errorf("%s became\n%s\nand a new ledger is\n%s", name, got, want)
		}
	}
}

func TestAnOlderRestoreLearnsItsTurn(t *testing.T) {
	path := archived(t, "format1/local")
	_, err := inspect(t, path).db.ExecContext(t.Context(), `UPDATE turns SET kind = 'errand', command = 'restore to turn 12' WHERE number = 1`)
	must(t, err)
	l, err := Open(path)
	must(t, err)
	defer l.Close()
	if got := words(t, l, `SELECT DISTINCT restores FROM turns WHERE number = 1`); !reflect.DeepEqual(got, []string{"12"}) {
		t.Errorf("it restores %q, want 12", got)
	}
}

func TestAMigrationThatFailsChangesNothing(t *testing.T) {
	path := archived(t, "format1/local")
	old := inspect(t, path)
	_, err := old.db.Exec(`ALTER TABLE panes ADD COLUMN stopped INTEGER`) // In the way of the second statement of 002.
	must(t, err)
	before := everyValue(t, old)
	if _, err := Open(path); err == nil || errors.Is(err, ErrDamaged) {
		t.Fatalf("Open returned %v", err)
	}
	if version, err := old.version(); version != 1 || !reflect.DeepEqual(everyValue(t, old), before) {
		t.Errorf("it has format %d (%v), or other tables", version, err)
	}
}

func TestAnEmptiedLedgerIsDamaged(t *testing.T) {
	for name, empty := range map[string]func(path string) error{
		"no bytes": func(path string) error { return os.Truncate(path, 0) },
		"no tables": func(path string) error {
			db, err := sql.Open("sqlite", path)
			must(t, errors.Join(err, os.Remove(path)))
			_, err = db.Exec("PRAGMA journal_mode = WAL")
			return errors.Join(err, db.Close())
		},
	} {
		l, path := withSandbox(t)
		must(t, errors.Join(l.Close(), empty(path)))
		if _, err := Open(path); !errors.Is(err, ErrDamaged) {
			t.Errorf("with %s, Open returned %v", name, err)
		}
	}
}

// refuseWrites makes every write fail as on a broken disk, until mend is called.
func refuseWrites(t *testing.T, l *Ledger) (mend func()) {
	t.Helper()
	_, err := l.db.Exec("PRAGMA query_only = ON")
	must(t, err)
	return func() {
		_, err := l.db.Exec("PRAGMA query_only = OFF")
		must(t, err)
	}
}

func TestAFactThatFailedIsStoredLaterAndInOrder(t *testing.T) {
	l, path := withSandbox(t)
	turn := Turn{Kind: "held"}
	var err error
	turn.ID, err = l.AddTurn("api", turn)
	must(t, err)

	mend := refuseWrites(t, l)
	turn.Number = 1
	must(t, l.UpdateTurn(turn))
	must(t, l.AddEvent("gone", control.Event{})) // Once it can be tried it is rejected, and must hold nothing up.
	turn.EndedAt, turn.Outcome = time.Now(), control.OutcomeOK
	must(t, l.UpdateTurn(turn))
	if _, err := l.AddTurn("api", Turn{}); err == nil || l.Ready() == nil || l.SaveAgent("api", Agent{Name: "late"}) == nil {
		t.Error("something was acknowledged ahead of the facts that wait")
	}

	mend() // Nobody asks anything of the ledger after this.
	observer := inspect(t, path)
	for deadline := time.Now().Add(time.Minute); len(words(t, observer, `SELECT outcome FROM turns WHERE outcome = 'ok'`)) == 0; {
		if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
			t.Fatal("the end of the turn was never stored")
		}
	}
	must(t, l.Ready())
	if open, err := l.OpenTurns("api"); len(open) > 0 || len(words(t, observer, `SELECT name FROM agents`)) > 0 {
		t.Errorf("open turns: %+v (%v), or what was refused is stored", open, err)
	}
}

func TestCloseSaysWhatWasNotStored(t *testing.T) {
	l, _ := withSandbox(t)
	refuseWrites(t, l)
	must(t, l.DeleteProgram("keeper"))
	if err := l.Close(); err == nil || !strings.Contains(err.Error(), "not stored") {
		t.Errorf("Close returned %v", err)
	}
}

func TestEachSandboxKeepsItsLatestEvents(t *testing.T) {
	l, _ := withSandbox(t)
	must(t, l.AddEvent("web", control.Event{Message: "quiet"}))
	const added = keptEvents + 3*pruneEvery
	for i := range added {
		must(t, l.AddEvent("api", control.Event{Message: fmt.Sprint(i + 1)}))
	}
	kept, err := l.EventsAfter("api", 0, added)
	must(t, err)
	if n := len(kept); n < keptEvents || n >= keptEvents+pruneEvery || kept[0].Message != fmt.Sprint(added-n+1) {
		t.Errorf("%d events are kept, from number %s", n, kept[0].Message)
	}
	if other, err := l.EventsAfter("web", 0, added); len(other) != 1 {
		t.Errorf("the other sandbox has %v (%v)", other, err)
	}
}
