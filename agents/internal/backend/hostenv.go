package backend

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/baton/baton/agents/internal/process/environ"
)

// A container engine or a cluster is reached with the user's environment, which may hold secrets. So a client lends that to
// the supervisor, which keeps it only in memory. A setup stores just the part that is known to hold no secret, its PublicEnv.
// A new supervisor uses that part until a client lends it a whole environment again.

// trialPatience bounds the try of one environment.
const trialPatience = 5 * time.Second

var (
	// pointers say where programs, logins and settings are, or which of them to use.
	pointers = []string{
		"PATH", "HOME", "USER", "LOGNAME", "XDG_*_HOME", "XDG_RUNTIME_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR", "NO_PROXY", "no_proxy",
		"SSH_AUTH_SOCK", "KRB5CCNAME", "DBUS_SESSION_BUS_ADDRESS", "GNUPGHOME", "PASSWORD_STORE_DIR",
		"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_REGION", "AWS_DEFAULT_REGION", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
		"CLOUDSDK_CONFIG", "CLOUDSDK_ACTIVE_CONFIG_NAME", "CLOUDSDK_CORE_ACCOUNT", "AZURE_CONFIG_DIR",
	}
	proxies = []string{"HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"}
	// incidental differ from one command to the next, or would make ssh pass for one of baton's programs.
	incidental = []string{"PWD", "OLDPWD", "SHLVL", "_", "BATON_*"}
)

// PublicEnv is NAME=value entries with no secret, joined by zero bytes so that a Setup can be compared.
type PublicEnv string

// PublicEnvOf picks the entries with no secret from a whole environment. A proxy's address is kept
// without its login, since to drop it would send traffic around the proxy.
func PublicEnvOf(env []string) PublicEnv {
	kept := environ.Only(env, pointers...)
	for _, entry := range environ.Only(env, proxies...) {
		name, address, _ := strings.Cut(entry, "=")
		kept = append(kept, name+"="+withoutLogin(address))
	}
	slices.Sort(kept)
	return PublicEnv(strings.Join(kept, "\x00"))
}

// withoutLogin removes the user and password from a proxy's address. It parses no URL, since a password may make that fail.
func withoutLogin(address string) string {
	at := strings.LastIndex(address, "@")
	if at < 0 {
		return address
	}
	for _, scheme := range []string{"http://", "https://", "socks5://", "socks5h://"} {
		if strings.HasPrefix(address, scheme) {
			return scheme + address[at+1:]
		}
	}
	return address[at+1:]
}

// A loan is the environment that this process uses for the sandboxes of one setup.
type loan struct{ env atomic.Pointer[[]string] }

// loans has a *loan for each loanKey.
var loans sync.Map

type loanKey struct {
	Setup
	stateDir string
}

func (s Site) loan() *loan {
	found, _ := loans.LoadOrStore(loanKey{s.Setup, s.Paths.StateDir}, new(loan))
	l, _ := found.(*loan)
	return l
}

// HostEnv returns the environment in which the site's engine or cluster is reached. Other providers have none.
func (s Site) HostEnv() []string {
	if s.Env != nil || !s.Can().Remote {
		return s.Env
	}
	if lent := s.loan().env.Load(); lent != nil {
		return *lent
	}
	return strings.FieldsFunc(string(s.PublicEnv), func(r rune) bool { return r == 0 })
}

// With returns the site as reached with env, and no other.
func (s Site) With(env []string) Site {
	s.Env = append([]string{}, environ.Without(environ.WithoutTerminal(env), incidental...)...)
	return s
}

func (s Site) try(ctx context.Context) error {
	provider, err := s.Open()
	if err != nil {
		return err
	}
	return provider.Probe(ctx)
}

func (s Site) works(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, trialPatience)
	defer cancel()
	return s.try(ctx) == nil
}

// Lend makes env the environment in which the site is reached, as a new sandbox is made.
// If another has been lent before, other sandboxes may rely on that, so env is tried first.
func (s Site) Lend(ctx context.Context, env []string) error {
	if !s.Can().Remote {
		return nil
	}
	l, next := s.loan(), s.With(env)
	if _, err := next.Open(); err != nil {
		return err
	}
	if last := l.env.Load(); last != nil && !slices.Equal(*last, next.Env) {
		if err := next.try(ctx); err != nil {
			return err
		}
	}
	l.env.Store(&next.Env)
	return nil
}

// Offer makes env the environment in which the site is reached, but only if it works and the present one does not.
// So a command from a terminal with other logins, or none, cannot break a sandbox that works.
func (s Site) Offer(ctx context.Context, env []string) (taken bool) {
	if !s.Can().Remote {
		return false
	}
	l, next := s.loan(), s.With(env)
	last := l.env.Load()
	if last != nil && slices.Equal(*last, next.Env) {
		return false
	}
	// A whole environment that agrees with the stored part replaces it, even if that part works by itself.
	completes := last == nil && PublicEnvOf(env) == s.PublicEnv
	if (!completes && s.works(ctx)) || !next.works(ctx) {
		return false
	}
	l.env.Store(&next.Env)
	return true
}

// Borrowing reports whether the site has been lent an environment since this process began.
func (s Site) Borrowing() bool { return s.loan().env.Load() != nil }
