package kube_test

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/kube"
)

// kubeconfig writes one whose cluster and user have these fields.
func kubeconfig(t *testing.T, dir, cluster, user string) string {
	return enginetest.Write(t, dir, "config", "{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],"+
		" clusters: [{name: c, cluster: {"+cluster+"}}], users: [{name: u, user: {"+user+"}}]}")
}

func asUser(t *testing.T, env ...string) *kube.Provider {
	return open(t, kube.Options{HostEnv: func() []string { return env }, Image: enginetest.Image, StateDir: t.TempDir(), RootsDir: t.TempDir()})
}

// A desk has a plugin that runs script and prints its $status, and a cluster that takes one token, or any certificate.
type desk struct {
	dir      string
	env      []string
	server   *httptest.Server
	accepted atomic.Value
}

func newDesk(t *testing.T, script string) *desk {
	d := &desk{dir: t.TempDir()}
	d.accepted.Store("good")
	d.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", d.accepted.Load()) && len(r.TLS.PeerCertificates) == 0 {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, "{}")
	}))
	d.server.TLS = &tls.Config{ClientAuth: tls.RequestClientCert}
	d.server.StartTLS()
	t.Cleanup(d.server.Close)
	const version = "client.authentication.k8s.io/v1beta1"
	enginetest.Write(t, d.dir, "plugin", "#!/bin/sh\ncd \"$HOME\"; echo >>runs\n"+script+
		"\nprintf '{\"apiVersion\": \""+version+"\", \"kind\": \"ExecCredential\", \"status\": %s}' \"$status\"")
	config := kubeconfig(t, d.dir, "insecure-skip-tls-verify: true, server: '"+d.server.URL+"'",
		"exec: {apiVersion: "+version+", command: plugin, installHint: Get it here., provideClusterInfo: true, env: [{name: OWN, value: file}]}")
	d.env = []string{"KUBECONFIG=" + config, "HOME=" + d.dir, "PATH=" + d.dir + ":/bin:/usr/bin", "OWN=user"}
	return d
}

func (d *desk) wantRuns(t *testing.T, want int) {
	t.Helper()
	if runs, _ := os.ReadFile(filepath.Join(d.dir, "runs")); len(runs) != want {
		t.Errorf("the plugin ran %d times, want %d", len(runs), want)
	}
}

func TestAPluginGetsTheUsersEnvironmentAndNoOther(t *testing.T) {
	t.Setenv("STRAY", "process")
	d := newDesk(t, `echo "$AWS_PROFILE $OWN $STRAY $KUBERNETES_EXEC_INFO" >saw; status='{"token": "good"}'`)
	enginetest.Must(t, asUser(t, append(d.env, "AWS_PROFILE=prod")...).Probe(t.Context()))
	saw, _ := os.ReadFile(filepath.Join(d.dir, "saw"))
	if !strings.HasPrefix(string(saw), "prod file  {") || !strings.Contains(string(saw), `"server":"`+d.server.URL) {
		t.Errorf("it saw %s", saw)
	}
}

func TestAPluginRunsAgainOnlyWhenItsTokenIsRefusedOrExpires(t *testing.T) {
	d := newDesk(t, `status=$(cat status)`)
	enginetest.Write(t, d.dir, "status", `{"token": "good"}`)
	provider := asUser(t, d.env...)
	for _, p := range []*kube.Provider{provider, provider, asUser(t, d.env...)} {
		enginetest.Must(t, p.Probe(t.Context()))
	}
	d.wantRuns(t, 1)

	d.accepted.Store("better")
	enginetest.Write(t, d.dir, "status", `{"token": "better", "expirationTimestamp": "2020-01-01T00:00:00Z"}`)
	for runs := 2; runs <= 3; runs++ {
		enginetest.Must(t, provider.Probe(t.Context()))
		d.wantRuns(t, runs)
	}
	d.accepted.Store("best")
	enginetest.WantError(t, provider.Probe(t.Context()), sandbox.ErrUnavailable, "log in again")
}

func TestAPluginMayGiveACertificate(t *testing.T) {
	d := newDesk(t, `status=$(cat status)`)
	key, err := x509.MarshalPKCS8PrivateKey(d.server.TLS.Certificates[0].PrivateKey)
	enginetest.Must(t, err)
	enginetest.Write(t, d.dir, "status", fmt.Sprintf(`{"clientCertificateData": %q, "clientKeyData": %q}`,
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	enginetest.Must(t, asUser(t, d.env...).Probe(t.Context()))
}

func TestAPluginThatFailsIsQuoted(t *testing.T) {
	for script, saying := range map[string]string{
		"echo the session has >&2; echo expired >&2; exit 3": "exit status 3: the session has expired",
		"status='{}'":     "printed no credential",
		"echo '{ sesame'": "printed no credential",
	} {
		err := asUser(t, newDesk(t, script).env...).Probe(t.Context())
		if enginetest.WantError(t, err, sandbox.ErrUnavailable, saying); err != nil && strings.Contains(err.Error(), "sesame") {
			t.Errorf("the error quotes output that may be a secret: %v", err)
		}
	}
	enginetest.WantError(t, asUser(t, append(newDesk(t, "").env, "PATH=/none")...).Probe(t.Context()), sandbox.ErrUnavailable, "Get it here.")
}

func TestASlowLoginHoldsNobodyUpAndIsNotWasted(t *testing.T) {
	d := newDesk(t, `until [ -e browser ]; do sleep 0.02; done; status='{"token": "good"}'`)
	provider := asUser(t, d.env...)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	enginetest.WantError(t, provider.Probe(ctx), sandbox.ErrUnavailable, "the plugin plugin has not answered")
	enginetest.Write(t, d.dir, "browser", "")
	enginetest.Must(t, provider.Probe(t.Context()))
	d.wantRuns(t, 1)
}

// beside returns the path of a file that .ci/engines/kube has made.
func beside(t *testing.T, name string) string {
	return filepath.Join(filepath.Dir(enginetest.Setting(t, "BATON_TEST_KUBE")), name)
}

func TestEngineIsReachedThroughAProxy(t *testing.T) {
	admin, err := os.ReadFile(beside(t, "kubeconfig"))
	enginetest.Must(t, err)
	token, authority := regexp.MustCompile(`token: "\w+"`).FindString(string(admin)), ", certificate-authority: "+beside(t, "tls.crt")
	proxy, dead := enginetest.StartProxy(t), "HTTPS_PROXY=http://127.0.0.1:1"
	for name, c := range map[string]struct{ cluster, env string }{
		"Variable": {"server: 'https://engine.test'", "https_proxy=" + proxy.URL},
		"ProxyURL": {"server: 'https://engine.test', proxy-url: '" + proxy.URL + "'", dead},
		"NoProxy":  {"server: 'https://10.77.0.1', tls-server-name: engine.test", dead + " NO_PROXY=10.77.0.0/16"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := append(strings.Fields(c.env), "HOME="+t.TempDir(), "KUBECONFIG="+kubeconfig(t, t.TempDir(), c.cluster+authority, token))
			enginetest.RunWith(t, env, "kubectl", "get", "--raw", "/api")
			enginetest.Echoes(t, enginetest.Create(t, asUser(t, env...), sandbox.Spec{}))
		})
	}
	config := kubeconfig(t, t.TempDir(), "server: 'https://engine.test'"+authority, token)
	enginetest.WantError(t, asUser(t, dead, "KUBECONFIG="+config).Probe(t.Context()), sandbox.ErrUnavailable, "through the proxy 127.0.0.1:1")
}

// An issuer is the one that the cluster trusts. It takes each refresh token once.
type issuer struct {
	key *rsa.PrivateKey

	mu        sync.Mutex
	refresh   string
	refreshes int
}

const issuerAddress = "127.0.0.1:444"

func (i *issuer) idToken(life time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"iss": "https://%s", "aud": "baton", "sub": "olga", "jti": %q, "exp": %d}`,
		issuerAddress, rand.Text(), time.Now().Add(life).Unix())
	signed := encode([]byte(`{"alg": "RS256"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, sum[:])
	return signed + "." + encode(signature)
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	_, secret, _ := r.BasicAuth()
	switch {
	case r.URL.Path == "/.well-known/openid-configuration":
		fmt.Fprintf(w, `{"issuer": "https://%s", "jwks_uri": "https://%[1]s/keys", "token_endpoint": "https://%s/token"}`, issuerAddress, r.Host)
	case r.URL.Path == "/keys":
		fmt.Fprintf(w, `{"keys": [{"kty": "RSA", "e": "AQAB", "n": %q}]}`, base64.RawURLEncoding.EncodeToString(i.key.N.Bytes()))
	case r.FormValue("refresh_token") == i.refresh && cmp.Or(secret, r.FormValue("client_secret")) == "sesame":
		i.refresh, i.refreshes = rand.Text(), i.refreshes+1
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "unused", "id_token": i.idToken(time.Hour), "refresh_token": i.refresh})
	default:
		http.Error(w, `{"error": "invalid_grant"}`, http.StatusBadRequest)
	}
}

func TestEngineSharesAnOIDCLoginWithKubectl(t *testing.T) {
	t.Parallel()
	cert, err := tls.LoadX509KeyPair(beside(t, "tls.crt"), beside(t, "tls.key"))
	enginetest.Must(t, err)
	idp := &issuer{key: cert.PrivateKey.(*rsa.PrivateKey), refresh: "first"}
	listener, err := net.Listen("tcp", issuerAddress)
	enginetest.Must(t, err)
	server := &httptest.Server{Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{cert}}}
	server.Config = &http.Server{Handler: idp, ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)}
	server.StartTLS()
	t.Cleanup(server.Close)
	kubectl(t, "create", "clusterrolebinding", rand.Text(), "--clusterrole", "cluster-admin", "--user", "olga")

	dir := t.TempDir()
	config := kubeconfig(t, dir, "server: 'https://127.0.0.1', certificate-authority: "+beside(t, "tls.crt"),
		"auth-provider: {name: oidc, config: {idp-issuer-url: 'https://engine.test:444', idp-certificate-authority: "+beside(t, "tls.crt")+
			", client-id: baton, client-secret: sesame, refresh-token: first}}")
	env := []string{"HOME=" + dir, "KUBECONFIG=" + config, "HTTPS_PROXY=" + enginetest.StartProxy(t).URL}
	set := func(name, value string) {
		enginetest.RunWith(t, env, "kubectl", "config", "set-credentials", "u", "--auth-provider-arg", name+"="+value)
	}
	wantRefreshes := func(want int) {
		t.Helper()
		idp.mu.Lock()
		defer idp.mu.Unlock()
		if idp.refreshes != want {
			t.Fatalf("there were %d refreshes, want %d", idp.refreshes, want)
		}
	}

	provider := asUser(t, env...)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(200 * time.Millisecond) { // The cluster looks for its issuer every ten seconds.
		if err = provider.Probe(t.Context()); err == nil || time.Now().After(deadline) {
			break
		}
	}
	enginetest.Must(t, err)
	enginetest.Echoes(t, enginetest.Create(t, provider, sandbox.Spec{}))
	enginetest.RunWith(t, env, "kubectl", "get", "--raw", "/api")
	wantRefreshes(1)

	// Each goes on from the refresh token that the other has left in the file.
	set("id-token", idp.idToken(-time.Hour))
	enginetest.RunWith(t, env, "kubectl", "get", "--raw", "/api")
	wantRefreshes(2)
	set("id-token", idp.idToken(-time.Hour))
	var probing sync.WaitGroup
	for n := range 4 { // By a path of its own, each shares no more with the others than a process would.
		link := filepath.Join(dir, fmt.Sprint("link", n))
		enginetest.Must(t, os.Symlink(config, link))
		other := asUser(t, append(env[:len(env):len(env)], "KUBECONFIG="+link)...)
		probing.Go(func() {
			if err := other.Probe(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	probing.Wait()
	wantRefreshes(3)

	set("id-token", idp.idToken(-time.Hour))
	set("refresh-token", "revoked")
	enginetest.WantError(t, asUser(t, env...).Probe(t.Context()), sandbox.ErrUnavailable, "invalid_grant")
}

// The supervisor makes a provider for each request.
func TestProvidersShareTheirConnectionToACluster(t *testing.T) {
	var peers sync.Map
	cluster := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, true)
		fmt.Fprint(w, "{}")
	}))
	defer cluster.Close()
	config := kubeconfig(t, t.TempDir(), "insecure-skip-tls-verify: true, server: '"+cluster.URL+"'", "token: good")
	const providers = 10
	for range providers {
		enginetest.Must(t, asUser(t, "KUBECONFIG="+config).Probe(t.Context()))
	}
	var connections int
	for range peers.Range {
		connections++
	}
	if connections >= providers { // A garbage collection may cost one more.
		t.Error("each has left a connection of its own open")
	}
}

// An issuer may take a refresh token only once.
func TestARefreshTokenIsSpentOnlyIfTheNextCanBeKept(t *testing.T) {
	dir := t.TempDir()
	lock := filepath.Join(dir, "config.lock")
	var refreshes atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/token" { // kubectl takes its lock meanwhile, for a moment.
			refreshes.Add(1)
			_ = os.WriteFile(lock, nil, 0o600)
			time.AfterFunc(50*time.Millisecond, func() { _ = os.Remove(lock) })
		}
		fmt.Fprintf(w, `{"token_endpoint": "https://%s/token", "access_token": "unused", "refresh_token": "second", "id_token": "e30.%s.x"}`,
			r.Host, base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 9999999999}`)))
	}))
	defer server.Close()
	authority := enginetest.Write(t, dir, "ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	config := kubeconfig(t, dir, "insecure-skip-tls-verify: true, server: '"+server.URL+"'",
		"auth-provider: {name: oidc, config: {idp-issuer-url: '"+server.URL+"', idp-certificate-authority: "+authority+", refresh-token: first}}")
	provider := asUser(t, "KUBECONFIG="+config)

	enginetest.Write(t, dir, "config.lock", "")
	enginetest.Must(t, os.Chtimes(lock, time.Time{}, time.Now().Add(-time.Hour)))
	enginetest.WantError(t, provider.Probe(t.Context()), sandbox.ErrUnavailable, "delete "+lock)
	if refreshes.Load() > 0 {
		t.Error("it was spent while the kubeconfig was locked")
	}

	enginetest.Must(t, os.Remove(lock))
	enginetest.Must(t, provider.Probe(t.Context()))
	if kept, _ := os.ReadFile(config); !strings.Contains(string(kept), "refresh-token: second") {
		t.Errorf("the kubeconfig is now:\n%s", kept)
	}
}
