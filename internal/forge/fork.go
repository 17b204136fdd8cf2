package forge

import (
	"context"
	"fmt"
	"net/http"
	"strings"
)

// repository is what a forge tells of one.
type repository struct {
	id int64
	// path is its owner and name as they are now, also after a move.
	path   string
	isFork bool
}

// fork is a pair of repositories: the branches are in head, and their pull requests in base.
type fork struct{ head, base repository }

// holds reports whether a pull request between the repositories of these IDs may be
// lump's. Without a fork, which is a nil one, both must be the same.
func (f *fork) holds(head, base int64) bool {
	if f == nil {
		return head == base
	}
	return head == f.head.id
}

// qualify names a branch as GitHub and Gitea want the head of a pull request.
func (f *fork) qualify(branch string) string {
	if f == nil {
		return branch
	}
	return f.owner() + ":" + branch
}

// owner returns who owns the fork, or "" without one.
func (f *fork) owner() string {
	if f == nil {
		return ""
	}
	owner, _, _ := strings.Cut(f.head.path, "/")
	return owner
}

// findFork returns nil if the branches are pushed to the repository itself.
func (f *Forge) findFork(ctx context.Context, s service) (*fork, error) {
	if f.pushPath == "" {
		return nil, nil
	}
	base, err := s.repository(ctx, f.address.path)
	if err != nil {
		return nil, f.explain("find the repository", err)
	}
	head, err := s.repository(ctx, f.pushPath)
	switch {
	case hasStatus(err, http.StatusNotFound):
		return nil, fmt.Errorf("git pushes to %s, which %s does not have or hides from the token %s; check the push address with `git remote -v`",
			f.pushPath, f.address.server, f.tokenSource)
	case err != nil:
		return nil, f.explain("find "+f.pushPath+", which git pushes to", err)
	case head.id == base.id:
		// One of the two addresses is from before the repository moved.
		return nil, nil
	case !head.isFork && !base.isFork:
		return nil, fmt.Errorf("git pushes to %s, which is no fork of %s, so no pull request can come from there; check the push address with `git remote -v`",
			head.path, base.path)
	}
	return &fork{head: head, base: base}, nil
}

// otherPath returns the path of the repository that git pushes to, or "" if that is
// the one at a, or no repository on a server. The hosts are not compared, since either
// may be an SSH alias or a mirror.
func otherPath(a address, pushURL string) string {
	push, ok := parseRemote(pushURL)
	if !ok {
		return ""
	}
	// An address on the web has the server's folder in its path, and one for SSH does not.
	endsWith := func(long, short string) bool {
		return strings.HasSuffix(strings.ToLower("/"+long), strings.ToLower("/"+short))
	}
	if endsWith(push.path, a.path) || endsWith(a.path, push.path) {
		return ""
	}
	if path, ok := strings.CutPrefix(push.server+"/"+push.path, a.server+"/"); ok {
		return path
	}
	return push.path
}
