package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
)

// askCommit commits one or two earlier turns. Every other commit has a hook, for which it takes the turn.
func (o *ordeal) askCommit() errand {
	files, turns := o.spend(1 + o.random.IntN(2))
	committer := *o.user
	if o.random.IntN(2) == 0 {
		hooks := filepath.Dir(o.gitProgram("slow-hooks/pre-commit", "sleep 0.015"))
		committer.env = append(slices.Clone(o.env), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0="+hooks)
	}
	commit := committer.start("", append([]string{"commit", "api", "--json", "-m", fmt.Sprint("round ", o.round.number)}, turns...)...)
	o.round.commit = commit
	return errand{commit, func() {
		var made control.Commit
		o.must(json.Unmarshal(commit.stdout.Bytes(), &made))
		o.commits[made.ID] = slices.Sorted(slices.Values(files))
		o.totals["acknowledged commits"]++
	}}
}

func (o *ordeal) commitWasKilled() bool {
	return o.round.commit != nil && !o.round.commit.ProcessState.Exited()
}

const unlockGit = "rm -f .git/index.lock; git reset -q"

// mendGit does what a user would after killing a commit, which like git's own leaves the index locked, and perhaps behind HEAD.
func (o *ordeal) mendGit() {
	if o.commitWasKilled() {
		o.inProject(unlockGit)
	}
}

// checkIndex wants git's index free, and level with HEAD, since nobody stages anything in the checkout.
func (o *ordeal) checkIndex() {
	if _, err := os.Stat(filepath.Join(o.project, ".git", "index.lock")); err == nil {
		o.Fatalf("git's index was left locked")
	}
	if o.round.commit == nil && len(o.round.drafts) == 0 {
		return
	}
	if staged := o.git("diff-index", "--cached", "--name-status", "HEAD"); staged != "" {
		o.Errorf("git's index differs from HEAD:\n%s", staged)
	}
}

// checkDraftsCommit wants the commit of work that has landed on the checkout's branch, once.
func (o *ordeal) checkDraftsCommit(work *draftWork) {
	count := func(ref string) int { return strings.Count(o.git("log", "--format=%s", ref), work.name) }
	commits := count("HEAD")
	if commits == 0 && (o.commitWasKilled() || o.round.hard) { // If the index is locked, or git cannot start, they are kept aside.
		o.contains(o.ok("log", "api", "--last", "50"), "files have landed, but ")
		commits = count("refs/baton/" + work.agent)
	}
	if commits != 1 {
		o.Errorf("the log has the commit %s %d times:\n%s", work.name, commits, o.git("log", "--oneline", "--all", "--decorate", "-20"))
	}
}

// checkCommits wants each acknowledged commit in the log with exactly its files, and the repository sound.
func (o *ordeal) checkCommits() {
	logged := map[string][]string{}
	for commit := range strings.SplitSeq(o.git("log", "--format=%x00%H", "--raw", "--no-renames", "--no-abbrev"), "\x00") {
		id, changes, _ := strings.Cut(commit, "\n\n")
		logged[id] = strings.Split(strings.TrimSpace(changes), "\n")
	}
	blob := strings.TrimSpace(o.inProject("echo whole | git hash-object --stdin"))
	for id, files := range o.commits {
		var want []string
		for _, file := range files {
			want = append(want, fmt.Sprintf(":000000 100644 %s %s A\t%s", strings.Repeat("0", len(blob)), blob, file))
		}
		if !slices.Equal(logged[id], want) {
			o.Errorf("commit %s was acknowledged for %q, and the log has it with %q", id, files, logged[id])
		}
	}
	o.inProject("git fsck --strict --no-dangling")
}
