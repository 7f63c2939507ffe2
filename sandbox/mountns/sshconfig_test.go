package mountns

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestTheSearchFollowsIncludesAsSSHDoes(t *testing.T) {
	for _, c := range []struct{ system, own, want string }{
		{"Host *\n\tUser git", "", ""},
		{"Include d/*.conf", "", "etc/d/a.conf etc/d/b.conf"},
		{"Host other\n  INCLUDE = DIR/etc/d/[!a].conf missing\r\n", "", "etc/d/b.conf"},
		{"#Include d/a.conf\nIncludes d/a.conf\nInclude d/b.conf # d/a.conf\nInclude", "", "etc/d/b.conf"},
		{`Include "d/with space"`, "", "etc/d/with space"},
		{`Include d/with\ space 'd'/a.conf`, "", "etc/d/a.conf etc/d/with space"},
		{"Include ssh_config", "", "etc/ssh_config"},
		{"Include link", "", "etc/d/a.conf"},
		{"Include loop", "", "etc/d/b.conf etc/loop"},
		{"Include d pipe writable nowhere [", "", ""},
		{"Include d/%h.conf", "", "etc/d/a.conf etc/d/b.conf"},
		{"Include ${WHERE}/a.conf", "", "etc/d/a.conf"},
		{"", "Include extra", "account/.ssh/config home/.ssh/extra"},
		{"", "Include ~/.ssh/extra", "account/.ssh/config home/.ssh/extra"},
		{"", "Include %d/100%%", "account/.ssh/config account/100%"},
		{"Include loop", "Include DIR/etc/loop", "account/.ssh/config etc/d/b.conf etc/loop"},
	} {
		dir, _ := filepath.EvalSymlinks(t.TempDir())
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		for name, text := range map[string]string{
			"etc/ssh_config": c.system, "account/.ssh/config": c.own, "etc/loop": "Include loop d/b.conf", "etc/writable": "\n",
			"etc/d/a.conf": "\n", "etc/d/b.conf": "\n", "etc/d/with space": "\n", "home/.ssh/extra": "\n", "account/100%": "\n",
		} {
			if text != "" {
				must(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
				must(os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "DIR", dir)), 0o644))
			}
		}
		must(os.Chmod(dir+"/etc/writable", 0o664))
		must(os.Symlink("d/a.conf", dir+"/etc/link"))
		must(os.Symlink("gone", dir+"/etc/nowhere"))
		must(syscall.Mkfifo(dir+"/etc/pipe", 0o644))

		env := map[string]string{"HOME": dir + "/home", "WHERE": dir + "/etc/d"}
		search := sshSearch{env: env, accountHome: dir + "/account", owner: uint32(os.Geteuid())}
		others := search
		others.owner++
		if got := strings.ReplaceAll(strings.Join(search.run(dir+"/etc"), " "), dir+"/", ""); got != c.want {
			t.Errorf("%q and %q lead to %q, want %q", c.system, c.own, got, c.want)
		}
		if got := others.run(dir + "/etc"); !slices.Equal(got, nil) {
			t.Errorf("%q are taken for another user's", got)
		}
	}
}
