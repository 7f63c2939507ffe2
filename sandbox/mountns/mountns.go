// Package mountns gives a program mounts of its own. It is what baton's supervisor shares with
// the library: a program that uses drafts through package workspace has no need of it.
//
// All but [GitFolders] and [RootsSSHConfigs] needs Linux 5.12 or later.
package mountns
