package gitrepo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each round is a folder with a random .gitignore, so one run of git judges them all.
func TestPatternsMatchWhatGitCheckIgnoreDoes(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("this compares with git, which is not installed")
	}
	const rounds = 400
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(from []string, most int, between string) string {
		drawn := make([]string, 1+random.IntN(most))
		for i := range drawn {
			drawn[i] = from[random.IntN(len(from))]
		}
		return strings.Join(drawn, between)
	}
	pieces := []string{
		"a", "a", "b", "B", "*", "*", "?", "[ab]", "[!a]", "[^b]", "[a-c]", "[]a]", "[a-]", "[c-a]", `[\]]`, "[[:digit:]]", "[[:punct:]x]",
		"[[:nosuch:]]", "[[:a]", "[", "]", `\*`, `\ `, " ", `\\`, `\`, "{a,b}", "-", "1", "é", "??", `\!`, "#", "[a/]",
	}
	letters := []string{"a", "a", "a", "b", "b", "B", "c", "1", "]", "[", "*", " ", "-", `\`, "é", "!", "#", "{a,b}"}
	dir, rules, paths := t.TempDir(), map[string]*Patterns{}, []string{}
	for round := range rounds {
		var text string
		for range 1 + random.IntN(4) {
			var segments []string
			for range 1 + random.IntN(3)*random.IntN(2) {
				// Before version 2.52, git took the stars of "a**" for a whole name.
				segment := strings.ReplaceAll(draw(pieces, 2, ""), "**", "*")
				segments = append(segments, draw([]string{segment, segment, segment, "**"}, 1, ""))
			}
			text += draw([]string{"", "", "", "!", "/"}, 1, "") + strings.Join(segments, "/")
			text += draw([]string{"\n", "\n", "\r\n", "  \n"}, 1, "")
		}
		top := fmt.Sprint(round, "/")
		rules[top] = new(Patterns).With(top, text)
		if err := os.Mkdir(filepath.Join(dir, top), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, top, ".gitignore"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		for range 40 {
			paths = append(paths, top+draw([]string{draw(letters, 2, ""), draw(letters, 2, ""), "a"}, 3, "/"))
		}
	}

	cmd := exec.Command("sh", "-c", "git init -q && git -c core.ignoreCase=false check-ignore -z --stdin --no-index")
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(strings.Join(paths, "\x00"))
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	ignored := strings.Split(string(out), "\x00")
	if err != nil || len(ignored) < len(paths)/10 {
		t.Fatalf("git ignores %d of %d paths: %v", len(ignored), len(paths), err)
	}
	slices.Sort(ignored)
	for _, path := range paths {
		names := strings.Split(path, "/")
		folder := Folder{prefix: names[0] + "/", rules: rules[names[0]+"/"]}
		for _, name := range names[1 : len(names)-1] {
			folder = folder.Enter(name, folder.Excludes(name, true))
		}
		if _, want := slices.BinarySearch(ignored, path); folder.Excludes(names[len(names)-1], false) != want {
			text, _ := os.ReadFile(filepath.Join(dir, names[0], ".gitignore"))
			t.Errorf("with the rules %q, git ignores %q: %v", text, path, want)
		}
	}
}

func TestNoPatternTakesExponentialTime(t *testing.T) {
	rules := new(Patterns).With("", strings.Repeat("*a", 100)+"b\n"+strings.Repeat("**/a/", 100)+"b\n")
	if rules.Match(strings.Repeat("a", 250), false, false) || rules.Match(strings.Repeat("a/", 250)+"a", false, false) {
		t.Error("a pattern that ends in b matched")
	}
}
