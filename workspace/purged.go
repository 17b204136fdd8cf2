package workspace

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// markPurged sets Commit.Purged on the local branches.
//
// A force-push can take commits off the base branch, to be rid of a leaked key for
// example. An unpushed branch that was made before that still has them. They are
// the commits that a former tip of the base branch reaches.
func (r *Repo) markPurged(ctx context.Context, q Query, facts *Facts, graph commitGraph) error {
	var suspects []*Branch
	for i := range facts.Branches {
		if b := &facts.Branches[i]; !b.Remote && len(b.Commits) > 0 {
			suspects = append(suspects, b)
		}
	}
	if len(suspects) == 0 || q.Remote == "" {
		return nil
	}
	// A base that is a local branch, or a fixed commit, may simply be behind the remote's.
	remoteBase, err := r.Tip(ctx, q.Remote, q.BaseBranch)
	if err != nil || remoteBase.ID != q.Base.ID {
		return err
	}
	formerTips, err := r.reflog(ctx, branchRef(q.Remote, q.BaseBranch))
	if err != nil {
		return err
	}
	for _, b := range suspects {
		formerTips = append(formerTips, startOf(b)...)
	}

	purged := graph.reachableFrom(formerTips)
	for _, b := range suspects {
		for i := range b.Commits {
			b.Commits[i].Purged = purged[b.Commits[i].ID]
		}
	}
	return nil
}

// reflog returns the commits that a ref is known to have been at.
func (r *Repo) reflog(ctx context.Context, ref string) ([]string, error) {
	out, err := r.git.Output(ctx, "rev-list", "--walk-reflogs", ref, "--")
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(out)
	// git clone logs no entry, so where the ref began is known only as the value that
	// the first entry replaced. If it replaced none, this fails, which does no harm.
	first, _ := r.git.Output(ctx, "rev-parse", "--verify", "--quiet", fmt.Sprintf("%s@{%d}", ref, len(ids)))
	return append(ids, strings.Fields(first)...), nil
}

// startOf returns the commit that lump began a branch on, if the branch still shows
// it. That was the tip of the base branch, which a reflog may have forgotten.
func startOf(b *Branch) []string {
	i := slices.IndexFunc(b.Commits, func(c Commit) bool { return len(c.Markers) > 0 })
	if i < 0 || !b.Commits[i].Own || b.Foreign {
		return nil
	}
	return b.Commits[i].Parents
}

// reachableFrom returns those of the commits, and of their ancestors, that the graph has.
func (g commitGraph) reachableFrom(ids []string) map[string]bool {
	reached := map[string]bool{}
	for len(ids) > 0 {
		c, known := g[ids[0]]
		ids = ids[1:]
		if known && !reached[c.ID] {
			reached[c.ID] = true
			ids = append(ids, c.Parents...)
		}
	}
	return reached
}
