// Manual writes the man page, completion scripts and AppArmor profile that a release ships. It is
// a program of its own so that baton does not carry it.
//
//	go run ./ui/internal/manual DIR VERSION
package main

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/ui/internal/apparmor"
	"github.com/baton/baton/ui/internal/cli"
	"github.com/baton/baton/ui/internal/manual/manpage"
)

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: manual DIR VERSION")
		os.Exit(2)
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func write(dir, version string) error {
	root := cli.Commands(version)
	var packed, bash, zsh, fish bytes.Buffer
	zip, err := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	if err != nil {
		return err
	}
	_, err = zip.Write([]byte(manpage.Render(root)))
	completions := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	if err := errors.Join(err, zip.Close(), completions); err != nil {
		return err
	}
	// The layout is that of /usr/share, so that one copy installs it.
	for name, content := range map[string]*bytes.Buffer{
		"man/man1/baton.1.gz":                  &packed,
		"bash-completion/completions/baton":    &bash,
		"zsh/site-functions/_baton":            &zsh,
		"fish/vendor_completions.d/baton.fish": &fish,
		"baton/apparmor/baton":                 bytes.NewBufferString(apparmor.Profile(apparmor.Packaged)),
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content.Bytes(), 0o644)); err != nil {
			return err
		}
	}
	return nil
}
