// Package layout is the list of a draft's mounts. The draft's owner keeps it in the draft's folder, and each program's
// namespace follows it. Keepers outlive an upgrade, so the format can only gain kinds, which an older reader skips.
package layout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// The names in a draft's folder.
const (
	File = "view-mounts"
	// Tree is shown at the workspace's path.
	Tree = "tree"
	// Upper has the changes to each overlaid folder, at that folder's path.
	Upper = "view-upper"
	// work has the scratch folders that overlays need, in a folder for each process that mounts them.
	work = "view-work"
)

// A Mount shows one host path at another. Both are free of links.
type Mount struct {
	Kind     Kind
	Host, At string
}

// Kind says how a mount shows its folder.
type Kind string

// The kinds.
const (
	// Top is the tree. A layout has one.
	Top      Kind = "top"
	Writable Kind = "writable"
	ReadOnly Kind = "read-only"
	// Overlay lays Host, an upper folder, over what the checkout has at At.
	Overlay Kind = "overlay"
)

// Encode returns the content of File. A path can have any byte but NUL.
func Encode(mounts []Mount) (data []byte) {
	for _, m := range mounts {
		data = fmt.Appendf(data, "%s\x00%s\x00%s\x00", m.Kind, m.Host, m.At)
	}
	return data
}

// Read returns the mounts of the draft in dir, and which of them is the Top.
func Read(dir string) (mounts []Mount, top Mount, _ error) {
	file := filepath.Join(dir, File)
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, top, err
	}
	for fields := strings.Split(string(data), "\x00"); len(fields) > 3; fields = fields[3:] {
		switch m := (Mount{Kind(fields[0]), fields[1], fields[2]}); m.Kind {
		case Top:
			top = m
			fallthrough
		case Writable, ReadOnly, Overlay:
			mounts = append(mounts, m)
		}
	}
	if top.At == "" {
		return nil, top, fmt.Errorf("%s is damaged: the draft's next prompt writes it anew", file)
	}
	return mounts, top, nil
}

// WorkDir returns the folder for this process's scratch folders.
func WorkDir(dir string) string { return filepath.Join(dir, work, strconv.Itoa(os.Getpid())) }

// Sweep deletes the scratch folders of processes that have ended, along with their groups. What it cannot, the next call may.
func Sweep(dir string) {
	entries, _ := os.ReadDir(filepath.Join(dir, work))
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) && errors.Is(syscall.Kill(-pid, 0), syscall.ESRCH) {
			_ = hostfs.RemoveTree(filepath.Join(dir, work, entry.Name()))
		}
	}
}
