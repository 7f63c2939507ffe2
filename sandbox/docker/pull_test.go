package docker

import (
	"strings"
	"testing"

	"github.com/docker/cli/cli/config/configfile"
	"github.com/moby/moby/api/types/registry"

	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

func TestEachRegistryGetsItsOwnLogin(t *testing.T) {
	bin, settings := t.TempDir(), configfile.New("")
	enginetest.Write(t, bin, "docker-credential-token", "#!/bin/sh\necho '{\"Username\": \"<token>\", \"Secret\": \"t\"}'")
	enginetest.Write(t, bin, "docker-credential-empty", "#!/bin/sh\necho credentials not found in native keychain; exit 1")
	enginetest.Must(t, settings.LoadFromReader(strings.NewReader(`{
		"auths": {"https://index.docker.io/v1/": {"auth": "aHViOnA="}, "ci.test": {"auth": "aHViOnA="}},
		"credHelpers": {"token.test": "token", "empty.test": "empty"}}`)))
	env := hostenv.Env{"PATH=" + bin, `DOCKER_AUTH_CONFIG={"auths": {"ci.test": {"auth": "Y2k6cA=="}}}`}
	for image, want := range map[string]registry.AuthConfig{
		"me/app:1":       {Username: "hub", Password: "p", ServerAddress: hubLogin},
		"ci.test/app":    {Username: "ci", Password: "p", ServerAddress: "ci.test"},
		"token.test/app": {IdentityToken: "t", ServerAddress: "token.test"},
		"empty.test/app": {},
		"other.test/app": {},
	} {
		if got, err := findLogin(t.Context(), image, settings, env); got != want || err != nil {
			t.Errorf("%s gets %+v, %v", image, got, err)
		}
	}
}
