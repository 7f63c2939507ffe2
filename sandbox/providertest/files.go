package providertest

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	"github.com/baton/baton/sandbox"
)

var fileCases = map[string]func(suite){
	"WriteMakesParents": func(s suite) {
		const odd = "a b/$c'd/é\n.txt"
		s.must(s.write(odd, "\x00\xff\r\n"))
		s.wantFile(odd, "\x00\xff\r\n")
		s.wantFile("/workspace/x/../"+odd, "\x00\xff\r\n")
		s.must(s.write("empty", ""))
		s.wantFile("empty", "")
	},

	"WriteKeepsTheMode": func(s suite) {
		s.must(s.sb.WriteFile(s.ctx, "run", strings.NewReader("old"), sandbox.WriteOptions{Perm: 0o751}))
		s.must(s.write("run", "newer"))
		if info, err := s.sb.Lstat(s.ctx, "run"); err != nil || info.Mode != 0o751 || info.Size != 5 {
			s.Errorf("Lstat = %+v, %v", info, err)
		}
	},

	"WriteOptionsAndChmod": func(s suite) {
		s.must(s.write("target", "kept"))
		s.must(s.sb.Symlink(s.ctx, "target", "link"))
		then := time.Unix(1e9, 0)
		s.must(s.sb.WriteFile(s.ctx, "link", strings.NewReader("own"), sandbox.WriteOptions{ReplaceLink: true, ModTime: then, NoSync: true}))
		s.must(s.sb.Chmod(s.ctx, "link", 0o640))
		if info, err := s.sb.Lstat(s.ctx, "link"); err != nil || info.Mode != 0o640 || !info.ModTime.Equal(then) {
			s.Errorf("Lstat = %+v, %v", info, err)
		}
		s.wantFile("target", "kept")
	},

	"FailedWriteLeavesTheOldFile": func(s suite) {
		s.must(s.write("a", "old"))
		broken := errors.New("broken source")
		content := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))
		s.wantErr("WriteFile", s.sb.WriteFile(s.ctx, "a", content, sandbox.WriteOptions{}), broken)
		s.wantFile("a", "old")
		s.wantNames(".", "a")
	},

	"LargeFile": func(s suite) {
		sent, received := sha256.New(), sha256.New()
		content := io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), 50<<20), sent)
		s.must(s.sb.WriteFile(s.ctx, "big", content, sandbox.WriteOptions{}))
		file, err := s.sb.Open(s.ctx, "big")
		s.must(err)
		defer file.Close()
		if n, err := io.Copy(received, file); n != 50<<20 || err != nil || !slices.Equal(sent.Sum(nil), received.Sum(nil)) {
			s.Errorf("read back %d different bytes, %v", n, err)
		}
	},

	"DistinctErrors": func(s suite) {
		s.must(s.write("dir/file", ""))
		s.wantErr("read a missing file", s.readErr("missing"), fs.ErrNotExist)
		s.wantErr("read a folder", s.readErr("dir"), sandbox.ErrNotFile)
		s.wantErr("write a folder", s.write("dir", ""), sandbox.ErrNotFile)
		s.wantErr("write under a file", s.write("dir/file/x", ""), sandbox.ErrNotDir)
		s.wantErr("mkdir on a file", s.sb.MkdirAll(s.ctx, "dir/file"), sandbox.ErrNotDir)
		s.wantErr("remove a missing file", s.sb.RemoveAll(s.ctx, "missing"), fs.ErrNotExist)
		_, err := s.sb.ReadDir(s.ctx, "missing")
		s.wantErr("list a missing folder", err, fs.ErrNotExist)
		_, err = s.sb.ReadDir(s.ctx, "dir/file")
		s.wantErr("list a file", err, sandbox.ErrNotDir)
		s.sh("mkfifo fifo")
		s.wantErr("read a FIFO", s.readErr("fifo"), sandbox.ErrNotFile)
	},

	"RenameAndRemove": func(s suite) {
		s.must(s.write("b/one", "1"))
		s.must(s.sb.MkdirAll(s.ctx, "a/empty"))
		s.wantNames("/workspace", "a", "b")
		s.wantNames("a/empty")
		s.must(s.sb.Rename(s.ctx, "b/one", "/tmp/one"))
		s.must(s.sb.Rename(s.ctx, "/tmp/one", "c/d/two"))
		s.wantFile("c/d/two", "1")
		s.must(s.sb.Remove(s.ctx, "b"))
		if s.sb.Remove(s.ctx, "c") == nil || s.sb.RemoveAll(s.ctx, "/workspace") == nil {
			s.Error("removed a folder that is not empty, or the workspace itself")
		}
		s.must(s.sb.RemoveAll(s.ctx, "c"))
		s.wantNames(".", "a")
	},

	"LinksInsideWork": func(s suite) {
		s.must(s.write("real/file", "1"))
		s.must(s.sb.Symlink(s.ctx, "../real", "links/dir"))
		s.sh(`ln -s "$PWD/real/file" absolute`)
		s.must(s.write("absolute", "2"))
		s.wantFile("links/dir/file", "2")
		if info, err := s.sb.Lstat(s.ctx, "links/dir"); err != nil || info.LinkTarget != "../real" || info.Mode&fs.ModeSymlink == 0 {
			s.Errorf("Lstat = %+v, %v", info, err)
		}
		s.must(s.sb.RemoveAll(s.ctx, "links/dir"))
		s.wantFile("real/file", "2")
	},

	"EscapesAreRefused": func(s suite) {
		s.must(s.write("inside", ""))
		s.sh("ln -s .. up; ln -s / top")
		for _, path := range []string{"..", "../x", "a/../../x", "/workspace/../x", "/workspaces/x", "/tmp/../x", "/x", "up/x", "top/x"} {
			s.wantErr("read "+path, s.readErr(path), sandbox.ErrOutside)
			s.wantErr("write "+path, s.write(path, ""), sandbox.ErrOutside)
			s.wantErr("move to "+path, s.sb.Rename(s.ctx, "inside", path), sandbox.ErrOutside)
			_, err := s.sb.ReadDir(s.ctx, path)
			s.wantErr("list "+path, err, sandbox.ErrOutside)
		}
		s.wantNames(".", "inside", "top", "up")
	},
}

func (s suite) wantNames(dir string, want ...string) {
	s.Helper()
	infos, err := s.sb.ReadDir(s.ctx, dir)
	s.must(err)
	var got []string
	for _, info := range infos {
		got = append(got, info.Name)
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s holds %q, want %q", dir, got, want)
	}
}
