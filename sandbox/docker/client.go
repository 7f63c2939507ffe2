package docker

import (
	"cmp"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

// idlePatience is how long an unused connection is kept, and with it any ssh.
const idlePatience = 30 * time.Second

// client does not call the engine.
func (e Endpoint) client(env func() hostenv.Env) (*client.Client, error) {
	options, err := e.route(env)
	if err != nil {
		return nil, err
	}
	settings, _ := e.settings() // Making a container warns of a failure.
	api, err := client.New(append(options, client.WithHTTPHeaders(settings.HTTPHeaders))...)
	if err != nil {
		return nil, sandbox.Unavailablef("the engine at %.200s cannot be used: %s", e.name(), err.Error())
	}
	return api, nil
}

func (e Endpoint) route(env func() hostenv.Env) ([]client.Opt, error) {
	scheme, rest, found := strings.Cut(e.Host, "://")
	if !found {
		scheme, rest = "tcp", e.Host
	}
	switch scheme {
	case "unix":
		return []client.Opt{client.WithHost(e.Host)}, nil
	case "ssh":
		dial, err := overSSH(e.Host, env)
		return through("tcp://docker", &http.Transport{DialContext: dial}), err
	case "tcp":
		if address, err := url.Parse("tcp://" + rest); err == nil {
			address.Host = net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "2375"))
			transport, err := e.overTCP(address, env)
			return through(address.String(), transport), err
		}
	}
	return nil, sandbox.Unavailablef("the engine's address is %.80q: use a unix://, tcp:// or ssh:// one", e.Host)
}

// through has the client make all its connections with the transport's dialer, those of commands too.
func through(host string, transport *http.Transport) []client.Opt {
	if transport == nil {
		return nil
	}
	transport.MaxIdleConns, transport.IdleConnTimeout = 6, idlePatience
	// The host comes first, since it sets a proxy and a dialer of its own.
	return []client.Opt{client.WithHost(host), client.WithHTTPClient(&http.Client{Transport: transport, CheckRedirect: client.CheckRedirect})}
}
