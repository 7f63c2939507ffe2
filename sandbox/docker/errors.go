package docker

import (
	"context"
	"crypto/tls"
	"errors"
	"io/fs"
	"net"
	"strings"

	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
)

// A routeError is a failure of ssh or a proxy, with its fix. Its Error leaves that out,
// since the client replaces an error that has certain words with one of its own.
type routeError string

func (routeError) Error() string { return "the way to the engine failed" }

// failure gives an error its class. doing completes "could not".
func (e *engine) failure(ctx context.Context, doing string, err error) error {
	unconnected := client.IsErrConnectionFailed(err)
	blocked, onTheWay := errors.AsType[routeError](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case onTheWay:
		return sandbox.Unavailablef("the engine at %s cannot be reached: %s", e.at.name(), string(blocked))
	case errors.Is(err, fs.ErrPermission), unconnected && e.socketForbidden():
		return sandbox.Unavailablef("you may not use the engine at %s: join its group, or set DOCKER_HOST to one of your own", e.at.name())
	case unconnected && !failedTLS(err), ctx.Err() != nil:
		const fix = "start Docker or Podman, or for a new sandbox set DOCKER_HOST or DOCKER_CONTEXT"
		return sandbox.Unavailablef("no engine answers at %s: %s", e.at.name(), fix)
	}
	return sandbox.Unavailablef("the engine could not %s: %s", doing, engineSaid(err))
}

// socketForbidden dials the engine's socket itself, since the client drops a cause of this kind from its error.
func (e *engine) socketForbidden() bool {
	socket, local := strings.CutPrefix(e.at.Host, "unix://")
	if !local {
		return false
	}
	conn, err := net.Dial("unix", socket)
	if err == nil {
		conn.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

// failedTLS reports whether the engine answered, and one end then refused the other.
func failedTLS(err error) bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	alert, isOp := errors.AsType[*net.OpError](err) // This is how crypto/tls reports an alert.
	return untrusted || garbled || (isOp && (alert.Op == "remote error" || alert.Op == "local error"))
}

// engineSaid returns an error's text for a message, without the words that the client puts before the engine's.
func engineSaid(err error) string {
	if blocked, onTheWay := errors.AsType[routeError](err); onTheWay {
		return string(blocked)
	}
	return strings.TrimPrefix(err.Error(), "Error response from daemon: ")
}

// lacksBindSource reports whether the engine could not find a folder to mount. It gives every
// invalid option the same status, and its machine cannot be looked at, so only its words tell.
func lacksBindSource(err error) bool {
	return err != nil && strings.Contains(err.Error(), "bind source path does not exist")
}
