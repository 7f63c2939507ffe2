package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

func brief(s Status) string {
	return fmt.Sprintf("%s,%v,%s,%d", s.Branch, s.Commit != "", s.Operation, s.Uncommitted)
}

func TestStatus(t *testing.T) {
	t.Parallel()
	const diverged = poem + "git switch -qc topic; edit poem 1 a; save; git switch -q main; edit poem 1 b; save; "
	for name, c := range map[string][2]string{
		"unborn":                 {"echo >a", "main,false,,1"},
		"each kind":              {"echo >a; echo >b; " + poem + "rm a; echo 1 >b; git add b; mkdir d; echo >d/1; echo >d/2", "main,true,,4"},
		"detached":               {poem + "git switch -q --detach", ",true,,0"},
		"a merge":                {diverged + "git merge topic || true", "main,true,merge,1"},
		"a rebase":               {diverged + "git rebase topic || true", "main,true,rebase,1"},
		"a subfolder":            {"mkdir '[s]' s; " + poem + "echo >s/out; cd '[s]'; echo >in", "main,true,,1"},
		"the user's own ignores": {poem + "echo a >~/ignore; git config --global core.excludesFile '~/ignore'; echo b >.git/info/exclude; touch a b c", "main,true,,1"},
		"only touched":           {"git config core.autocrlf true; printf 'a\r\n' >a; save; touch -t 203001010000 a", "main,true,,0"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, c[0])
			got, err := d.open().Status(t.Context())
			d.must(err)
			d.is("status", brief(got), c[1])
			if got.Operation != "" {
				_, err := d.open().Plan(t.Context(), History{}, nil, nil)
				d.fails(err, "git "+got.Operation+" --abort")
			}
		})
	}
}

func TestNoRepositoryAndNoGit(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "echo '*' >.gitignore; mkdir project; cd project")
	for _, dir := range []string{d.dir, d.dir + "/gone"} {
		_, err := Open(t.Context(), dir, d.env)
		d.is("no repository", errors.Is(err, ErrNoRepository), "true")
	}
	d.sh("mkdir bin; echo '#!/bin/sh' >bin/git; chmod +x bin/git")
	_, err := Open(t.Context(), d.dir, []string{"PATH=bin:" + d.dir + "/bin"})
	d.fails(err, "git is not installed")
}

func TestLookingWritesNothingAndRunsNothingThatTheRepositoryNames(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "git init -q sub; (cd sub; echo >a; save); "+poem)
	d.turn("edit poem 1 x; echo >new; echo x >sub/a")
	d.sh(`printf '#!/bin/sh\necho >~/ran; cat' >~/program; chmod +x ~/program
		for dir in . sub; do
			echo '* filter=f diff=d' >$dir/.git/info/attributes
			for key in core.fsmonitor filter.f.clean diff.d.textconv core.pager; do git -C $dir config $key ~/program; done
		done
		hook post-index-change ~/program`)
	watcher, err := fsnotify.NewWatcher()
	d.must(err)
	defer watcher.Close()
	d.must(watcher.Add(d.top + "/.git"))

	got, err := d.open().Status(t.Context())
	d.is("status", fmt.Sprint(brief(got), err), "main,true,,2<nil>")
	d.is("pending", d.pending(), "[1]")
	d.is("whether a program ran", exists(d.home+"/ran"), "false")
	d.must(os.WriteFile(d.top+"/.git/last", nil, 0o600))
	if event := <-watcher.Events; !strings.HasSuffix(event.Name, "/last") {
		t.Errorf("looking caused %v", event)
	}
	d.sh("git status </dev/null; test -e ~/ran") // Plain git does run it.
}

func TestWatchFollowsGitAtOnce(t *testing.T) {
	t.Parallel()
	d := newDesk(t, poem+"echo >new")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	steps := [][2]string{{"main,true,,1", "save"}, {"main,true,,0", "git switch -qc topic"}, {"topic,true,,0", ""}}
	last := time.Now()
	Watch(ctx, d.dir, d.env, func(s Status) bool {
		if brief(s) == steps[0][0] {
			d.is("sooner than a regular look", time.Since(last) < lookEvery, "true")
			d.sh(steps[0][1])
			steps, last = steps[1:], time.Now()
		}
		return len(steps) > 0
	})
	d.is("the steps left", steps, "[]")
}
