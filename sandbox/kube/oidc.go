package kube

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/baton/baton/sandbox/internal/hostenv"
)

// staleLock is the age at which a kubeconfig's lock is taken for one that was left behind.
const staleLock = 30 * time.Second

// An oidcUser is a user of a kubeconfig file whose auth provider is oidc.
type oidcUser struct {
	file, name string
	env        hostenv.Env
}

// login returns the user's login. Its id includes the token that the file has now, so that a new token there is not hidden by a cached
// one.
func (u oidcUser) login(settings map[string]string) login {
	return login{
		id: strings.Join([]string{u.file, u.name, settings["id-token"]}, "\x00"), name: "the issuer " + settings["idp-issuer-url"], get: u.token,
	}
}

// token returns the ID token, after a refresh if that has expired. New tokens go into the file, as kubectl's do.
func (u oidcUser) token(ctx context.Context) (none credential, _ error) {
	// An issuer may take a refresh token only once, and every relay would offer it.
	lock := flock.New(u.file, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return none, err
	}
	defer lock.Close()
	file := &clientcmd.ClientConfigLoadingRules{ExplicitPath: u.file}
	config, err := file.Load()
	if err != nil {
		return none, err
	}
	user := config.AuthInfos[u.name]
	if user == nil || user.AuthProvider == nil {
		return none, errors.New("the kubeconfig has just changed")
	}
	settings := user.AuthProvider.Config
	if got, err := readIDToken(settings["id-token"]); err == nil && !got.expired() {
		return got, nil
	}
	if err := awaitWritable(u.file); err != nil {
		return none, fmt.Errorf("new tokens could not be kept: %w", err)
	}
	fresh, err := u.refresh(ctx, settings)
	if err != nil {
		return none, err
	}
	settings["id-token"], _ = fresh.Extra("id_token").(string)
	settings["refresh-token"] = fresh.RefreshToken
	if err = awaitWritable(u.file); err == nil {
		err = clientcmd.PersisterForUser(file, u.name).Persist(settings)
	}
	if err != nil {
		return none, fmt.Errorf("the new tokens cannot be kept: %w", err)
	}
	return readIDToken(settings["id-token"])
}

// awaitWritable waits for kubectl's lock on a kubeconfig to go, since client-go fails at once on finding it.
func awaitWritable(file string) error {
	for _, path := range []string{file, filepath.Dir(file)} {
		if err := unix.Access(path, unix.W_OK); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	for lock := file + ".lock"; ; time.Sleep(10 * time.Millisecond) {
		info, err := os.Lstat(lock)
		if err != nil {
			return nil //nolint:nilerr // There is no lock.
		}
		if time.Since(info.ModTime()).Abs() > staleLock {
			return fmt.Errorf("the kubeconfig is locked, so if no kubectl is running, delete %s", lock)
		}
	}
}

// readIDToken finds a token's expiry. The rest is for the cluster to check.
func readIDToken(token string) (credential, error) {
	var claims struct{ Exp float64 }
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, err := base64.RawURLEncoding.DecodeString(parts[1]); err == nil && json.Unmarshal(payload, &claims) == nil {
			return credential{token: token, expiry: time.Unix(int64(claims.Exp), 0)}, nil
		}
	}
	return credential{}, errors.New("it gave no ID token")
}

func (u oidcUser) refresh(ctx context.Context, settings map[string]string) (*oauth2.Token, error) {
	if settings["refresh-token"] == "" {
		return nil, errors.New("the kubeconfig has no id-token that is still valid, and no refresh-token")
	}
	authority, err := base64.StdEncoding.DecodeString(settings["idp-certificate-authority-data"])
	if err != nil {
		return nil, fmt.Errorf("idp-certificate-authority-data: %w", err)
	}
	client, err := rest.HTTPClientFor(&rest.Config{
		TLSClientConfig: rest.TLSClientConfig{CAFile: settings["idp-certificate-authority"], CAData: authority},
		Proxy:           func(r *http.Request) (*url.URL, error) { return u.env.Proxy(r.URL) }, UserAgent: userAgent,
	})
	if err != nil {
		return nil, err
	}
	config := oauth2.Config{ClientID: settings["client-id"], ClientSecret: settings["client-secret"]}
	if config.Endpoint.TokenURL, err = tokenURL(ctx, client, settings["idp-issuer-url"]); err != nil {
		return nil, err
	}
	ctx = context.WithValue(ctx, oauth2.HTTPClient, client)
	return config.TokenSource(ctx, &oauth2.Token{RefreshToken: settings["refresh-token"]}).Token()
}

func tokenURL(ctx context.Context, client *http.Client, issuer string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var about struct {
		TokenURL string `json:"token_endpoint"`
	}
	if json.NewDecoder(response.Body).Decode(&about) != nil || about.TokenURL == "" {
		return "", fmt.Errorf("it answers %.80q, and names no token_endpoint", response.Status)
	}
	return about.TokenURL, nil
}
