package kube

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// loginPatience leaves time to log in with a browser.
	loginPatience = 2 * time.Minute
	// expiryMargin lets a request arrive before its credential expires.
	expiryMargin = 10 * time.Second
)

// A credential is a token, or a certificate with its key. A zero expiry is none.
type credential struct {
	token     string
	cert, key []byte
	expiry    time.Time
}

func (c credential) expired() bool { return !c.expiry.IsZero() && time.Until(c.expiry) < expiryMargin }

// A login is a way to get a credential. client-go has its own, but those use this process's environment
// and stderr, cannot be given up on, and keep an OIDC token after the kubeconfig has got a newer one.
type login struct {
	// id is the same for two logins that give the same credential.
	id string
	// name is for messages.
	name string
	get  func(context.Context) (credential, error)
}

// credentials are shared by this process's providers, of which the supervisor makes one for each request.
var (
	credentials sync.Map
	loggingIn   singleflight.Group
)

// credential logs in if it must. That goes on when ctx ends, so that the next try finds it done.
func (l login) credential(ctx context.Context) (credential, error) {
	known, _ := credentials.Load(l.id)
	if got, is := known.(credential); is && !got.expired() {
		return got, nil
	}
	done := loggingIn.DoChan(l.id, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loginPatience)
		defer cancel()
		got, err := l.get(ctx)
		if err == nil {
			credentials.Store(l.id, got)
		} else if ctx.Err() != nil {
			err = ctx.Err()
		}
		return got, err
	})
	select {
	case <-ctx.Done():
		return credential{}, ctx.Err()
	case result := <-done:
		got, _ := result.Val.(credential)
		return got, result.Err
	}
}

// forget drops a credential that the cluster has refused.
func (l login) forget() { credentials.Delete(l.id) }
