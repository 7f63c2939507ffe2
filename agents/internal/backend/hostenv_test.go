package backend

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/config"
)

func TestWhatIsStoredOfAnEnvironmentHasNoSecret(t *testing.T) {
	env := []string{
		"AWS_PROFILE=prod", "AWS_SECRET_ACCESS_KEY=sesame", "DOCKER_AUTH_CONFIG=sesame", "NO_PROXY=.test",
		"HTTPS_PROXY=socks5://me:sesame@@out:1080", "http_proxy=me:sesame://x@out:3128", "https_proxy=http://out",
	}
	site := Site{Setup: Setup{Provider: "kube", PublicEnv: PublicEnvOf(env)}, Paths: config.PathsIn(t.TempDir())}
	want := []string{"AWS_PROFILE=prod", "HTTPS_PROXY=socks5://out:1080", "NO_PROXY=.test", "http_proxy=out:3128", "https_proxy=http://out"}
	if got := site.HostEnv(); !slices.Equal(got, want) {
		t.Errorf("a new supervisor has %q", got)
	}
	if encoded, err := json.Marshal(site.With(env)); err != nil || strings.Contains(string(encoded), "sesame") {
		t.Errorf("the site is written as %s, %v", encoded, err)
	}
}
