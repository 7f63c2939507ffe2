package lifecycle_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

func second[T any](_ T, err error) error { return err }

func TestProxyNeedsALiveBinding(t *testing.T) {
	r := newRig(t)
	everyCall := func(ctx context.Context, want error) {
		_, _, grepErr := r.fs.Grep(ctx, "x", ".")
		for _, err := range []error{
			second(r.fs.Sandbox(ctx)), second(r.fs.Execute(ctx, sandbox.Command{Script: "true"})),
			r.fs.Upload(ctx, "a", strings.NewReader("x")), r.fs.Download(ctx, "a", io.Discard),
			second(r.fs.List(ctx, ".")), second(r.fs.Read(ctx, "a", 0, 0)), r.fs.Write(ctx, "a", "x"), r.fs.Edit(ctx, "a", "x", "y"),
			grepErr, second(r.fs.Glob(ctx, "*")), r.fs.Move(ctx, "a", "b"), r.fs.Delete(ctx, "a"), second(r.fs.Exists(ctx, "a")),
		} {
			wantErr(t, err, want)
		}
	}
	var ended context.Context
	r.call(alice, func(ctx context.Context, _ string) {
		ended = ctx
		everyCall(lifecycle.WithRequest(t.Context(), alice), lifecycle.ErrNoSandbox)
	})
	everyCall(ended, lifecycle.ErrReleased)
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestWriteThatOutlivesItsCallSaysSo(t *testing.T) {
	r := newRig(t, noSnapshots)
	r.call(alice, func(ctx context.Context, _ string) {
		slow := readerFunc(func([]byte) (int, error) { r.ReleaseForCall(ctx); return 0, io.EOF })
		wantErr(t, r.fs.Upload(ctx, "a", slow), lifecycle.ErrReleased)
	})
}

func TestProxyFileCalls(t *testing.T) {
	r := newRig(t)
	r.call(alice, func(ctx context.Context, root string) {
		must(t, r.fs.Upload(ctx, "dir/a", strings.NewReader("\x00binary")))
		must(t, r.fs.Write(ctx, "gone/b", "x"))
		must(t, r.fs.Move(ctx, "dir/a", "/workspace/moved"))
		must(t, r.fs.Delete(ctx, "gone"))
		wantFiles(t, root, files{"moved": "\x00binary"})

		var out strings.Builder
		must(t, r.fs.Download(ctx, "moved", &out))
		if listed, err := r.fs.List(ctx, "."); err != nil || len(listed) != 2 || listed[1].Name != "moved" || out.String() != "\x00binary" {
			t.Errorf("downloaded %q, and listed %v, %v", out.String(), listed, err)
		}
		for path, want := range map[string]bool{"moved": true, "dir": true, "gone": false, "moved/below": false} {
			if got, err := r.fs.Exists(ctx, path); err != nil || got != want {
				t.Errorf("Exists(%q) = %v, %v", path, got, err)
			}
		}
		wantErr(t, second(r.fs.Exists(ctx, "../a")), sandbox.ErrOutside)
		if result, err := r.fs.Execute(ctx, sandbox.Command{Script: "echo x > made; exit 3"}); err != nil || result.ExitCode != 3 || list(t, root)["made"] != "x\n" {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestEditIsExact(t *testing.T) {
	r := newRig(t)
	r.call(alice, func(ctx context.Context, root string) {
		put(t, root, files{"a": "one aaa two"})
		for old, want := range map[string]string{"ONE": "not in it", "": "not in it", "o": "more than once", "aa": "more than once"} {
			wantText(t, r.fs.Edit(ctx, "a", old, "x"), want)
		}
		wantErr(t, r.fs.Edit(ctx, "missing", "a", "b"), fs.ErrNotExist)
		must(t, r.fs.Edit(ctx, "a", "aaa", "$1"))
		wantFiles(t, root, files{"a": "one $1 two"})
	})
}

func TestPagedRead(t *testing.T) {
	r := newRig(t)
	r.call(alice, func(ctx context.Context, root string) {
		put(t, root, files{"a": "1\n2\r\n3", "empty": "", "many": strings.Repeat("\n", 2001), "wide": strings.Repeat("x", 1<<17) + "\nend"})
		for _, read := range []struct {
			path          string
			offset, limit int
			want          lifecycle.Page
		}{
			{"a", 0, 2, lifecycle.Page{Text: "1\n2\r\n", Next: 2}},
			{"a", 2, 1, lifecycle.Page{Text: "3"}},
			{"empty", 0, 0, lifecycle.Page{}},
			{"many", 0, 0, lifecycle.Page{Text: strings.Repeat("\n", 2000), Next: 2000}},
			{"wide", 0, 0, lifecycle.Page{Text: strings.Repeat("x", 1<<16) + "… [the rest of this line is cut]\nend"}},
		} {
			if got, err := r.fs.Read(ctx, read.path, read.offset, read.limit); err != nil || got != read.want {
				t.Errorf("%s from %d: %.40q, next %d, %v", read.path, read.offset, got.Text, got.Next, err)
			}
		}
		wantText(t, second(r.fs.Read(ctx, "a", 3, 0)), "only 3 lines")
		wantText(t, second(r.fs.Read(ctx, "a", -1, 0)), "negative")
		wantErr(t, second(r.fs.Read(ctx, ".", 0, 0)), sandbox.ErrNotFile)
	})
}

func TestGlobAndGrep(t *testing.T) {
	r := newRig(t)
	r.call(alice, func(ctx context.Context, root string) {
		put(t, root, files{"a.go": "one\ntwo\r\n", "src/deep/b.go": "two", "binary": "\x00two", ".git/c": "two", "many": strings.Repeat("x\n", 1001)})
		for pattern, want := range map[string][]string{"**/*.go": {"a.go", "src/deep/b.go"}, "/workspace/src/*": {"src/deep"}, "missing/*": nil} {
			if got, err := r.fs.Glob(ctx, pattern); err != nil || !slices.Equal(got, want) {
				t.Errorf("Glob(%q) = %q, %v", pattern, got, err)
			}
		}
		wantErr(t, second(r.fs.Glob(ctx, "../*")), sandbox.ErrOutside)
		wantText(t, second(r.fs.Glob(ctx, "[")), "syntax error")

		for top, want := range map[string]string{".": "[{a.go 2 two} {src/deep/b.go 1 two}]", "a.go": "[{a.go 2 two}]"} {
			if got, more, err := r.fs.Grep(ctx, "t.o$", top); err != nil || more || fmt.Sprint(got) != want {
				t.Errorf("Grep in %q = %v, %v", top, got, err)
			}
		}
		if got, more, err := r.fs.Grep(ctx, "x", "."); err != nil || !more || len(got) != 1000 {
			t.Errorf("%d matches, more %v, %v", len(got), more, err)
		}
		_, _, err := r.fs.Grep(ctx, "x", "missing")
		wantErr(t, err, fs.ErrNotExist)
	})
}
