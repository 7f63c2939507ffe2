package gitrepo

// A Folder is one folder of a working tree, with the rules that hold in it. The zero Folder is
// the top of a tree that has no repository, in which .gitignore files count all the same.
type Folder struct {
	// Repo is nil if there is none.
	Repo *Repo

	// prefix is its path from the top, with a slash at the end unless it is empty.
	prefix   string
	rules    *Patterns
	excluded bool
}

// Top returns the top of the working tree, before its .gitignore is read.
func (repo *Repo) Top() Folder { return Folder{Repo: repo, rules: repo.excludes} }

// WithIgnoreFile adds the folder's own .gitignore.
func (f Folder) WithIgnoreFile(text string) Folder {
	f.rules = f.rules.With(f.prefix, text)
	return f
}

// Enter returns a subfolder. If that is excluded, so is all in it.
func (f Folder) Enter(name string, excluded bool) Folder {
	f.prefix, f.excluded = f.prefix+name+"/", excluded
	return f
}

// Excluded reports whether the folder is excluded as a whole.
func (f Folder) Excluded() bool { return f.excluded }

// Path returns the path of a name from the top of the working tree.
func (f Folder) Path(name string) string { return f.prefix + name }

// Excludes reports whether the rules exclude a name. Git ignores it unless it [Folder.Tracks] it too.
func (f Folder) Excludes(name string, isDir bool) bool {
	return f.excluded || f.rules.Match(f.Path(name), isDir, f.Repo != nil && f.Repo.config.ignoreCase)
}

// Fingerprint covers all that Excludes goes by.
func (f Folder) Fingerprint() Fingerprint {
	return fingerprintOf(struct {
		rules                Fingerprint
		prefix               string
		excluded, ignoreCase bool
	}{f.rules.Fingerprint(), f.prefix, f.excluded, f.Repo != nil && f.Repo.config.ignoreCase})
}

// IndexVersion covers all that Tracks goes by. It is zero for an index that is damaged, or too new to be told from the next.
func (f Folder) IndexVersion() IndexVersion {
	if f.Repo == nil {
		return noIndex
	}
	if tracked, err := f.Repo.tracked(); err == nil && !tracked.damaged {
		return tracked.version
	}
	return IndexVersion{}
}

// Tracks reports whether the index has a name, or for a folder anything in it.
func (f Folder) Tracks(name string, isDir bool) (bool, error) {
	if f.Repo == nil {
		return false, nil
	}
	tracked, err := f.Repo.tracked()
	return err == nil && tracked.has(f.Path(name), isDir), err
}

// Damage returns the path of the repository's index if that is damaged, in which case Tracks may miss files.
func (f Folder) Damage() string {
	if f.Repo == nil {
		return ""
	}
	if tracked, err := f.Repo.tracked(); err == nil && tracked.damaged {
		return f.Repo.gitDir + "/index"
	}
	return ""
}
