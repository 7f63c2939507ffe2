package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/environ"
)

// A login is a way to the engine that depends on the user's environment.
type login struct {
	// renew ends the login, and returns the variables of a new one.
	renew func() []string
	// place is what doctor calls the engine, and refusal what it says without the login.
	place, refusal string
	// secrets must never reach the disk.
	secrets []string
}

// atLast calls end once the user's sandboxes are gone.
func (u *contained) atLast(end func()) {
	check := u.afterwards
	u.afterwards = func() {
		end()
		check()
	}
}

// daemon runs a program until the user's sandboxes are gone.
func (u *contained) daemon(args ...string) {
	cmd := exec.Command(args[0], args[1:]...)
	u.must(cmd.Start())
	u.atLast(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
}

// ownProgram puts a script first in the user's PATH.
func (u *contained) ownProgram(name, script string) {
	dir := filepath.Join(u.temp, "bin")
	u.writeProgram(filepath.Join(dir, name), script)
	u.env = append(u.env, "PATH="+dir+":"+environ.Get(u.env, "PATH"))
}

// bySSHContext makes the current context an ssh:// host, whose key only the user's ssh agent has.
func (u *contained) bySSHContext() *login {
	u.need("/usr/sbin/sshd", "ssh-agent", "/usr/bin/ssh")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	u.must(err)
	address, home := free.Addr().String(), filepath.Dir(u.project)
	free.Close()
	host := "ssh://" + address + strings.TrimPrefix(u.host, "unix://")
	u.env = environ.Without(u.env, "DOCKER_HOST")
	u.inShell(`cd; for key in key host; do ssh-keygen -q -t ed25519 -N '' -f $key; done; echo "box $(cat host.pub)" >known
		docker context create box --docker host=` + host + `; docker context use box`)
	u.daemon("/usr/sbin/sshd", "-D", "-f", "none", "-h", home+"/host", "-oListenAddress="+address, "-oPidFile=none", "-oSetEnv=HOME="+u.temp,
		"-oStrictModes=no", "-oAuthorizedKeysFile="+home+"/key.pub", "-oMaxStartups=100", "-oKexAlgorithms=curve25519-sha256")
	u.ownProgram("ssh", `exec /usr/bin/ssh -F none -oHostKeyAlias=box -oUserKnownHostsFile="$HOME/known" -oIdentityFile=none "$@"`)
	u.eventually("sshd to listen", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	sockets, err := os.MkdirTemp("", "agent") // A socket's path must be short.
	u.must(err)
	u.atLast(func() { _ = os.RemoveAll(sockets) })
	var socket string
	return &login{place: host + " (context box)", refusal: "Permission denied", renew: func() []string {
		_ = os.Remove(socket)
		socket = filepath.Join(sockets, rand.Text())
		u.daemon("ssh-agent", "-D", "-a", socket)
		u.inShell("export SSH_AUTH_SOCK=" + socket + "; until ssh-add -q ~/key; do sleep 0.02; done; docker version")
		return []string{"SSH_AUTH_SOCK=" + socket}
	}}
}

// byPluginAndProxy leaves the cluster behind a proxy, and its token with a plugin that asks for a profile and a key.
func (u *contained) byPluginAndProxy() *login {
	l := &login{place: "test/default", refusal: "the key has expired", secrets: []string{rand.Text()}}
	password := l.secrets[0]
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", r.Header.Get("Proxy-Authorization"))
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusProxyAuthRequired)
		} else if far, err := net.Dial("tcp", "127.0.0.1:443"); err == nil {
			near, _, _ := http.NewResponseController(w).Hijack()
			_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
			go new(link).carry(near, far)
			go new(link).carry(far, near)
		}
	}))
	u.atLast(proxy.Close)
	config, err := os.ReadFile(u.kubeconfig)
	u.must(err)
	const version = "client.authentication.k8s.io/v1"
	token := regexp.MustCompile(`token: "(\w+)"`).FindStringSubmatch(string(config))
	u.write("../kubeconfig", strings.NewReplacer("127.0.0.1:443", "engine.test",
		token[0], "exec: {apiVersion: "+version+", command: cloud, interactiveMode: Never}").Replace(string(config)))
	u.ownProgram("cloud", `[ "$AWS_PROFILE $AWS_SECRET_ACCESS_KEY" = "prod $(cat ~/key)" ] || { echo the key has expired >&2; exit 1; }
		echo '{"apiVersion": "`+version+`", "kind": "ExecCredential",
			"status": {"token": "`+token[1]+`", "expirationTimestamp": "2020-01-01T00:00:00Z"}}'`)
	u.env = append(u.env, "KUBECONFIG=../kubeconfig", "HTTPS_PROXY=http://me:"+password+"@"+proxy.Listener.Addr().String())
	l.secrets = append(l.secrets, token[1])
	l.renew = func() []string {
		key := rand.Text()
		u.write("../key", key)
		l.secrets = append(l.secrets, key)
		return []string{"AWS_PROFILE=prod", "AWS_SECRET_ACCESS_KEY=" + key}
	}
	return l
}

// aCallOutlivesTheSupervisor needs a Docker host that has none of the user's containers yet.
func (u *contained) aCallOutlivesTheSupervisor() {
	j := u.start("", "call", "--user", "u1", "--provider", "docker", "--image", testImage, "--", "sh", "-c", ": >/tmp/began; "+untilFile("/tmp/go"))
	u.eventually("the call to run", func() bool {
		return slices.ContainsFunc(u.list(), func(sb control.Sandbox) bool { return sb.Turn != nil })
	})
	box := slices.Min(u.parts()) // The other parts' names begin with this one's.
	u.engine("exec", box, "sh", "-c", untilFile("/tmp/began"))
	u.crashSupervisor()
	u.engine("exec", box, "sh", "-c", ": >/tmp/go")
	j.exits(0)
	for _, sb := range u.list() {
		u.Fatalf("the call was not saved:\n%s", u.ok("log", sb.Name))
	}
}

func TestEngineIsReachedWithTheUsersLogin(t *testing.T) {
	u := withEngine(t)
	prepare := u.byPluginAndProxy
	if u.host != "" {
		prepare = u.bySSHContext
	}
	l := prepare()
	without, first := u.env, l.renew()
	u.contains(u.ok("doctor", "--json"), l.refusal)
	u.start("", append([]string{"new", "api"}, u.flags...)...).exits(1, l.refusal)

	u.env = slices.Concat(without, first)
	u.contains(u.ok("doctor", "--json"), `"`+l.place+`"`)
	if u.host != "" {
		u.start("", "new", "api", "--provider", "docker", "--image", testImage).exits(1, "work on a copy")
		u.aCallOutlivesTheSupervisor()
	}
	u.begin()
	u.turn("coder", "echo two >a; ! env | grep -E 'SSH_|AWS_|PROXY'")

	// A terminal without the login neither needs it nor takes it away.
	u.env = without
	u.start("", append([]string{"new", "web"}, u.flags...)...).exits(1, l.refusal)
	u.turn("coder", "echo three >>a")

	// The next command brings a new login.
	u.env = slices.Concat(without, l.renew())
	u.turn("coder", "echo four >>a")

	// A restart brings it too, and leaves a command running.
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", ": >/tmp/began; "+untilFile("/tmp/go")+"; echo five >>a")
	u.awaitBegan()
	u.ok("server", "restart")
	u.await("the sandbox to be back", func(sb control.Sandbox) bool { return sb.State == control.SandboxRunning })
	u.sh(": >/tmp/go")
	j.exits(0)

	// A supervisor that has started without the login says so, until a command has it.
	with := u.env
	u.env = without
	u.ok("server", "restart")
	u.await("the refusal to show", func(sb control.Sandbox) bool { return strings.Contains(sb.Problem, l.refusal) })
	u.ok("new", "here", t.TempDir(), consent)
	u.ok("attach", "here", "coder")
	u.write("../login", "export "+strings.Join(with[len(without):], " "))
	u.start("", "turn", "here", "coder", "--", "sh", "-c", ". ~/login; baton file get api a").exits(1, l.refusal) // An agent's is not taken.
	u.env = with
	u.ok("flush", "api")
	u.holds("a", "two\nthree\nfour\nfive\n")
	if sb := u.show(); sb.State != control.SandboxRunning {
		t.Errorf("the sandbox is %s: %s", sb.State, sb.Problem)
	}

	u.must(filepath.WalkDir(u.paths.StateDir, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && entry.Name() != "baton" {
			content, _ := os.ReadFile(path)
			if slices.ContainsFunc(l.secrets, func(secret string) bool { return bytes.Contains(content, []byte(secret)) }) {
				return fmt.Errorf("%s holds a secret", path)
			}
		}
		return nil
	}))
}
