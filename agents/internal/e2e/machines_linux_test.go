package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// withOwnMounts makes every baton command of a user's run in user and mount namespaces of its own, which a script prepares.
func (u *user) withOwnMounts(uids, gids []syscall.SysProcIDMap, setup string) {
	u.Helper()
	u.need("nsenter")
	holder := exec.Command("sh", "-ec", setup+"; echo $$ >../holder; exec sleep 999")
	holder.Dir, holder.Stderr, holder.SysProcAttr = u.project, os.Stderr, &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS, UidMappings: uids, GidMappings: gids, AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
		Setpgid: true,
	}
	if err := holder.Start(); err != nil {
		u.Skipf("this machine has no user namespaces: %v", err)
	}
	u.afterwards = func() {
		_ = syscall.Kill(-holder.Process.Pid, syscall.SIGKILL)
		_ = holder.Wait()
	}
	u.prefix = []string{"nsenter", "--user", "--mount", "--preserve-credentials", "--wd", "--target", strconv.Itoa(u.pidIn("../holder"))}
}

func asRoot(id int) []syscall.SysProcIDMap { return []syscall.SysProcIDMap{{HostID: id, Size: 1}} }

// The host refuses namespaces by its limits, and its settings give AppArmor as the reason.
func TestDoctorPrintsAnAppArmorProfileForTheRealBinary(t *testing.T) {
	u := newUser(t)
	u.withOwnMounts(asRoot(os.Geteuid()), asRoot(os.Getegid()), `(cd /proc/sys; echo 0 | tee user/max_user_namespaces >user/max_mnt_namespaces
		mount -t tmpfs none user; mount -t tmpfs none kernel; echo 1 >kernel/apparmor_restrict_unprivileged_userns)`)
	u.env = append(u.env, "PATH="+systemPath)
	u.ok("new", "api", consent)
	u.start("", "attach", "api", "coder").exits(0, "cooperative", "AppArmor profile here, which `baton doctor` prints")

	// It is run by a link, and its commands by a shell whose sudo only takes notes.
	u.inShell(`mkdir "it's \$here"; ln ` + binDir + `/baton "it's \$here"; ln -s "it's \$here/baton" link
		./link doctor >said; ./link doctor --json >json; sed -n '/^sudo tee/,$p' said >commands
		sudo() { echo "$@" >>ran; if [ $1 = tee ]; then cat >profile; fi; }; baton() { echo "$@" >>ran; }; . ./commands`)
	var report struct {
		Profile string `json:"apparmor_profile"`
	}
	u.must(json.Unmarshal([]byte(u.read("json")), &report))
	u.holds("profile", report.Profile)
	u.contains(report.Profile, `/project/it\x27s\x20\x24here/baton" flags=(unconfined)`, "userns,")
	u.contains(u.read("ran"), "tee /etc/apparmor.d/baton-", "apparmor_parser --replace /etc/apparmor.d/baton-", "server restart")
	if strings.Contains(u.read("said"), "sysctl kernel.apparmor") {
		t.Errorf("it advises the machine-wide setting:\n%s", u.read("said"))
	}

	u.inShell("echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
	if said := u.ok("doctor"); strings.Contains(said, "sudo tee") || strings.Contains(said, "network file system") {
		t.Errorf("it warns without cause:\n%s", said)
	}
}

func TestStateOnSSHFSGetsAWarning(t *testing.T) {
	u := newUser(t)
	const sftp = "/usr/lib/openssh/sftp-server"
	u.need("sshfs", "mountpoint", sftp)
	if unix.Access("/dev/fuse", unix.W_OK) != nil {
		t.Skip("this machine has no FUSE")
	}
	u.writeProgram(filepath.Join(u.temp, "ssh"), "exec "+sftp)
	u.withOwnMounts(asRoot(os.Geteuid()), asRoot(os.Getegid()), `mkdir ../far ../home; sshfs -f -o ssh_command=$PWD/../tmp/ssh :$PWD/../far ../home &
		until mountpoint -q ../home; do sleep 0.02; done`)
	u.env = append(u.env, "PATH="+systemPath)
	warning := []string{"is on a network file system (sshfs)", "set BATON_HOME"}
	u.start("", "server", "status").exits(0, warning...)                          // The folder is not there yet.
	u.start("", "ls").exits(1, append(warning, "cannot start the supervisor")...) // sshfs has no sockets.
	u.contains(u.start("", "doctor").exits(1), warning...)

	u.inShell(`rm -rf "$BATON_HOME/state/run"; mkdir -m 700 "$BATON_HOME/state/run"; mount -t tmpfs -o mode=700 none "$BATON_HOME/state/run"`)
	u.start("", "new", "api").exits(0, warning...)
	u.contains(u.ok("doctor", "--json"), `"state_warning"`, warning[0])
	u.terminal(80, 24).sees("network file system: set BATON_HOME to a local folder").press("q").exits(0)
}

func TestALargeTreeIsScannedOnceTheMarksRunOutAndDoctorSaysSo(t *testing.T) {
	u := newUser(t)
	u.withOwnMounts(asRoot(os.Geteuid()), asRoot(os.Getegid()), "echo 5700 >/proc/sys/user/max_fanotify_marks")
	const fill = `for d; do mkdir $d; (cd $d; seq 100 | xargs touch); done`
	u.inProject("set -- a $(seq 53); " + fill)
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.turn("coder", "echo 1 >a/1")
	if report := u.ok("doctor"); strings.Contains(report, "✗ changes") {
		t.Skip("this machine gives no file events:\n", report)
	}
	u.turn("coder", "set -- w x y z; "+fill)
	u.turn("coder", "for d in a w x y z; do echo 2 >$d/99; done")
	if turns := u.turns(); len(turns) != 3 || turns[0].Files != 1 || turns[1].Files != 400 || turns[2].Files != 5 {
		t.Errorf("the turns are %+v", turns)
	}
	u.contains(u.ok("doctor"), "✗ changes", "api: some folders are scanned", "raise the sysctl fs.fanotify.max_user_marks")
}
