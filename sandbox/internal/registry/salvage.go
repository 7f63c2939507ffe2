package registry

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// recordFile is a second copy of a live sandbox's record, in its usage folder.
const recordFile = "record.json"

// salvage sets a damaged registry aside, and makes a new one from those copies.
func (r *Registry) salvage() (*contents, error) {
	aside := r.File() + ".damaged-" + time.Now().Format("20060102-150405.000")
	if err := os.Link(r.File(), aside); err != nil { // Unlike a rename, this replaces nothing.
		return nil, fmt.Errorf("%s is damaged, and cannot be set aside: move it yourself: %w", r.File(), err)
	}
	salvaged := emptyContents()
	live, _ := os.ReadDir(filepath.Join(r.opts.StateDir, "usage"))
	for _, dir := range live {
		var rec Record
		data, _ := os.ReadFile(filepath.Join(r.opts.StateDir, "usage", dir.Name(), recordFile))
		if json.Unmarshal(data, &rec) != nil || !rec.plausible(dir.Name()) || (rec.Made && !isMade(rec.Root, rootPrefix)) {
			continue
		}
		salvaged.Sandboxes[rec.ID] = rec
		if rec.Made {
			salvaged.MadeRoots[rec.ID] = rec.Root
		}
	}
	return salvaged, nil
}

// rootPattern puts the id in a made root's name.
func rootPattern(id string) string { return rootPrefix + strings.ReplaceAll(id, "*", "") + "." }

// madeRoot also finds by its name the root of a sandbox that was not live when its registry was
// damaged. It looks only in a folder that was named for them, and not in one that all users share.
func (r *Registry) madeRoot(c *contents, id string) string {
	dir := r.opts.RootsDir
	if dir == "" && strings.HasPrefix(filepath.Base(r.opts.RootDir), rootPattern(id)) {
		dir = filepath.Dir(r.opts.RootDir)
	}
	if c.MadeRoots[id] != "" || dir == "" || !validID(id) {
		return c.MadeRoots[id]
	}
	if aside, _ := fs.Glob(os.DirFS(r.opts.StateDir), "registry.json.damaged-*"); len(aside) == 0 {
		return ""
	}
	roots, _ := os.ReadDir(dir)
	for _, root := range roots {
		if rest, found := strings.CutPrefix(root.Name(), rootPattern(id)); found && root.IsDir() && strings.Trim(rest, "0123456789") == "" {
			c.MadeRoots[id] = filepath.Join(dir, root.Name())
		}
	}
	return c.MadeRoots[id]
}
