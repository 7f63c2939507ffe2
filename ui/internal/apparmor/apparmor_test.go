package apparmor

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A system is a folder that stands for /, with a real parser of version 4 or later.
type system struct {
	*testing.T
	root, parser string
}

// newSystem takes the parser from BATON_TEST_APPARMOR, a folder that .ci/apparmor makes, or else from this machine.
func newSystem(t *testing.T) system {
	from := cmp.Or(os.Getenv("BATON_TEST_APPARMOR"), "/")
	s := system{t, t.TempDir(), filepath.Join(from, "sbin/apparmor_parser")}
	abi, err := os.ReadFile(filepath.Join(from, "etc/apparmor.d/abi/4.0"))
	if err != nil {
		t.Skip("AppArmor 4 is not installed: set BATON_TEST_APPARMOR=$(.ci/apparmor)")
	}
	s.write("etc/apparmor.d/abi/4.0", string(abi))
	return s
}

func (s system) write(name, text string) {
	s.Helper()
	name = filepath.Join(s.root, name)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o644)); err != nil {
		s.Fatal(err)
	}
}

func (s system) installed() string {
	text, _ := os.ReadFile(filepath.Join(s.root, "etc/apparmor.d/baton"))
	return string(text)
}

// parse compiles a profile, and loads nothing.
func (s system) parse(profile string, flags ...string) (string, error) {
	base := filepath.Join(s.root, "etc/apparmor.d")
	cmd := exec.Command(s.parser, append(flags, "--skip-kernel-load", "--skip-cache", "--base", base, "--kernel-features", base+"/abi/4.0")...)
	cmd.Stdin = strings.NewReader(profile)
	said, err := cmd.CombinedOutput()
	return string(said), err
}

func (s system) script(name, action string) {
	s.Helper()
	cmd := exec.Command("deb/"+name, action)
	cmd.Env = []string{"DPKG_ROOT=" + s.root, "PATH=" + filepath.Dir(s.parser) + ":/usr/bin:/bin"}
	if said, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s %s: %v\n%s", name, action, err, said)
	}
}

func TestTheParserTakesTheProfileForOnePathAlone(t *testing.T) {
	s := newSystem(t)
	everyByte := make([]byte, 255)
	for i := range everyByte {
		everyByte[i] = byte(i + 1)
	}
	for _, program := range []string{Packaged, "/home/zoë/my tools/baton", "/{a,b}/**/@{HOME}/[a-z]?/\\x41\" {\nEOF\n", "/" + string(everyByte)} {
		said, err := s.parse(Profile(program), "--debug")
		if err != nil || !strings.Contains(said, "userns") || !strings.Contains(said, "unconfined") {
			t.Fatalf("%q: %v\n%s", program, err, said)
		}
		// The automaton that it attaches by has to be one chain, with an edge for each byte.
		said, err = s.parse(Profile(program), "--dump", "dfa-states")
		chain, _, _ := strings.Cut(said[strings.Index(said, "{1} <==")+1:], "{1} <==")
		var matched []byte
		for _, edge := range regexp.MustCompile(`0x([0-9a-f]+) -> \{`).FindAllStringSubmatch(chain, -1) {
			c, _ := strconv.ParseUint(edge[1], 16, 8)
			matched = append(matched, byte(c))
		}
		if err != nil || string(matched) != program || strings.Count(chain, " -> {") != len(program) {
			t.Errorf("the profile for %q attaches to %q: %v\n%s", program, matched, err, said)
		}
	}
	if said, err := s.parse(strings.Replace(Profile(Packaged), "userns", "usernz", 1)); err == nil {
		t.Errorf("the parser takes anything:\n%s", said)
	}
}

func TestThePackageInstallsItsProfileOnlyWhereThatCanBeRead(t *testing.T) {
	s := newSystem(t)
	s.write("usr/share/baton/apparmor/baton", Profile(Packaged))
	after := func(script, action, want string) {
		t.Helper()
		if s.script(script, action); s.installed() != want {
			t.Errorf("after %s %s the profile is %q, want %q", script, action, s.installed(), want)
		}
	}
	after("postinst", "configure", Profile(Packaged))
	after("postrm", "upgrade", Profile(Packaged))
	s.write("etc/apparmor.d/baton", Profile(Packaged)+"# of an older release\n")
	after("postinst", "configure", Profile(Packaged))
	after("postrm", "remove", "")
	after("postrm", "purge", "")

	s.write("etc/apparmor.d/baton", "# the administrator's\n")
	after("postinst", "configure", "# the administrator's\n")
	after("postrm", "purge", "# the administrator's\n")

	if err := cmp.Or(os.Remove(s.root+"/etc/apparmor.d/baton"), os.Remove(s.root+"/etc/apparmor.d/abi/4.0")); err != nil {
		t.Fatal(err)
	}
	after("postinst", "configure", "") // AppArmor 3 has no such file.
	s.parser = "/nowhere/apparmor_parser"
	after("postinst", "configure", "")
}

func TestEachPathHasAProfileOfItsOwn(t *testing.T) {
	if mine, yours := name("/home/me/go/bin/baton"), name("/home/you/go/bin/baton"); mine == yours || mine == name(Packaged) {
		t.Errorf("the names are %s, %s and %s", mine, yours, name(Packaged))
	}
}
