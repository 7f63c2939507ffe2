package enginetest

import (
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
	"testing"
)

// A Proxy takes every name for this machine's, so a name such as engine.test works only through it.
type Proxy struct {
	// URL has the login that it asks for.
	URL string
	// NoTunnels makes it forward plain requests alone.
	NoTunnels          atomic.Bool
	Tunnels, Forwarded atomic.Int32
}

// StartProxy starts one that ends with the test.
func StartProxy(t testing.TB) *Proxy {
	const login = "me:sesame"
	p := new(Proxy)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		here := net.JoinHostPort("127.0.0.1", r.URL.Port())
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(login)):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			p.Forwarded.Add(1)
			(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = here }}).ServeHTTP(w, r)
		case p.NoTunnels.Load():
			w.WriteHeader(http.StatusForbidden)
		default:
			p.Tunnels.Add(1)
			if near, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
				Splice(near, "tcp", here)
			}
		}
	}))
	t.Cleanup(server.Close)
	p.URL = "http://" + login + "@" + server.Listener.Addr().String()
	return p
}

// Splice joins a connection to an address until that has no more to say, and then closes it.
func Splice(near net.Conn, network, address string) {
	defer near.Close()
	far, err := net.Dial(network, address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() {
		_, _ = io.Copy(far, near)
		if half, is := far.(interface{ CloseWrite() error }); is {
			_ = half.CloseWrite()
		}
	}()
	_, _ = io.Copy(near, far)
}
