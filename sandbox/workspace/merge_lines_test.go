package workspace_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func asLines(letters string) string { return strings.Join(strings.Split(letters, ""), "\n") + "\n" }

func wantFlush(t *testing.T, p pair, opts workspace.FlushOptions, changes, conflicts string) {
	t.Helper()
	result, err := p.Flush(t.Context(), opts)
	if len(result.Conflicts) > 0 && !opts.DryRun {
		wantErr(t, err, workspace.ErrConflict)
	} else {
		must(t, err)
	}
	for i, change := range result.Changes {
		if slices.Contains(result.Merged, change.Path) {
			result.Changes[i].Kind = "merged"
		}
	}
	if got := fmt.Sprint(result.Changes, result.Conflicts); got != changes+" "+conflicts {
		t.Fatalf("flushed %s, want %s %s", got, changes, conflicts)
	}
}

func TestFlushMergesByLine(t *testing.T) {
	for name, syncFile := range map[string]string{"in memory": "", "with a SyncFile": filepath.Join(t.TempDir(), "new", "sync")} {
		t.Run(name, func(t *testing.T) {
			old := asLines("abcde")
			p := seeded(t, workspace.Options{SyncFile: syncFile}, files{"text": old, "clash": old, "crlf": "a\r\nb\r\nc", "bin": "\x00\n" + old})
			ours := files{"text": asLines("Abcde"), "clash": asLines("Abcde"), "crlf": "A\r\nb\r\nc", "bin": "\x00\n" + asLines("Abcde"), "new": old}
			theirs := files{"text": asLines("abcdE"), "clash": asLines("Xbcde"), "crlf": "a\r\nb\r\nC", "bin": "\x00\n" + asLines("abcdE")}
			put(t, p.copy, ours)
			put(t, p.host, theirs)
			must(t, os.Chmod(filepath.Join(p.host, "text"), 0o755))

			const changes = "[{crlf merged} {new added} {text merged}]"
			const conflicts = "[{bin modified modified} {clash modified modified}]"
			wantFlush(t, p, workspace.FlushOptions{DryRun: true}, changes, conflicts)
			wantFiles(t, p.host, theirs)
			wantFlush(t, p, workspace.FlushOptions{}, changes, conflicts)
			theirs["text"], theirs["crlf"], theirs["new"] = asLines("AbcdE"), "A\r\nb\r\nC", old
			wantFiles(t, p.host, theirs)
			wantFiles(t, p.copy, ours)
			if perm(t, p.host, "text") != 0o755 {
				t.Error("the host's mode was lost")
			}
			wantFlush(t, p, workspace.FlushOptions{KeepHost: []string{"."}}, "[]", "[]")

			// What was merged, what was written and what was settled are each the base of the next flush.
			put(t, p.copy, files{"text": asLines("abCde"), "new": asLines("Abcde"), "clash": asLines("XbCde")})
			put(t, p.host, files{"new": asLines("abcdE"), "clash": asLines("XbcdE")})
			wantFlush(t, p, workspace.FlushOptions{}, "[{clash merged} {new merged} {text merged}]", "[]")
			theirs["text"], theirs["new"], theirs["clash"] = asLines("abCdE"), asLines("AbcdE"), asLines("XbCdE")
			wantFiles(t, p.host, theirs)
		})
	}
}

func TestKeepingASideOverridesAMergeOnlyByName(t *testing.T) {
	old := asLines("abc")
	p := seeded(t, workspace.Options{}, files{"dir/merges": old, "dir/clash": old, "named": old, "has it": old})
	put(t, p.copy, files{"dir/merges": asLines("Abc"), "dir/clash": "ours", "named": asLines("Abc"), "has it": asLines("Abc")})
	put(t, p.host, files{"dir/merges": asLines("abC"), "dir/clash": "theirs", "named": asLines("abC"), "has it": asLines("AbC")})
	wantFlush(t, p, workspace.FlushOptions{KeepSandbox: []string{"dir", "./named"}},
		"[{dir/clash modified} {dir/merges merged} {named modified}]", "[]")
	wantFiles(t, p.host, files{"dir": "/", "dir/merges": asLines("AbC"), "dir/clash": "ours", "named": asLines("Abc"), "has it": asLines("AbC")})
}

func TestAFileWithoutItsBaseIsAConflict(t *testing.T) {
	for name, spoil := range map[string]func(string) error{
		"lost":    os.Remove,
		"damaged": func(file string) error { return os.WriteFile(file, []byte(asLines("Abc")), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			syncFile := filepath.Join(t.TempDir(), "sync")
			p := seeded(t, workspace.Options{SyncFile: syncFile}, files{"a": asLines("abc")})
			must(t, spoil(syncFile+".bases"))
			put(t, p.copy, files{"a": asLines("Abc")})
			put(t, p.host, files{"a": asLines("abC")})
			wantFlush(t, p, workspace.FlushOptions{}, "[]", "[{a modified modified}]")
		})
	}
}

// noticedReads is a provider that tells of each file that is read in its sandbox.
type noticedReads struct {
	sandbox.Provider
	notice func(path string)
}

type noticingSandbox struct {
	sandbox.Sandbox
	notice func(path string)
}

func (n noticedReads) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	sb, err := n.Provider.Create(ctx, spec)
	return noticingSandbox{sb, n.notice}, err
}

func (n noticingSandbox) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	n.notice(path)
	return n.Sandbox.Open(ctx, path)
}

// A file's first read is for its sum, and its second for the merge or the copy. "a" is copied after "b" was merged, and before it is written.
func TestASaveDuringAMergingFlushIsNotOverwritten(t *testing.T) {
	for _, during := range []string{"a", "b"} {
		host, reads := t.TempDir(), 0
		provider := noticedReads{copyProvider(t, local.Options{}), func(path string) {
			if path != during {
				return
			}
			if reads++; reads == 2 {
				put(t, host, files{"b": asLines("abCd")})
			}
		}}
		p := seeded(t, workspace.Options{Seed: host, Provider: provider}, files{"b": asLines("abc")})
		put(t, p.copy, files{"a": "new", "b": asLines("Abc")})
		put(t, p.host, files{"b": asLines("abC")})
		wantFlush(t, p, workspace.FlushOptions{}, "[{a added}]", "[{b modified modified}]")
		wantFiles(t, p.host, files{"a": "new", "b": asLines("abCd")})
		wantFlush(t, p, workspace.FlushOptions{}, "[{b merged}]", "[]")
		wantFiles(t, p.host, files{"a": "new", "b": asLines("AbCd")})
	}
}
