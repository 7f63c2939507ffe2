package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

const testImage = "localhost/busybox:test"

// A contained user has the engine or the cluster that .ci/engines/with has started.
type contained struct {
	isolated
	// host is set for Docker and Podman, and kubeconfig for a cluster.
	host, kubeconfig string
}

func withEngine(t *testing.T) *contained {
	u := &contained{host: os.Getenv("BATON_TEST_DOCKER"), kubeconfig: os.Getenv("BATON_TEST_KUBE")}
	if u.host+u.kubeconfig == "" {
		t.Skip("no engine is named: run this under .ci/engines/with")
	}
	u.user = newUser(t)
	if u.host != "" {
		u.flags, u.env = []string{"--provider", "docker", "--image", testImage, "--copy"}, append(u.env, "DOCKER_HOST="+u.host)
	} else {
		u.flags, u.env = []string{"--provider", "kube", "--image", testImage}, append(u.env, "KUBECONFIG="+u.kubeconfig)
	}
	u.afterwards = func() {
		if left := u.parts(); len(left) > 0 {
			u.Errorf("the engine still has %q", left)
		}
	}
	return u
}

// engine runs docker or kubectl.
func (u *contained) engine(args ...string) string {
	u.Helper()
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", u.kubeconfig, "--cache-dir", u.temp}, args...)...)
	if u.host != "" {
		cmd = exec.Command("docker", append([]string{"--host", u.host}, args...)...)
	}
	out, err := cmd.Output()
	if failed, exited := err.(*exec.ExitError); exited { //nolint:errorlint // Output does not wrap it.
		u.Fatalf("%q: %s", cmd.Args, failed.Stderr)
	}
	u.must(err)
	return string(out)
}

// parts lists this user's containers or pods, and then volumes.
func (u *contained) parts() (names []string) {
	u.Helper()
	machine, _ := os.ReadFile("/etc/machine-id")
	if len(machine) == 0 {
		name, _ := os.Hostname()
		machine = []byte(name)
	}
	registries, _ := filepath.Glob(filepath.Join(u.paths.StateDir, "providers", u.flags[1], "*"))
	for _, dir := range registries {
		label := "baton.owner=" + fmt.Sprintf("%x", sha256.Sum256(append(slices.Clone(machine), dir...)))[:16]
		if u.host == "" {
			names = append(names, strings.Fields(u.engine("get", "pods", "--selector", label, "--output", "name"))...)
			continue
		}
		names = append(names, strings.Fields(u.engine("ps", "--all", "--filter", "label="+label, "--format", "{{.Names}}"))...)
		names = append(names, strings.Fields(u.engine("volume", "ls", "--quiet", "--filter", "label="+label))...)
	}
	return names
}

func TestEngine(t *testing.T) {
	for name, check := range onEveryIsolatedProvider {
		t.Run(name, func(t *testing.T) { check(withEngine(t).isolated) })
	}
	if os.Getenv("BATON_TEST_DOCKER") == "" {
		return
	}
	for _, name := range []string{"TurnsAreRecordedAndUndone", "AReaderCannotWrite", "FilesOutlastExpiryAndAStop"} {
		t.Run("InPlace/"+name, func(t *testing.T) {
			u := withEngine(t)
			u.flags = slices.DeleteFunc(u.flags, func(flag string) bool { return flag == "--copy" })
			onEveryIsolatedProvider[name](u.isolated)
		})
	}
	t.Run("APauseHangsNothing", func(t *testing.T) { withEngine(t).aPauseHangsNothing() })
	t.Run("ARestoredFolderIsMountedAnew", func(t *testing.T) { withEngine(t).aRestoredFolderIsMountedAnew() })
}

func (u *contained) aRestoredFolderIsMountedAnew() {
	root := filepath.Join(u.project, "web")
	u.must(os.Mkdir(root, 0o755))
	u.write("web/a", "one\n")
	u.ok("new", "api", root, "--provider", "docker", "--image", testImage)
	u.ok("attach", "api", "coder")
	u.turn("coder", "echo two >>a")
	u.must(os.RemoveAll(root))
	u.ok("restore", "api", "1")
	u.turn("coder", "echo three >>a")
	u.holds("web/a", "one\ntwo\nthree\n")
}

func (u *contained) aPauseHangsNothing() {
	u.begin()
	u.turn("coder", "echo two >a")
	name := u.parts()[0]
	u.engine("pause", name)
	// A frozen process would keep the engine from ending.
	defer func() { _ = exec.Command("docker", "--host", u.host, "unpause", name).Run() }()
	u.start("", "turn", "api", "coder", "--", "true").exits(125, "docker unpause "+name)
	u.await("the pause to show", func(sb control.Sandbox) bool { return strings.Contains(sb.Problem, "paused") })
	u.ok("stop", "api", "--no-flush")
	u.ok("flush", "api")
	u.holds("a", "two\n")
}

func TestEngineRunsAsAnOrdinaryUser(t *testing.T) {
	u := withEngine(t)
	check := u.afterwards
	u.inUserNamespace(1000, "true")
	leave := u.afterwards
	u.afterwards = func() {
		leave()
		check()
	}
	u.begin()
	u.contains(u.sh("echo x >b; stat -c %u a b"), "1000\n1000\n")
	if u.host != "" {
		u.must(os.Chmod(u.temp, 0o777)) // To the engine, this user's folders are root's.
		u.ok("new", "here", u.temp, "--provider", "docker", "--image", testImage)
		u.ok("exec", "here", "--", "touch", "mine")
		info, err := os.Stat(filepath.Join(u.temp, "mine"))
		if u.must(err); info.Sys().(*syscall.Stat_t).Uid != 1000 {
			t.Errorf("the file is %+v", info.Sys())
		}
	}
}

func TestEngineSaysWhenAWriterIsCooperative(t *testing.T) {
	u := withEngine(t)
	u.begin()
	u.start("", "attach", "api", "coder", "--", "sh").exits(0, "cooperative", "cannot be switched")
	u.start("", "attach", "api", "coder", "--mode", "read_only").exits(0, "cooperative", "restart that")
	u.ok("pane", "restart", "api", "coder")
	u.cannot("coder", "echo x >a")
	u.start("", "attach", "api", "coder").exits(0, "(kernel)")
	u.start("", "attach", "api", "helper", "--profile", "claude").exits(1, "needs baton inside", "baton mcp")
}

func TestEngineRefusesAnImageThatItCannotUse(t *testing.T) {
	u := withEngine(t)
	u.write("a", "one\n")
	// Nothing listens on that port.
	u.start("", slices.Concat([]string{"new", "api"}, u.flags, []string{"--image", "localhost:1/missing"})...).exits(1, "localhost:1/missing", "check its name")
	u.start("", slices.Concat([]string{"new", "api"}, u.flags, []string{"--image", "localhost/no-shell:test"})...).exits(1, "has no sh")
	if left := u.parts(); len(left) > 0 {
		t.Errorf("the engine has %q", left)
	}
	u.begin("--image", "localhost/sh-tar:test")
	if len(u.parts()) == 0 {
		t.Error("the sandbox's parts are not found, so no test would see a stray")
	}
	u.turn("coder", "echo two >a")
	u.ok("stop", "api")
	u.holds("a", "two\n")
}

func TestEngineNamesAnOutOfMemoryKill(t *testing.T) {
	u := withEngine(t)
	u.begin("--memory", "48MB", "--cpus", "0.9")
	u.contains(u.sh("cat /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu.max || :"), "90000")
	u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo two >a; exec tail /dev/zero").exits(137, "lack of memory", "48 MiB", "--memory")
	u.contains(u.ok("log", "api"), "lack of memory")
	u.has("a", "two\n")
}

func TestEngineSurvivesADeletedContainer(t *testing.T) {
	u := withEngine(t)
	u.begin()
	u.turn("coder", "echo two >a; echo new >b")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", ": >/tmp/began; sleep 999")
	u.awaitBegan()
	u.pane("log", "echo up; sleep 999")
	u.paneShows("log", "up")
	if parts := u.parts(); u.host == "" {
		u.engine("delete", "--now", parts[0])
	} else {
		u.engine("kill", parts[0])
		u.engine("rm", "--force", parts[0])
		u.engine(append([]string{"volume", "rm"}, parts[1:]...)...)
	}
	j.exits(125, "deleted")
	u.await("the loss to show", func(sb control.Sandbox) bool {
		return sb.State == control.SandboxUnavailable && strings.Contains(sb.Problem, "deleted")
	})
	u.start("", "turn", "api", "coder", "--", "true").exits(125, "deleted", "baton start api")
	u.await("the pane to end", func(sb control.Sandbox) bool { return sb.Panes[0].State == control.PaneExited })
	if shown, err := u.observer.ReadPane(t.Context(), "api", "log", control.ReadPaneOptions{Unwrap: true}); strings.Count(shown, "baton start api") != 1 || strings.Contains(shown, "may still") {
		t.Errorf("the pane shows %q, %v", shown, err)
	}
	u.start("", "flush", "api").exits(1, "deleted", "back to the last checkpoint")
	u.start("", "rm", "api").exits(1, "--force")
	u.contains(u.ok("why", "api"), "deleted", "baton start api")
	u.holds("a", "one\n")

	u.ok("start", "api")
	u.ok("flush", "api")
	u.holds("a", "two\n")
	u.holds("b", "new\n")
}
