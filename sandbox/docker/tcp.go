package docker

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/go-connections/tlsconfig"
	"golang.org/x/net/proxy"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

// dialPatience bounds a connection, with its tunnel and its handshake.
const dialPatience = 30 * time.Second

// A tcpRoute does the proxy and TLS in its dialer, since for a command's stream the client knows no proxy.
type tcpRoute struct {
	address string
	tls     *tls.Config
	env     func() hostenv.Env
}

func (e Endpoint) overTCP(address *url.URL, env func() hostenv.Env) (*http.Transport, error) {
	r := tcpRoute{address: address.Host, env: env}
	if e.CertDir == "" && !e.SkipVerify {
		// Many proxies forward plain requests, and allow no tunnel for them.
		forward := func(*http.Request) (*url.URL, error) { return r.proxy() }
		return &http.Transport{DialContext: r.dial, Proxy: forward}, nil
	}
	file := func(name string) string {
		path := filepath.Join(e.CertDir, name)
		if _, err := os.Stat(path); e.CertDir == "" || os.IsNotExist(err) {
			return ""
		}
		return path
	}
	files := tlsconfig.Options{
		CAFile: file("ca.pem"), CertFile: file("cert.pem"), KeyFile: file("key.pem"), InsecureSkipVerify: e.SkipVerify, ExclusiveRootPools: true,
	}
	var err error
	if r.tls, err = tlsconfig.Client(files); err == nil && files.CAFile+files.CertFile == "" && !e.SkipVerify {
		err = errors.New("it has neither ca.pem nor cert.pem")
	}
	if err != nil {
		return nil, sandbox.Unavailablef("%s is no use for TLS (%s): check DOCKER_CERT_PATH, or the context", e.CertDir, err.Error())
	}
	r.tls.ServerName = address.Hostname()
	return &http.Transport{DialContext: r.dial}, nil
}

func (r tcpRoute) proxy() (*url.URL, error) {
	if r.tls != nil {
		return r.env().Proxy(&url.URL{Scheme: "https", Host: r.address})
	}
	return r.env().Proxy(&url.URL{Scheme: "http", Host: r.address})
}

// dial reaches the engine, or else the proxy that is to forward a plain request.
func (r tcpRoute) dial(ctx context.Context, _, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	if address != r.address {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		return conn, proxyFailure(address, err)
	}
	conn, err := r.connect(ctx)
	if err != nil || r.tls == nil {
		return conn, err
	}
	secure := tls.Client(conn, r.tls)
	if err := secure.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, err
	}
	return secure, nil
}

func (r tcpRoute) connect(ctx context.Context) (net.Conn, error) {
	via, err := r.proxy()
	if err != nil {
		return nil, err
	}
	if via == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", r.address)
	}
	conn, err := tunnel(ctx, via, r.address)
	if _, refused := errors.AsType[tunnelRefusal](err); refused && r.tls == nil {
		// Docker's own streams always go this way.
		if direct, err := new(net.Dialer).DialContext(ctx, "tcp", r.address); err == nil {
			return direct, nil
		}
	}
	return conn, proxyFailure(via.Host, err)
}

func proxyFailure(name string, err error) error {
	if err == nil {
		return nil
	}
	return routeError(fmt.Sprintf("the proxy %s failed (%v): check HTTPS_PROXY, HTTP_PROXY and NO_PROXY", name, err))
}

type tunnelRefusal struct{ status string }

func (r tunnelRefusal) Error() string { return fmt.Sprintf("it answers %.80q", r.status) }

// tunnel connects to address through a proxy.
func tunnel(ctx context.Context, via *url.URL, address string) (net.Conn, error) {
	var dialer proxy.ContextDialer = new(net.Dialer)
	port := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[via.Scheme]
	if via.Scheme == "https" {
		dialer = new(tls.Dialer)
	}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if via.Scheme == "http" || via.Scheme == "https" {
		err = askHTTP(conn, via, address)
	} else {
		err = askSOCKS(conn, via, address)
	}
	if err != nil {
		conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

func askHTTP(conn net.Conn, via *url.URL, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The engine never speaks first, so the reader holds nothing of its.
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // Its body is the tunnel.
	if err == nil && response.StatusCode != http.StatusOK {
		return tunnelRefusal{response.Status}
	}
	return err
}

// askSOCKS keeps the connection that it was given, since the library's own cannot be closed for writing alone.
func askSOCKS(conn net.Conn, via *url.URL, address string) error {
	socks, err := proxy.FromURL(via, dialled{conn})
	if err == nil {
		_, err = socks.Dial("tcp", address)
	}
	return err
}

type dialled struct{ conn net.Conn }

func (d dialled) Dial(_, _ string) (net.Conn, error) { return d.conn, nil }
