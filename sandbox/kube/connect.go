package kube

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

const userAgent = "baton"

// A connection has one credential, and lasts no longer than that.
type connection struct {
	config *rest.Config
	client *http.Client
	base   *url.URL
	// proxy is nil for a direct connection, and login for a credential that is in the kubeconfig.
	proxy      *url.URL
	login      *login
	credential credential
}

// connect reads the kubeconfig, and logs in. It does not call the cluster.
func (c Cluster) connect(ctx context.Context, env hostenv.Env) (*connection, error) {
	loaded, err := c.load()
	if err != nil { // A refreshed token is written in place, so the file is empty for a moment.
		time.Sleep(50 * time.Millisecond)
		loaded, err = c.load()
	}
	if err != nil {
		return nil, err
	}
	conn, err := configure(loaded, c.over(env))
	if err == nil && conn.login != nil {
		if conn.credential, err = conn.login.credential(ctx); err != nil {
			return nil, c.loginFailure(conn.login.name, err)
		}
		config, got := conn.config, conn.credential
		config.ExecProvider, config.AuthProvider, config.BearerToken = nil, nil, got.token
		if len(got.cert) > 0 {
			config.CertData, config.KeyData = got.cert, got.key
		}
	}
	if err == nil {
		conn.client, err = rest.HTTPClientFor(conn.config)
	}
	if err != nil {
		return nil, sandbox.Unavailablef("the context %s in %s: %s", c.Context, c.Kubeconfig, err.Error())
	}
	return conn, nil
}

// over lays the cluster's own variables over an environment.
func (c Cluster) over(env hostenv.Env) hostenv.Env {
	if c.Path != "" {
		env = append(slices.Clip(env), "PATH="+c.Path)
	}
	if c.Home != "" {
		env = append(slices.Clip(env), "HOME="+c.Home)
	}
	return env
}

// configure makes a connection but for its credential and its client.
func configure(loaded *clientcmdapi.Config, env hostenv.Env) (*connection, error) {
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, loaded.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.UserAgent, config.WarningHandler = userAgent, rest.NoWarnings{}
	c := &connection{config: config}
	if c.base, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	own := config.BearerToken != "" || config.Username != "" || config.CertFile != "" || len(config.CertData) > 0
	switch {
	case config.ExecProvider != nil && own: // As for kubectl, the plugin is not run.
		config.ExecProvider = nil
	case config.ExecProvider != nil:
		c.login = new(login)
		if *c.login, err = pluginLogin(config, env); err != nil {
			return nil, err
		}
	case config.AuthProvider != nil && config.AuthProvider.Name == "oidc":
		name := loaded.Contexts[loaded.CurrentContext].AuthInfo
		c.login = new(oidcUser{loaded.AuthInfos[name].LocationOfOrigin, name, env}.login(config.AuthProvider.Config))
	case config.AuthProvider != nil:
		return nil, errors.New("kubectl too has dropped the auth provider " + config.AuthProvider.Name + ": use its credential plugin")
	}
	if config.Proxy != nil { // That is the kubeconfig's proxy-url.
		c.proxy, err = config.Proxy(&http.Request{URL: c.base})
	} else {
		c.proxy, err = env.Proxy(c.base)
	}
	// client-go shares connections only while it is left to choose the proxy, which it does by this process's environment.
	if chosen, unusable := http.ProxyFromEnvironment(&http.Request{URL: c.base}); c.proxy != nil || chosen != nil || unusable != nil {
		config.Proxy = http.ProxyURL(c.proxy)
	}
	return c, err
}

func (c Cluster) loginFailure(name string, err error) error {
	why := "failed (" + oneLine(err) + ")"
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		why = "has not answered"
	}
	return sandbox.Unavailablef("the login with %s %s: log in again, until `kubectl --context %s get pods` works", name, why, c.Context)
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }
