package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// standInRoot is root's id for an ordinary user of these tests, as it is seen from outside.
const standInRoot = 54321

// besideRoot is inUserNamespace for uid 1000 on a machine that has a root too, with an /etc/passwd and an /etc/ssh of its own.
// Only root can map two ids. What the test makes is the user's, and what it gives to standInRoot is root's.
func (u *user) besideRoot() (home string) {
	u.Helper()
	if os.Geteuid() != 0 {
		u.Skip("only root can make files of root's")
	}
	home = filepath.Dir(u.project)
	u.must(os.WriteFile(home+"/passwd", []byte("root:x:0:0::/:/bin/sh\nme:x:1000:1000::"+home+":/bin/sh\n"), 0o644))
	u.must(os.Mkdir(home+"/etc-ssh", 0o755))
	ids := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}, {ContainerID: 0, HostID: standInRoot, Size: 1}}
	u.withOwnMounts(ids, ids, "mount --bind ../passwd /etc/passwd; mount --bind ../etc-ssh /etc/ssh")
	return home
}

// writeAsRoot takes a path in the user's home.
func (u *user) writeAsRoot(name, content string) {
	u.Helper()
	path := filepath.Join(u.project, "..", name)
	u.must(os.MkdirAll(filepath.Dir(path), 0o755))
	u.must(os.WriteFile(path, []byte(content), 0o644))
	u.must(os.Chown(path, standInRoot, standInRoot))
}

// sshServer runs the user's sshd for each connection to a port on loopback. It lets in the key ~/key.
func (u *user) sshServer(home string) (port int) {
	u.Helper()
	const sshd = "/usr/sbin/sshd"
	u.need(sshd, "ssh", "ssh-keygen")
	u.inShell(`cd; for key in key host; do ssh-keygen -q -t ed25519 -N '' -f $key; done; echo "forge $(cat host.pub)" >known_hosts`)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	u.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptTCP(); err == nil; conn, err = listener.AcceptTCP() {
			stream, _ := conn.File()
			server := exec.Command(u.prefix[0], u.prefix[1:]...)
			server.Args = append(server.Args, sshd, "-i", "-f", "none", "-h", home+"/host",
				"-oStrictModes=no", "-oAuthorizedKeysFile="+home+"/key.pub")
			server.Stdin, server.Stdout = stream, stream
			_ = server.Run() // The client says what went wrong.
			stream.Close()
			conn.Close()
		}
	})
	u.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return listener.Addr().(*net.TCPAddr).Port
}

// Each of root's files has a setting that the push needs, so none may be left out or emptied.
func TestBesideRootGitPushesOverSSH(t *testing.T) {
	for _, form := range []string{"local", "bwrap"} {
		t.Run(form, func(t *testing.T) {
			var u *user
			flags := []string{consent}
			if form == "bwrap" {
				isolated := withBwrap(t)
				u, flags = isolated.user, isolated.flags
				isolated.settings("providers.bwrap.read = ['~/.ssh', '~/roots', '~/key', '~/known_hosts']")
			} else {
				u = newUser(t)
			}
			u.need("git")
			home := u.besideRoot()
			port := u.sshServer(home)
			u.writeAsRoot("etc-ssh/ssh_config", "Include /etc/ssh/ssh_config.d/*.conf\n")
			u.writeAsRoot("etc-ssh/ssh_config.d/50-vendor.conf", "HostName 127.0.0.1\nBatchMode yes\nMatch final all\n\tinclude=policy.config\n")
			u.writeAsRoot("roots/policy", fmt.Sprintln("Port", port))
			u.writeAsRoot("roots/the company's", "UserKnownHostsFile ~/known_hosts\nHostKeyAlias forge\n")
			u.writeAsRoot("roots/managed", "IdentityFile ~/key\nInclude mine\n")
			u.inShell(`ln -s ~/roots/policy /etc/ssh/policy.config; mkdir ~/.ssh; ln -s ~/roots/managed ~/.ssh/config
				echo "Include \"~/roots/the company's\"" >~/.ssh/mine; chmod 600 ~/.ssh/mine
				git init -q --bare ~/remote; git init -qb main; git config user.name Me; git config user.email me@example.com
				git commit -qm first --allow-empty; git remote add origin forge:remote; git push -q origin main`)

			u.ok(append([]string{"new", "api"}, flags...)...)
			u.needGate()
			push := func(branch string) string {
				return "git commit -qm " + branch + " --allow-empty && git push -q origin HEAD:refs/heads/" + branch
			}
			u.shell("coder")
			u.ok("give", "api", "coder")
			u.awaitLine("coder")
			u.can("coder", push("pane"))
			u.cannot("coder", "echo >>/etc/ssh/ssh_config.d/50-vendor.conf")
			u.ok("release", "api")
			u.turn("coder", push("turn"))
			u.ok("attach", "api", "drafter", "--draft")
			u.turn("drafter", push("draft"))
			u.inShell(`for b in pane turn draft; do test "$(git -C ~/remote log -1 --format=%s $b)" = $b; done
				test "$(stat -c %u /etc/ssh/ssh_config.d/50-vendor.conf)" = 0`)

			u.must(os.Chmod(home+"/roots/policy", 0o666)) // What ssh refuses outside, it refuses inside.
			u.start("", "turn", "api", "coder", "--", "git", "push", "origin", "main").exits(128, "Bad owner or permissions")
		})
	}
}
