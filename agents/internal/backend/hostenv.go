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

// An engine or a cluster is reached with the user's environment, which may hold secrets. So the supervisor
// has it only in memory, and a setup stores the part that is known to hold none, for the next supervisor.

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

// PublicEnvOf picks them from a whole environment. A proxy stays without its login, so that nothing goes around it.
func PublicEnvOf(env []string) PublicEnv {
	kept := environ.Only(env, pointers...)
	for _, entry := range environ.Only(env, proxies...) {
		if at := strings.LastIndex(entry, "@"); at >= 0 {
			name, value, _ := strings.Cut(entry[:at], "=")
			var scheme string
			if known := slices.IndexFunc(proxySchemes, func(s string) bool { return strings.HasPrefix(value, s) }); known >= 0 {
				scheme = proxySchemes[known]
			}
			entry = name + "=" + scheme + entry[at+1:]
		}
		kept = append(kept, entry)
	}
	slices.Sort(kept)
	return PublicEnv(strings.Join(kept, "\x00"))
}

var proxySchemes = []string{"http://", "https://", "socks5://", "socks5h://"}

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

// Lend has the site reached with env from now on, for a new sandbox. If other
// sandboxes may rely on the present environment, env has to work.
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

// Offer has the site reached with env from now on, if that works and the present environment does not.
// So a command from a terminal that has other logins, or none, changes nothing for a sandbox that is well.
func (s Site) Offer(ctx context.Context, env []string) (taken bool) {
	if !s.Can().Remote {
		return false
	}
	l, next := s.loan(), s.With(env)
	last := l.env.Load()
	if last != nil && slices.Equal(*last, next.Env) {
		return false
	}
	// The stored part gives way to a whole environment that agrees with it.
	completes := last == nil && PublicEnvOf(env) == s.PublicEnv
	if (!completes && s.works(ctx)) || !next.works(ctx) {
		return false
	}
	l.env.Store(&next.Env)
	return true
}

// Borrowing reports whether the site has been lent an environment since this process began.
func (s Site) Borrowing() bool { return s.loan().env.Load() != nil }
