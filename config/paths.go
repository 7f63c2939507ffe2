// Package config finds baton's folders and reads the user's settings and team files.
package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// HomeVariable names the environment variable that moves settings, state and
// sockets into one folder.
const HomeVariable = "BATON_HOME"

// FolderVariable names the environment variable that tells an agent's programs which folder that agent takes its turns on.
const FolderVariable = "BATON_FOLDER"

// maxSocketDir leaves room for a socket's name within the 104 bytes that macOS
// allows its whole path.
const maxSocketDir = 80

// Paths says where one installation of baton keeps its files.
type Paths struct {
	// Home is the value of BATON_HOME, made absolute, or empty under XDG rules.
	Home       string
	ConfigFile string
	StateDir   string
}

// PathsIn returns the paths that BATON_HOME=home gives. home must be absolute.
func PathsIn(home string) Paths {
	return Paths{Home: home, ConfigFile: filepath.Join(home, "config.toml"), StateDir: filepath.Join(home, "state")}
}

// FindPaths follows BATON_HOME, or else the XDG variables. It creates nothing.
func FindPaths() (Paths, error) {
	if home := os.Getenv(HomeVariable); home != "" {
		home, err := filepath.Abs(home)
		return PathsIn(home), err
	}
	settings, err := xdgDir("XDG_CONFIG_HOME", ".config")
	if err != nil {
		return Paths{}, err
	}
	state, err := xdgDir("XDG_STATE_HOME", ".local/state")
	return Paths{ConfigFile: filepath.Join(settings, "config.toml"), StateDir: state}, err
}

func xdgDir(variable, fallback string) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "baton"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("no folder for baton's files: set HOME or %s", HomeVariable)
	}
	return filepath.Join(home, fallback, "baton"), nil
}

// SocketDir is the folder for sockets. It is beside the state and not in
// XDG_RUNTIME_DIR, which is deleted at logout while agents still run. Where that
// path is too long for a socket, it is a folder in /tmp.
func (p Paths) SocketDir() string {
	if dir := filepath.Join(p.StateDir, "run"); len(dir) <= maxSocketDir {
		return dir
	}
	sum := sha256.Sum256([]byte(p.StateDir))
	return fmt.Sprintf("/tmp/baton-%d-%x", os.Geteuid(), sum[:8])
}

// MakeDirs makes the state and socket folders, and checks that no other user can
// enter them.
func (p Paths) MakeDirs() error {
	for _, dir := range []string{p.StateDir, p.SocketDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return fmt.Errorf("%w: set %s to a folder that you can write", err, HomeVariable)
		}
		info, err := os.Stat(dir)
		if err != nil {
			return err
		}
		if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Geteuid() {
			return fmt.Errorf("%s belongs to another user: set %s to a folder of your own", dir, HomeVariable)
		}
		if info.Mode().Perm() != 0o700 {
			if err := os.Chmod(dir, 0o700); err != nil {
				return err
			}
		}
	}
	return nil
}
