package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// unprivileged is a user whom permissions bind, also when the test runs as root.
func unprivileged(t *testing.T) *user {
	u := newUser(t)
	if os.Geteuid() == 0 {
		u.inUserNamespace(1000, "true")
		u.must(os.Remove(filepath.Join(u.project, "namespace")))
	}
	t.Cleanup(func() { u.inProject("chmod -R u+rwx .") })
	return u
}

func (u *user) inSandbox(name, script string, args ...string) string {
	u.Helper()
	return u.ok(append([]string{"exec", name, "--", "sh", "-ec", script, "sh"}, args...)...)
}

// describeTree prints each path with its kind, mode, target and content, but for those named "odd-*".
const describeTree = `export LC_ALL=C
find . -mindepth 1 -name 'odd-*' -prune -o -printf '%p %M %l\n' -type f -exec cksum {} ';' | sort`

// awkwardChanges returns a script that changes the paths made of its three arguments.
func awkwardChanges(random *rand.Rand, count int) string {
	makers := []string{
		`:`, `mkdir "$p"`, `mkdir -m 555 "$p"`, `ln -s ../nowhere "$p"`, `ln -s . "$p"`, `: >"$p"`, `ln linked "$p"`,
		`echo $n >"$p"; chmod 444 "$p"`, `echo $n >"$p"; chmod 751 "$p"`, `seq $n 30000 >"$p"`, `seq $n 30000 >"$p"; chmod 400 "$p"`,
	}
	var script strings.Builder
	script.WriteString(`open_folder() { [ -d "$p" -a ! -L "$p" ] || { rm -f "$p"; mkdir "$p"; }; chmod 755 "$p"; }
delete() { [ ! -d "$p" -o -L "$p" ] || find "$p" -type d -exec chmod 755 {} +; rm -rf "$p"; }
`)
	for range count {
		fmt.Fprintf(&script, "n=%d; p=.\n", random.IntN(1000))
		var closing string
		for depth := range random.IntN(3) {
			fmt.Fprintf(&script, "p=$p/$%d; d%d=$p; open_folder\n", 1+random.IntN(3), depth)
			closing += fmt.Sprintf(`chmod %s "$d%d"`+"\n", []string{"555", "555", "700", "755"}[random.IntN(4)], depth)
		}
		fmt.Fprintf(&script, "p=$p/$%d; delete\n", 1+random.IntN(3))
		script.WriteString(makers[random.IntN(len(makers))] + "\n" + closing)
	}
	return script.String()
}

func TestAForkAndItsFlushAreExactOrNameWhatIsNot(t *testing.T) {
	names := []string{"a", "-b c\n", "caf\xe9"}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			u, random := unprivileged(t), rand.New(rand.NewPCG(seed, 0))
			u.settings("checkpoints.max_file_size = '100KB'")
			u.inProject("echo x >linked; echo odd-built/ >.gitignore; mkdir odd-built")
			u.inProject("mkfifo odd-pipe; echo x >odd-locked; chmod 0 odd-locked")
			u.inProject(awkwardChanges(random, 15), names...)
			u.ok("new", "api", consent)
			u.start("", "fork", "api", "spike").exits(0, "odd-built (ignored)", "odd-locked (unreadable)", "odd-pipe (not a file")
			sameTrees := func() {
				t.Helper()
				if folder, fork := u.inProject(describeTree), u.inSandbox("spike", describeTree); folder != fork {
					t.Fatalf("the folder has\n%s\nand the fork\n%s", folder, fork)
				}
			}
			sameTrees()
			for range 2 {
				u.inSandbox("spike", awkwardChanges(random, 8), names...)
				u.ok("flush", "spike")
				sameTrees()
			}
			u.inSandbox("spike", "mkfifo odd-new-pipe; echo x >odd-new-locked; chmod 0 odd-new-locked; echo y >linked")
			u.start("", "flush", "spike").exits(1, "odd-new-locked (unreadable)", "odd-new-pipe (not a file")
			sameTrees()
		})
	}
}

func TestAForkHasFilesTooLargeForACheckpoint(t *testing.T) {
	u := newUser(t)
	// The second is too large to be summed, so a checkpoint knows it by its stamp.
	u.inProject("truncate -s 60000000 large; echo end >>large; truncate -s 270000000 huge")
	u.ok("new", "api", consent)
	u.ok("turns", "api")
	u.ok("stop", "api")
	u.ok("fork", "api", "spike")
	u.inSandbox("spike", `cmp large "$1/large"; cmp huge "$1/huge"; rm huge`, u.project)
	u.contains(u.ok("flush", "spike"), "deleted  huge")

	u.ok("start", "api")
	u.inSandbox("api", "echo more >>large")
	u.start("", "fork", "api", "before", "--at", "0").exits(0, "large (too large for a checkpoint, and changed since)")
}

func TestAForkHasTrackedFilesInIgnoredFolders(t *testing.T) {
	u := newUser(t)
	u.need("git")
	u.inProject("mkdir build; echo build/ >.gitignore; echo old >build/release.sh; echo x >build/out")
	u.inProject("git init -q; git add -f build/release.sh")
	u.ok("new", "api", consent)
	u.start("", "fork", "api", "spike").exits(0, "build/out (ignored)")
	u.inSandbox("spike", "test ! -e build/out; echo new >>build/release.sh")
	u.ok("fork", "spike", "second")
	u.contains(u.inSandbox("second", "cat build/release.sh"), "new")
	u.ok("flush", "spike")
	u.holds("build/release.sh", "old\nnew\n")
	u.holds("build/out", "x\n")
}
