package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Checkpoints says what is recorded of each turn, and for how long.
type Checkpoints struct {
	Enabled bool
	// MaxFileSize is the most that is stored of one file, and MaxSize of one sandbox.
	MaxFileSize, MaxSize int64
	// Keep is how long a turn stays undoable.
	Keep time.Duration
	// Ignore holds patterns of what is never recorded, as the lines of a .gitignore.
	Ignore string
}

// DefaultCheckpoints returns the settings of a file that has no [checkpoints].
func DefaultCheckpoints() Checkpoints {
	return Checkpoints{Enabled: true, MaxFileSize: 50 * humanize.MByte, MaxSize: 5 * humanize.GByte, Keep: 30 * 24 * time.Hour}
}

type checkpointsTable struct {
	Enabled     *bool
	MaxFileSize string `toml:"max_file_size"`
	MaxSize     string `toml:"max_size"`
	Keep        span
	Ignore      []string
}

func (t checkpointsTable) settings(d *document) Checkpoints {
	size := func(key, text string, fallback int64) int64 {
		if text == "" {
			return fallback
		}
		bytes, err := humanize.ParseBytes(tidy(text))
		// A comma may be a decimal point, and the parser would drop it.
		if err != nil || int64(bytes) <= 0 || strings.Contains(text, ",") {
			d.failf(d.line("checkpoints", key), `checkpoints.%s is %q: use a size such as "50MB" or "1.5GB"`, key, text)
		}
		return int64(bytes)
	}
	c := DefaultCheckpoints()
	c.Enabled = *cmp.Or(t.Enabled, &c.Enabled)
	c.MaxFileSize = size("max_file_size", t.MaxFileSize, c.MaxFileSize)
	c.MaxSize = size("max_size", t.MaxSize, c.MaxSize)
	for _, pattern := range t.Ignore {
		if strings.TrimSpace(pattern) == "" || pattern[0] == '#' || strings.ContainsAny(pattern, "\r\n") {
			const advice = `write each pattern as one line of a .gitignore, such as "*.log" or "tmp/", with \ before a leading #`
			d.failf(d.line("checkpoints", "ignore"), "checkpoints.ignore has %q: %s", pattern, advice)
		}
	}
	c.Ignore = strings.Join(t.Ignore, "\n")
	c.Keep = d.duration(t.Keep, c.Keep, "checkpoints", "keep")
	return c
}
