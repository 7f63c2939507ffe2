package docker_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

func asUser(t *testing.T, env ...string) docker.Options {
	return docker.Options{HostEnv: func() []string { return env }, Image: enginetest.Image, StateDir: t.TempDir(), RootsDir: t.TempDir()}
}

func TestTheEngineIsTheOneThatDockerChooses(t *testing.T) {
	home, other := "HOME="+t.TempDir(), "DOCKER_CONFIG="+t.TempDir()
	for name, env := range map[string][]string{"current": {home}, "named": {home}, "elsewhere": {home, other}} {
		enginetest.RunWith(t, env, "docker", "context", "create", name, "--docker", "host=unix:///none/"+name)
		if name != "named" {
			enginetest.RunWith(t, env, "docker", "context", "use", name)
		}
	}
	for want, env := range map[string][]string{
		"current": {home}, "named": {home, "DOCKER_CONTEXT=named"}, "elsewhere": {home, other},
		"host": {home, "DOCKER_HOST=unix:///none/host"}, "both": {home, "DOCKER_HOST=unix:///none/both", "DOCKER_CONTEXT=named"},
	} {
		theirs := enginetest.RunWith(t, env, "docker", "context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
		if ours := docker.FindEndpoint(hostenv.Env(env).Get).Host; ours != "unix:///none/"+want || ours != strings.TrimSpace(theirs) {
			t.Errorf("with %q baton takes %s, and docker %s", env, ours, theirs)
		}
	}
	if found := docker.FindEndpoint(hostenv.Env{home, "DOCKER_CONTEXT=default"}.Get); !strings.HasSuffix(found.Host, ".sock") {
		t.Errorf("the default context is %+v", found)
	}

	opts := asUser(t, home)
	opts.Endpoint.Context = "named"
	enginetest.WantError(t, open(t, opts).Probe(t.Context()), sandbox.ErrUnavailable, "unix:///none/named (context named)")
}

func TestAnEngineThatIsBadlyNamedIsRefusedAtOnce(t *testing.T) {
	for setting, saying := range map[string]string{
		"DOCKER_CONTEXT=gone":                               `no context "gone"`,
		"DOCKER_HOST=npipe://engine":                        "use a unix://, tcp:// or ssh:// one",
		"DOCKER_HOST=ssh://me:sesame@127.0.0.1":             "password is not supported",
		"DOCKER_HOST=tcp://127.0.0.1:1 DOCKER_TLS_VERIFY=1": "neither ca.pem nor cert.pem",
	} {
		_, err := docker.New(asUser(t, append(strings.Fields(setting), "HOME="+t.TempDir())...))
		if enginetest.WantError(t, err, sandbox.ErrUnavailable, saying); err != nil && strings.Contains(err.Error(), "sesame") {
			t.Errorf("the error has the password: %v", err)
		}
	}
}

func TestAFailureOfSSHIsQuoted(t *testing.T) {
	bin := t.TempDir()
	opts := asUser(t, "DOCKER_HOST=ssh://me@box:2222", "PATH="+bin)
	enginetest.WantError(t, open(t, opts).Probe(t.Context()), sandbox.ErrUnavailable, `"ssh": not found in PATH`)

	enginetest.Write(t, bin, "ssh", "#!/bin/sh\necho \"connection refused: $*\" >&2; exit 255")
	err := open(t, opts).Probe(t.Context())
	enginetest.WantError(t, err, sandbox.ErrUnavailable, "connection refused: -l me -p 2222 ")
	enginetest.WantError(t, err, sandbox.ErrUnavailable, " -- box docker system dial-stdio")

	opts.RootDir = t.TempDir()
	_, err = docker.New(opts)
	enginetest.WantError(t, err, sandbox.ErrUnsupported, "work on a copy")
}

// serve returns a port on loopback whose connections go to handle.
func serve(t *testing.T, handle func(net.Conn)) int {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	enginetest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go handle(conn)
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// overTLS serves the engine as engine.test, to a client that has the files in dir.
func overTLS(t *testing.T, dir string) (port int) {
	socket := strings.TrimPrefix(enginetest.Setting(t, "BATON_TEST_DOCKER"), "unix://")
	public, private, err := ed25519.GenerateKey(nil)
	enginetest.Must(t, err)
	template := &x509.Certificate{DNSNames: []string{"engine.test"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	enginetest.Must(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	enginetest.Must(t, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	enginetest.Write(t, dir, "ca.pem", string(certPEM))
	enginetest.Write(t, dir, "cert.pem", string(certPEM))
	enginetest.Write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	config := &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{cert}, PrivateKey: private}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	config.ClientCAs.AppendCertsFromPEM(certPEM)
	return serve(t, func(conn net.Conn) { enginetest.Splice(tls.Server(conn, config), "unix", socket) })
}

// serveSOCKS takes every name for this machine's.
func serveSOCKS(conn net.Conn) {
	read := func(n byte) []byte {
		data := make([]byte, n)
		_, _ = io.ReadFull(conn, data)
		return data
	}
	read(read(2)[1])
	_, _ = conn.Write([]byte{5, 0})
	read(read(5)[4])
	port := read(2)
	_, _ = conn.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	enginetest.Splice(conn, "tcp", fmt.Sprint("127.0.0.1:", int(port[0])<<8|int(port[1])))
}

func TestEngineIsReachedByAContextWithTLSThroughAProxy(t *testing.T) {
	t.Parallel()
	certs, home, proxy := t.TempDir(), "HOME="+t.TempDir(), enginetest.StartProxy(t)
	port := overTLS(t, certs)
	files := fmt.Sprintf(",ca=%s/ca.pem,cert=%[1]s/cert.pem,key=%[1]s/key.pem", certs)
	for name, address := range map[string]string{"far": "engine.test:%d", "misnamed": "127.0.0.1:%d", "unchecked": "127.0.0.1:%d,skip-tls-verify=true"} {
		enginetest.RunWith(t, []string{home}, "docker", "context", "create", name, "--docker", "host=tcp://"+fmt.Sprintf(address, port)+files)
	}
	env := []string{home, "DOCKER_CONTEXT=far", "HTTPS_PROXY=" + proxy.URL}
	enginetest.RunWith(t, env, "docker", "version")
	enginetest.Echoes(t, enginetest.Create(t, open(t, asUser(t, env...)), sandbox.Spec{}))

	probe := func(more ...string) error { return open(t, asUser(t, slices.Concat(env, more)...)).Probe(t.Context()) }
	enginetest.Must(t, probe(fmt.Sprint("HTTPS_PROXY=socks5://127.0.0.1:", serve(t, serveSOCKS))))
	enginetest.Must(t, probe(fmt.Sprint("DOCKER_HOST=tcp://engine.test:", port), "DOCKER_TLS_VERIFY=1", "DOCKER_CERT_PATH="+certs))
	enginetest.Must(t, probe("DOCKER_CONTEXT=unchecked"))
	enginetest.WantError(t, probe("DOCKER_CONTEXT=misnamed"), sandbox.ErrUnavailable, "failed to verify certificate")
	enginetest.WantError(t, probe("HTTPS_PROXY="+strings.Replace(proxy.URL, "sesame", "barley", 1)), sandbox.ErrUnavailable, "407")
	enginetest.WantError(t, probe("HTTPS_PROXY=127.0.0.1:1"), sandbox.ErrUnavailable, "the proxy 127.0.0.1:1 failed")
}

func TestEngineIsReachedThroughAProxyThatAllowsNoTunnel(t *testing.T) {
	t.Parallel()
	socket, proxy := strings.TrimPrefix(enginetest.Setting(t, "BATON_TEST_DOCKER"), "unix://"), enginetest.StartProxy(t)
	proxy.NoTunnels.Store(true)
	// This address leads to loopback too, and is not exempt from proxies.
	host := fmt.Sprint("DOCKER_HOST=tcp://0.0.0.0:", serve(t, func(conn net.Conn) { enginetest.Splice(conn, "unix", socket) }))
	enginetest.Must(t, open(t, asUser(t, host, "http_proxy="+proxy.URL, "no_proxy=0.0.0.0/8")).Probe(t.Context()))
	if proxy.Forwarded.Load() > 0 {
		t.Error("no_proxy was ignored")
	}
	enginetest.Echoes(t, enginetest.Create(t, open(t, asUser(t, host, "http_proxy="+proxy.URL)), sandbox.Spec{}))
	if proxy.Forwarded.Load() == 0 {
		t.Error("http_proxy was ignored")
	}
}

func TestEngineGivesCommandsTheProxiesThatDockerRunGives(t *testing.T) {
	t.Parallel()
	config, host := t.TempDir(), enginetest.Setting(t, "BATON_TEST_DOCKER")
	enginetest.Write(t, config, "config.json",
		`{"proxies": {"default": {"ftpProxy": "ftp://not.test"}, "`+host+`": {"httpsProxy": "http://out.test:3128", "noProxy": ".in.test"}}}`)
	env := []string{"DOCKER_HOST=" + host, "DOCKER_CONFIG=" + config, "HTTP_PROXY=http://mine.test"}
	const script = "env | grep -i _proxy= | sort"
	want := enginetest.RunWith(t, env, "docker", "run", "--rm", "--network", "none", enginetest.Image, "sh", "-c", script)
	sb := enginetest.Create(t, open(t, asUser(t, env...)), sandbox.Spec{})
	for _, readOnly := range []bool{false, true} {
		got, err := sandbox.Run(t.Context(), sb, sandbox.Command{Script: script, ReadOnly: readOnly})
		if err != nil || string(got.Stdout) != want || strings.Count(want, "\n") != 4 {
			t.Errorf("read-only %v: got %q, %v, and docker gives %q", readOnly, got.Stdout, err, want)
		}
	}
	cutOff := enginetest.Create(t, open(t, asUser(t, env...)), sandbox.Spec{Network: sandbox.NetworkNone})
	if got := enginetest.Sh(t, cutOff, script); got != "" {
		t.Errorf("with no network it gets %q", got)
	}
}

func TestEnginePullsWithTheLoginThatDockerUses(t *testing.T) {
	now, bin := make(chan struct{}), t.TempDir()
	close(now)
	enginetest.Write(t, bin, "docker-credential-vault", `#!/bin/sh
		[ "$VAULT" ] || { echo the vault is locked >&2; exit 1; }
		printf '{"ServerURL": "%s", "Username": "me", "Secret": "%s"}' "$(cat)" "$VAULT"`)
	right, wrong := base64.StdEncoding.EncodeToString([]byte("me:sesame")), base64.StdEncoding.EncodeToString([]byte("me:barley"))
	for name, c := range map[string]struct{ config, setting, refusal string }{
		"Auths":      {config: `{"auths": {"https://HERE/v2/": {"auth": "` + right + `"}}}`},
		"Store":      {config: `{"credsStore": "vault", "auths": {"HERE": {"auth": "` + wrong + `"}}}`, setting: "VAULT=sesame"},
		"Helper":     {config: `{"credsStore": "none", "credHelpers": {"HERE": "vault"}}`, setting: "VAULT=sesame"},
		"Locked":     {config: `{"credsStore": "vault"}`, refusal: "the vault is locked"},
		"SomeOthers": {config: `{"auths": {"other.test": {"auth": "` + right + `"}}}`, refusal: "docker login"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, image, dir := enginetest.Setting(t, "BATON_TEST_DOCKER"), serveImage(t, now, "sesame"), t.TempDir()
			server, _, _ := strings.Cut(image, "/")
			enginetest.Write(t, dir, "config.json", strings.ReplaceAll(c.config, "HERE", server))
			env := append(strings.Fields(c.setting), "DOCKER_HOST="+host, "DOCKER_CONFIG="+dir, "PATH="+bin+":"+os.Getenv("PATH"))
			opts := asUser(t, env...)
			if opts.Image = image; c.refusal != "" {
				_, err := open(t, opts).Create(t.Context(), sandbox.Spec{})
				enginetest.WantError(t, err, sandbox.ErrUnavailable, c.refusal)
				return
			}
			enginetest.Create(t, open(t, opts), sandbox.Spec{})
			enginetest.RunWith(t, env, "docker", "pull", image)
		})
	}
}
