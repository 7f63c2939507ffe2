package mountns

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// GitFolders returns the folders outside root in which git keeps the repository that root
// is in, and those of root's own subfolders. A commit writes there, and need not touch root.
// The paths are free of links, and a folder comes before any that it holds.
func GitFolders(root string) []string {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil
	}
	found := repositoryAt(root)
	for dir := root; len(found) == 0 && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		found = repositoryAt(dir)
	}
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if entry.IsDir() {
			found = append(found, repositoryAt(filepath.Join(root, entry.Name()))...)
		}
	}
	slices.Sort(found)
	var outside []string
	for _, dir := range found {
		if !within(dir, root) && !slices.ContainsFunc(outside, func(holder string) bool { return within(dir, holder) }) {
			outside = append(outside, dir)
		}
	}
	return outside
}

// repositoryAt returns the folders that dir's .git leads to. That is a folder, a link, or a
// file that names one, as in a linked worktree, in a submodule and after --separate-git-dir.
func repositoryAt(dir string) (folders []string) {
	own := filepath.Join(dir, ".git")
	if syscall.Access(own, syscall.F_OK) != nil { // Each switch of a gate asks this of every subfolder, so it must be cheap.
		return nil
	}
	if target, isPointer := strings.CutPrefix(readLine(own), "gitdir: "); isPointer {
		own = resolve(dir, target)
	} else if _, err := os.Lstat(filepath.Join(own, "HEAD")); err != nil {
		return nil // git too looks past an empty .git, such as Codex's sandbox leaves.
	}
	// `git worktree add` writes the file commondir last, so the usual place counts without it.
	shared := own
	if target := readLine(filepath.Join(own, "commondir")); target != "" {
		shared = resolve(own, target)
	} else if filepath.Base(filepath.Dir(own)) == "worktrees" {
		shared = resolve(own, "../..")
	}
	// Some tools share a repository by making links of its parts.
	for _, candidate := range []string{own, shared, filepath.Join(shared, "refs"), filepath.Join(shared, "objects")} {
		folder, _ := filepath.EvalSymlinks(candidate)
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			folders = append(folders, folder)
		}
	}
	return folders
}

// resolve follows links before it applies any .., as the kernel does. If nothing is there, it returns the path as it is.
func resolve(dir, target string) string {
	if !filepath.IsAbs(target) {
		target = dir + "/" + target
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		return resolved
	}
	return target
}

// readLine returns the text of a file that holds one path, or nothing.
func readLine(path string) string {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0) // A program may have put a FIFO there.
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	line, _ := io.ReadAll(io.LimitReader(file, 8<<10))
	return strings.TrimRight(string(line), "\r\n")
}

func within(path, dir string) bool {
	_, inside := hostfs.Under(dir, path)
	return inside
}
