package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/config/credentials"
	helpers "github.com/docker/docker-credential-helpers/client"
	helped "github.com/docker/docker-credential-helpers/credentials"
	"github.com/dustin/go-humanize"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/api/types/registry"
	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

const (
	// hubLogin is the name under which a login to Docker Hub is kept.
	hubLogin = "https://index.docker.io/v1/"
	// helperPatience leaves time to unlock a keyring.
	helperPatience = time.Minute
)

func (e *engine) pullIfMissing(ctx context.Context, settings *configfile.ConfigFile) error {
	if _, err := e.api.ImageInspect(ctx, e.image); !errdefs.IsNotFound(err) {
		return e.failure(ctx, fmt.Sprintf("look for the image %.100q", e.image), err)
	}
	e.report(ctx, "Pulling "+e.image)
	login, unread := findLogin(ctx, e.image, settings, e.env())
	err := e.pull(ctx, login) // A public image needs no login.
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	fix := "check its name, or if it is private run `docker login`"
	if unread != nil {
		fix = "check its name, or if it is private mend its login, since " + unread.Error()
	}
	return sandbox.Unavailablef("the image %s is missing, and cannot be pulled (%s): %s", e.image, engineSaid(err), fix)
}

// findLogin returns the credentials for an image's registry, and for no other. It looks where docker does, in the same order.
func findLogin(ctx context.Context, image string, settings *configfile.ConfigFile, env hostenv.Env) (none registry.AuthConfig, _ error) {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return none, err
	}
	server := reference.Domain(named)
	if server == "docker.io" {
		server = hubLogin
	}
	given := configfile.New("")
	if given.LoadFromReader(strings.NewReader(env.Get(configfile.DockerEnvConfigKey))) != nil {
		return none, errors.New(configfile.DockerEnvConfigKey + " is not valid")
	}
	if login := loginIn(given, server); login != none {
		return login, nil
	}
	helper, own := settings.CredentialHelpers[server]
	if !own {
		helper = settings.CredentialsStore
	}
	if helper == "" {
		return loginIn(settings, server), nil
	}
	return askHelper(ctx, "docker-credential-"+helper, server, env)
}

func loginIn(settings *configfile.ConfigFile, server string) registry.AuthConfig {
	found, _ := credentials.NewFileStore(settings).Get(server) // It has been read, so this cannot fail.
	return registry.AuthConfig{
		Username: found.Username, Password: found.Password, ServerAddress: found.ServerAddress,
		IdentityToken: found.IdentityToken, RegistryToken: found.RegistryToken,
	}
}

func askHelper(ctx context.Context, name, server string, env hostenv.Env) (none registry.AuthConfig, _ error) {
	ctx, cancel := context.WithTimeoutCause(ctx, helperPatience, fmt.Errorf("it gave no answer within %v", helperPatience))
	defer cancel()
	helper, err := env.Program(ctx, name, helped.ActionGet)
	if err != nil {
		return none, err
	}
	found, err := helpers.Get(func(...string) helpers.Program { return helper }, server)
	switch {
	case helped.IsErrCredentialsNotFound(err):
		return none, nil
	case err != nil:
		return none, fmt.Errorf("%s failed: %w", name, cmp.Or(context.Cause(ctx), err))
	case found.Username == "<token>":
		return registry.AuthConfig{IdentityToken: found.Secret, ServerAddress: server}, nil
	}
	return registry.AuthConfig{Username: found.Username, Password: found.Secret, ServerAddress: server}, nil
}

func (e *engine) pull(ctx context.Context, login registry.AuthConfig) (err error) {
	var options client.ImagePullOptions
	if login != (registry.AuthConfig{}) { // Without one, Podman uses its own.
		if options.RegistryAuth, err = authconfig.Encode(login); err != nil {
			return err
		}
	}
	pulling, err := e.api.ImagePull(ctx, e.image, options)
	if err != nil {
		return err
	}
	defer pulling.Close()
	layers := map[string]jsonstream.Progress{}
	for message, err := range pulling.JSONMessages(ctx) {
		switch {
		case err != nil:
			return err
		case message.Error != nil:
			return errors.New(message.Error.Message)
		case message.Status == "Downloading" && message.Progress != nil:
			layers[message.ID] = *message.Progress
		case message.Status == "Download complete":
			size := layers[message.ID].Total
			layers[message.ID] = jsonstream.Progress{Current: size, Total: size}
		default:
			continue
		}
		var got, total uint64
		for _, layer := range layers {
			got, total = got+uint64(max(layer.Current, 0)), total+uint64(max(layer.Total, layer.Current, 0))
		}
		if total > 0 {
			e.report(ctx, fmt.Sprintf("Pulling %s: %s of %s", e.image, humanize.Bytes(got), humanize.Bytes(total)))
		}
	}
	return nil
}
