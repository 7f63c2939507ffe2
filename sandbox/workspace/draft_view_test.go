package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/layout"
)

func TestViewsIgnoredFoldersFollowAndStayPrivate(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.large("deps")
		r.user(`mkdir out; for d in deps out; do mkdir $d/sub; for f in same mine theirs both lost gone sub/x; do echo 0 >$d/$f; done; done
			ln -s same out/link; ln -s same deps/link; mkfifo out/fifo`)
		notes := r.catchUp("deps", "out")
		if told := len(notes) == 1 && strings.Contains(notes[0], `"deps"`); told != r.canOverlay {
			r.Errorf("the notes are %q", notes)
		}
		r.agent("mkdir -p deps/.cache out/__pycache__; touch deps/.cache/a out/__pycache__/a")
		r.wantChanged()

		r.agent("for d in deps out; do echo a >$d/mine; echo a >$d/both; echo a >$d/new; rm $d/lost; done")
		r.user(`for d in deps out; do test "$(cat $d/mine $d/lost | xargs)" = "0 0"; test ! -e $d/new
			for f in theirs both lost added; do echo u >$d/$f; done; rm -r $d/gone $d/sub; echo u >$d/sub; done`)
		r.reopen()
		if notes := r.catchUp("deps", "out"); len(notes) > 0 {
			r.Errorf("it was told again: %q", notes)
		}
		for _, d := range []string{"deps", "out"} {
			r.sees("cd "+d+"; cat link mine theirs both new added sub; test ! -e lost; test ! -e gone", "0 a u a a u u")
		}
		r.wantChanged("deps/", "out/")

		r.must(r.reset(r.Context(), "out"))
		r.sees("cat out/mine out/lost deps/mine", "0 u a")
		r.must(r.reset(r.Context()))
		r.sees("cat deps/both out/both deps/lost; test ! -e deps/new; test ! -e out/new", "u u u")
		r.wantChanged()

		r.user("rm -r deps out")
		r.catchUp()
		r.sees("ls -A", "")
	}, viewMounted, viewInBwrap, viewCooperative)
}

func TestViewKeepsAFolderThatTheAgentMadeFirst(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.agent("mkdir deps; echo a >deps/mine")
		r.large("deps")
		r.catchUp("deps")
		r.sees("ls deps", "mine")
		r.wantChanged("deps/")
		r.must(r.reset(r.Context(), "deps"))
		r.sees("ls deps", "large")
	}, viewMounted, viewCooperative)
}

func TestViewKeepsChangesWhileAFolderGrowsGoesAndComesBack(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.user("mkdir -p deps/sub; echo 0 >deps/sub/mine; echo 0 >deps/sub/lost; echo 0 >deps/same")
		r.catchUp("deps")
		r.agent("echo a >deps/sub/mine; rm deps/sub/lost")
		r.large("deps")
		r.catchUp("deps")
		r.sees("ls deps deps/sub; cat deps/sub/mine", "deps: large same sub deps/sub: mine a")
		if !isVacant(r.tree, "deps") {
			r.Error("the tree still has a copy")
		}
		r.user("mv deps away")
		r.catchUp()
		r.sees("ls deps", "sub")
		r.user("mv away deps")
		r.catchUp() // A checkpoint from just before.
		r.catchUp("deps")
		r.sees("cat deps/same deps/sub/mine", "0 a")
	}, viewMounted)
}

func TestViewMakesRoomForAFolderThatIsNoLongerIgnored(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.large("deps")
		r.user("mkdir out; touch out/theirs")
		r.catchUp("deps", "out")
		r.agent("touch out/mine")
		r.catchUp()
		r.sees("ls . out", ".: out out: mine")
		r.wantChanged()
	}, viewMounted, viewCooperative)
}

func TestViewLeavesNothingOfADeletedPackage(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.agent("mkdir -p a/b c")
		r.user("mkdir -p a/b/cache; touch a/b/cache/x")
		r.large("c/deps")
		r.catchUp("a/b/cache", "c/deps")
		r.sees("ls a/b/cache c/deps", "a/b/cache: x c/deps: large")
		r.user("rm -r a c")
		r.catchUp()
		r.sees("ls", "")
	}, viewMounted)
}

func TestViewFollowsNoLinkThatTheAgentPutInAFoldersWay(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		elsewhere := r.TempDir()
		r.user("mkdir -p a/out; touch a/out/x")
		r.large("a/deps")
		r.must(os.Symlink(elsewhere, filepath.Join(r.tree, "a")))
		r.catchUp("a/out", "a/deps")
		r.sees("ls a/", "")
	}, viewMounted, viewCooperative)
}

func TestViewsCommands(t *testing.T) {
	eachViewForm(t, func(r *viewRig) {
		r.large("deps")
		r.user("mkdir deps/bin; printf '#!/bin/sh\\necho $PWD; pwd' >deps/bin/tool; chmod +x deps/bin/tool")
		r.catchUp("deps")
		r.agent("mkdir deps/mine; cp deps/bin/tool deps/mine/tool")
		top := r.stage().Root
		if r.files.Tree.Mounted {
			top = sandbox.WorkspaceDir
		}
		for _, program := range []string{"./tool", "../bin/tool"} {
			result, err := sandbox.Run(r.Context(), r.sandbox(), sandbox.Command{Args: []string{program}, Dir: "deps/mine"})
			if want := strings.Repeat(top+"/deps/mine\n", 2); err != nil || string(result.Stdout) != want {
				r.Errorf("%s: got %q, %v, want %q", program, result.Stdout, err, want)
			}
		}
		if _, err := sandbox.Run(r.Context(), r.sandbox(), sandbox.Command{Args: []string{"./missing"}}); !errors.Is(err, exec.ErrNotFound) {
			r.Errorf("a missing program: got %v", err)
		}
		onTerminal := sandbox.Command{Script: "test -t 0 && : </dev/tty && exit 7", PTY: &sandbox.Size{Cols: 80, Rows: 24}}
		if result, err := sandbox.Run(r.Context(), r.sandbox(), onTerminal); err != nil || result.ExitCode != 7 {
			r.Errorf("on a terminal: got %+v, %v", result, err)
		}
		r.catchUp("deps")
		if left, _ := filepath.Glob(filepath.Join(filepath.Dir(layout.WorkDir(r.dir)), "*")); len(left) > 0 {
			r.Errorf("scratch folders are left: %q", left)
		}
	}, viewMounted, viewInBwrap, viewCooperative)
}
