package linediff

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var labels = Markers{Left: "ours", Right: "theirs"}

func TestAConflictGetsMarkersAndEitherSideCanBeKept(t *testing.T) {
	for name, c := range map[string]struct{ base, left, right, want string }{
		"one line":         {"a\nb\nc\n", "a\nL\nc\n", "a\nR\nc\n", "a\n<<<<<<< ours\nL\n=======\nR\n>>>>>>> theirs\nc\n"},
		"both added":       {"", "a\nL\nz\n", "a\nR\nz\n", "a\n<<<<<<< ours\nL\n=======\nR\n>>>>>>> theirs\nz\n"},
		"a deletion":       {"a\nb\n", "a\n", "a\nR\n", "a\n<<<<<<< ours\n=======\nR\n>>>>>>> theirs\n"},
		"CRLF":             {"a\r\nb\r\n", "a\r\nL\r\n", "a\r\nR\r\n", "a\r\n<<<<<<< ours\r\nL\r\n=======\r\nR\r\n>>>>>>> theirs\r\n"},
		"no final newline": {"a", "L", "R", "<<<<<<< ours\nL\n=======\nR\n>>>>>>> theirs\n"},
		"an underline":     {"a\n", "L\n=======\n", "R\n", "<<<<<<<< ours\nL\n=======\n========\nR\n>>>>>>>> theirs\n"},
	} {
		merged, clean := labels.Merge(linesOf(t, c.base), linesOf(t, c.left), linesOf(t, c.right))
		equal(t, name, string(merged), c.want)
		equal(t, name+" is clean", clean || !labels.In(merged), false)
		equal(t, name+", left", strings.TrimSpace(string(labels.Keep(merged, true))), strings.TrimSpace(c.left))
		equal(t, name+", right", strings.TrimSpace(string(labels.Keep(merged, false))), strings.TrimSpace(c.right))
	}
}

// edited inserts, deletes and replaces a few lines.
func edited(random *rand.Rand, lines []string, line func() string) []string {
	lines = slices.Clone(lines)
	for range 1 + random.IntN(3) {
		at := random.IntN(len(lines) + 1)
		var added []string
		for range random.IntN(3) {
			added = append(added, line())
		}
		lines = slices.Replace(lines, at, min(at+random.IntN(3), len(lines)), added...)
	}
	return lines
}

// A clean merge of git's must be ours, but for this: among equal lines, such as blank ones, two shortest diffs can put
// an edit in different places. Edits of neighbouring lines conflict only for git.
func TestMergesAgreeWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	outcomes := map[[2]bool]bool{}
	for round := range 120 {
		repeats, ending := round%2 == 1, []string{"\n", "\n", "\r\n"}[round%3]
		line := func() string {
			if repeats && random.IntN(3) == 0 {
				return []string{"", "}"}[random.IntN(2)] + ending
			}
			return fmt.Sprintf("%x", random.Uint32()>>8) + ending
		}
		base := make([]string, random.IntN(30))
		for i := range base {
			base[i] = line()
		}
		var texts [3]Text
		for i, lines := range [][]string{edited(random, base, line), base, edited(random, base, line)} {
			texts[i] = linesOf(t, strings.Join(lines, ""))
			if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), texts[i].Bytes(), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		git := exec.Command("git", "merge-file", "-p", "-L", "ours", "-L", "base", "-L", "theirs", "0", "1", "2")
		git.Dir, git.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		want, err := git.Output()
		if _, conflicts := errors.AsType[*exec.ExitError](err); err != nil && !conflicts {
			t.Fatal(err)
		}
		got, clean := labels.Merge(texts[1], texts[0], texts[2])
		agrees := string(got) == string(want) || (repeats && slices.Equal(sortedLines(got), sortedLines(want)))
		switch {
		case err == nil && !agrees:
			t.Fatalf("git merges %q and %q, from %q, to %q; got %q", texts[0].Bytes(), texts[2].Bytes(), texts[1].Bytes(), want, got)
		case clean && !repeats:
			equal(t, "the merged lines", strings.Join(sortedLines(got), ""), strings.Join(survivors(texts), ""))
		}
		outcomes[[2]bool{err == nil, clean}] = true
	}
	equal(t, "kinds of outcome: both clean, neither, and only ours", len(outcomes), 3)
}

func sortedLines(text []byte) []string { return slices.Sorted(strings.Lines(string(text))) }

// survivors returns the lines that a side has added, and those that neither has deleted. The base is in the middle.
func survivors(texts [3]Text) []string {
	left, base, right := sortedLines(texts[0].Bytes()), sortedLines(texts[1].Bytes()), sortedLines(texts[2].Bytes())
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(slices.Concat(left, right)))), func(line string) bool {
		return slices.Contains(base, line) && (!slices.Contains(left, line) || !slices.Contains(right, line))
	})
}
