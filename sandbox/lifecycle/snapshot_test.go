package lifecycle_test

import (
	"archive/tar"
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
)

func TestSnapshotKeepsTheTree(t *testing.T) {
	r, stamp := newRig(t), time.Unix(1e9, 5000)
	want := files{"bin/run": "#!", "link": "->/outside", "odd \n é": "", ".git/HEAD": "x", strings.Repeat("long/", 60) + "a": "x"}
	r.call(alice, func(_ context.Context, root string) {
		put(t, root, want)
		must(t, os.Mkdir(filepath.Join(root, "empty"), 0o500))
		must(t, os.Chmod(filepath.Join(root, "bin/run"), 0o751))
		must(t, os.Chtimes(filepath.Join(root, "bin/run"), stamp, stamp))
	})
	r.wantLeft(0, 0)
	if mode := stat(t, r.stored("snapshots", ".tar")).Mode(); mode != 0o600 {
		t.Errorf("the snapshot has mode %v", mode)
	}
	rigIn(t, r.dir).call(alice, func(_ context.Context, root string) {
		wantFiles(t, root, want)
		if run := stat(t, root, "bin/run"); run.Mode() != 0o751 || !run.ModTime().Equal(stamp) || stat(t, root, "empty").Mode().Perm() != 0o500 {
			t.Error("a mode or a time was lost")
		}
	})
}

func TestSocketAndFIFOAreReportedSkips(t *testing.T) {
	r := newRig(t)
	r.call(alice, func(_ context.Context, root string) {
		put(t, root, files{"a": "x"})
		t.Chdir(root) // A socket's path must be short.
		must(t, syscall.Mkfifo("fifo", 0o600))
		socket, err := net.Listen("unix", "socket")
		must(t, err)
		t.Cleanup(func() { socket.Close() })
		t.Chdir(r.dir)
	})
	failures := r.failures()
	wantErr(t, failures, lifecycle.ErrSkipped)
	wantText(t, failures, `"fifo"`, `"socket"`)
	wantText(t, r.log.String(), "level=WARN")
	r.want(alice, files{"a": "x"})
}

func TestCorruptSnapshotFailsTheCallAndIsKept(t *testing.T) {
	r, content := newRig(t), strings.Repeat("content ", 128)
	r.write(alice, files{"a": content})
	path := r.stored("snapshots", ".tar")
	good, err := os.ReadFile(path)
	must(t, err)
	at := bytes.Index(good, []byte(content))
	for name, bad := range map[string][]byte{
		"empty":               nil,
		"zeroed":              make([]byte, len(good)),
		"not a tar":           []byte(content),
		"cut in a file":       good[:at+10],
		"cut between entries": good[:at+len(content)],
		"changed content":     bytes.Replace(good, []byte("content"), []byte("Content"), 1),
	} {
		t.Log(name)
		must(t, os.WriteFile(path, bad, 0o600))
		before := list(t, r.dir)
		wantText(t, r.refused(alice), path, "damaged", "move it aside")
		wantFiles(t, r.dir, before)
		r.wantLeft(0, 0)
	}
	must(t, os.WriteFile(path, good, 0o600))
	r.want(alice, files{"a": content})
}

func TestSnapshotCannotEscape(t *testing.T) {
	r := newRig(t)
	r.write(alice, nil)
	outside := r.path("outside")
	put(t, outside, files{"a": "untouched"})
	link := func(target string) tar.Header {
		return tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: target}
	}
	extract := func(headers ...tar.Header) {
		var data bytes.Buffer
		archive := tar.NewWriter(&data)
		for _, header := range headers {
			header.Mode = 0o644
			must(t, archive.WriteHeader(&header))
		}
		must(t, archive.Close())
		must(t, os.WriteFile(r.stored("snapshots", ".tar"), data.Bytes(), 0o600))
	}
	for name, headers := range map[string][]tar.Header{
		"dots":             {{Name: "../../outside/a"}},
		"absolute path":    {{Name: filepath.Join(outside, "a")}},
		"through a link":   {link(outside), {Name: "link/a"}},
		"onto a link":      {link("../../outside/a"), {Name: "link"}},
		"baton's own name": {{Name: ".baton/a"}},
	} {
		t.Log(name)
		extract(headers...)
		wantErr(t, r.refused(alice), sandbox.ErrOutside)
	}
	extract(tar.Header{Name: "hard", Typeflag: tar.TypeLink, Linkname: filepath.Join(outside, "a")})
	wantText(t, r.refused(alice), `"hard" is not a file, folder or link`)
	wantFiles(t, outside, files{"a": "untouched"})
	r.wantLeft(0, 0)

	extract(tar.Header{Name: "./from/plain/tar"})
	r.want(alice, files{"from/plain/tar": ""})
}

func TestFailedSnapshotKeepsTheWorkspaceAndTheLastSnapshot(t *testing.T) {
	r := newRig(t)
	r.write(alice, files{"a": "old", "b": "old"})
	before := list(t, r.path("snapshots"))
	r.fault = failAt("read b")
	root := r.write(alice, files{"a": "new", "b": "new"})
	wantText(t, r.failures(), "the workspace is kept")
	wantFiles(t, r.path("snapshots"), before)
	wantFiles(t, root, files{"a": "new", "b": "new"})

	r.fault = nil
	r.want(alice, files{"a": "new", "b": "new"})
	r.wantLeft(0, 0)
}
