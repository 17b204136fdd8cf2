// Package sandbox holds the policy for the children that run in a workspace: which
// files, variables and hosts they get. Package bwrap turns it into a command line,
// spawner starts children under it, and proxy guards its network.
//
// A run opens one [Set], which starts a [Sandbox] for each of its workspaces.
package sandbox

import "github.com/lump/lump/internal/proxy"

// Policy is what a lump says about its sandbox, on top of the defaults.
type Policy struct {
	// Write and Hide are paths. They may start with "~", and relative ones start at Root.
	Write, Hide []string
	// Env has names of variables to pass although they look secret, in which * stands for any text.
	Env []string
	// LimitNetwork cuts the network off, but for Hosts and those of the Agents.
	LimitNetwork bool
	Hosts        []proxy.Host

	// Agents are those that the lump's steps may run.
	Agents []Agent
	// Root is the user's checkout and LumpDir the lump's folder. Both can be read.
	Root, LumpDir string
	// LooksSecret judges a NAME=value entry of lump's environment.
	LooksSecret func(entry string) bool
}

// A Guest is a command that needs more of a sandbox than every child gets.
type Guest interface {
	// Needs looks variables up with getenv.
	Needs(getenv func(name string) string) Agent
}

// Agent is what an agent's program needs. Its key is not here: the preset gives that
// to its own process alone.
type Agent struct {
	Folders []Folder
	// Files can be read, although they are hidden by default.
	Files []string
	// Hosts serve its model and renew its sign-in.
	Hosts []proxy.Host
}

// A Folder is one in which an agent keeps its own files. A sandbox has a stand-in for
// it, which can be written and lasts for one run. So the agent finds all as it expects,
// and no step can leave a setting that the user's own sessions would obey.
type Folder struct {
	Path string
	// Settings are globs of the entries that the stand-in shows, read-only.
	Settings []string
	// Sessions are subfolders that it shows to be written.
	Sessions []string
	// SignIn are JSON files of which it has a copy. A change to either reaches the other.
	SignIn []string
}

// Workspace is what one sandbox is made for.
type Workspace struct {
	Dir string
	// Caches is a folder for build caches, which outlives the run.
	Caches string
	// Write, Read and Hide are the parts of git that its steps get, or must not.
	Write, Read, Hide []string
	// Env holds NAME=value entries for every process inside.
	Env []string
}
