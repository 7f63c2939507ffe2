package docker_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/internal/enginetest"
)

func TestAClosedSocketIsToldFromAMissingOne(t *testing.T) {
	t.Chdir(t.TempDir()) // A socket's path must be short.
	provider := open(t, docker.Options{Endpoint: docker.Endpoint{Host: "unix://engine"}, StateDir: t.TempDir()})
	enginetest.WantError(t, provider.Probe(t.Context()), sandbox.ErrUnavailable, "no engine answers")

	listener, err := net.Listen("unix", "engine")
	enginetest.Must(t, err)
	defer listener.Close()
	enginetest.Must(t, os.Chmod("engine", 0))
	if os.Geteuid() == 0 { // Nothing is closed to root.
		const nobody = 65534
		if err := syscall.Seteuid(nobody); err != nil {
			t.Skipf("root cannot become another user here: %v", err)
		}
		defer func() { enginetest.Must(t, syscall.Seteuid(0)) }()
	}
	enginetest.WantError(t, provider.Probe(t.Context()), sandbox.ErrUnavailable, "you may not use the engine")
}

func TestAFailureOfTLSIsNotTakenForSilence(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	// It knows no client. In TLS 1.2 it says so within the handshake, so no write can race with that.
	server.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(), MaxVersion: tls.VersionTLS12}
	server.StartTLS()
	defer server.Close()

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	enginetest.Must(t, err)
	certificate, dir := &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}, t.TempDir()
	for name, block := range map[string]*pem.Block{"ca.pem": certificate, "cert.pem": certificate, "key.pem": {Type: "PRIVATE KEY", Bytes: key}} {
		enginetest.Must(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	for host, saying := range map[string]string{
		"127.0.0.1": "remote error: tls:",
		"localhost": "tls: failed to verify certificate", // The certificate is not for this name.
	} {
		provider := open(t, docker.Options{Endpoint: docker.Endpoint{Host: "tcp://" + host + ":" + port, CertDir: dir}, StateDir: t.TempDir()})
		enginetest.WantError(t, provider.Probe(t.Context()), sandbox.ErrUnavailable, saying)
	}
}
