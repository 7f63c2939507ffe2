// Package assets holds the files that are built into baton.
package assets

import (
	"embed"
	"io/fs"
)

//go:embed demo
var files embed.FS

// Demo returns the demo's files: the sample project under uploader, and the
// scripts that play its agents under agents.
func Demo() (fs.FS, error) { return fs.Sub(files, "demo") }

//go:embed config.toml
var defaults string

// DefaultConfig returns a config.toml that has the defaults, and explains every setting.
func DefaultConfig() string { return defaults }
