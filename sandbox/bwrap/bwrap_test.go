package bwrap_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
	"github.com/baton/baton/sandbox/internal/enginetest"
	"github.com/baton/baton/sandbox/providertest"
)

func open(t testing.TB, opts bwrap.Options) *bwrap.Provider {
	t.Helper()
	p, err := bwrap.New(opts)
	enginetest.Must(t, err)
	return p
}

func options(t testing.TB) bwrap.Options {
	t.Helper()
	opts := bwrap.Options{StateDir: t.TempDir(), RootDir: t.TempDir()}
	if err := open(t, opts).Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	return opts
}

func TestConformance(t *testing.T) {
	for _, inPlace := range []bool{true, false} {
		t.Run(map[bool]string{true: "InPlace", false: "TemporaryRoot"}[inPlace], func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Backend {
				var clock enginetest.Clock
				opts := options(t)
				if opts.Now = clock.Now; !inPlace {
					opts.RootDir = ""
				}
				return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: clock.Advance}
			})
		})
	}
}

func TestCreateMakesAMissingRootDir(t *testing.T) {
	opts := options(t)
	opts.RootDir = filepath.Join(opts.RootDir, "new")
	enginetest.Create(t, open(t, opts), sandbox.Spec{})
	_, err := os.Stat(opts.RootDir)
	enginetest.Must(t, err)
}

func TestALinkCannotRedirectAMount(t *testing.T) {
	opts, outside := options(t), t.TempDir()
	opts.Mounts = []bwrap.Mount{{Host: filepath.Join(opts.RootDir, "docs"), At: "/docs"}}
	sb := enginetest.Create(t, open(t, opts), sandbox.Spec{})
	enginetest.Sh(t, sb, "ln -s "+outside+" docs; ln -s "+outside+" /tmp/trap")
	_, err := sb.Start(t.Context(), sandbox.Command{Script: "ls /docs"})
	enginetest.WantError(t, err, sandbox.ErrUnsupported, "through a link")

	opts.Mounts = []bwrap.Mount{{Host: "/usr", At: "/tmp/trap/usr"}}
	sb, err = open(t, opts).Connect(t.Context(), sb.ID())
	enginetest.Must(t, err)
	if _, err := sb.Start(t.Context(), sandbox.Command{Script: "true"}); err == nil || !strings.Contains(err.Error(), "made a link") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutBubblewrapItSaysSo(t *testing.T) {
	_, err := open(t, bwrap.Options{StateDir: t.TempDir(), Program: "no-such-bwrap"}).Create(t.Context(), sandbox.Spec{})
	enginetest.WantError(t, err, sandbox.ErrUnavailable, "bubblewrap")
}

func BenchmarkCommand(b *testing.B) {
	opts := options(b)
	enginetest.Beside(b, enginetest.Create(b, open(b, opts), sandbox.Spec{}),
		"bwrap", "--unshare-all", "--share-net", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "--bind", opts.RootDir, opts.RootDir, "true")
}
