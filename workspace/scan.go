package workspace

import (
	"bufio"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Query says where Scan looks.
type Query struct {
	// Remote is "" for none.
	Remote string
	// Prefix is that of lump branches.
	Prefix     string
	BaseBranch string
	Base       Commit
	// AllRemote adds the remote's branches outside Prefix, as Foreign ones.
	AllRemote bool
	// UseTree, if not nil, gets the base commit's files while its history is still being read.
	UseTree func(*Tree) error
}

// Facts is all that git holds about lumps. Status is a function of it alone.
type Facts struct {
	// Landed has the markers and receipts on the base branch, by Marker.Short.
	Landed map[Marker]Landing
	// Ages counts, for each commit of the base branch, the commits after it.
	Ages map[string]int
	// Reverted has those of them whose revert stands.
	Reverted map[string]bool
	// Shallow is set if part of the base branch's history is missing.
	Shallow bool
	// Branches are the local and remote ones under the prefix.
	Branches []Branch
	// Pending are marker commits that wait to be stacked on their branch.
	Pending []Commit
	// Ledger is in order of time.
	Ledger []Entry

	// past has the base branch's commits, and nothing else of its history.
	past *history
}

// TimeOf returns when a commit of the base branch was made, in Unix seconds, or 0 for any other.
func (f *Facts) TimeOf(commit string) int64 {
	age, onBase := f.Ages[commit]
	if !onBase || f.past == nil {
		return 0
	}
	return f.past.timeOf(age)
}

// Branch is a branch under the prefix.
type Branch struct {
	Name   string
	Remote bool
	// Lump is that of its newest marker, or "". It may hold other lumps' markers too.
	Lump string
	Tip  Commit
	// Commits are those that the base branch lacks, oldest first.
	Commits []Commit
	// Fork is the newest commit that it shares with the base branch, and ForkAge
	// counts the base branch's commits since.
	Fork    Commit
	ForkAge int
	// CheckedOut and Foreign show that a local branch is in a person's hands. A
	// foreign one is their copy of the remote's, or, with no prefix, any that they made.
	// A remote branch is Foreign if a person pushed it under a name of their own.
	CheckedOut, Foreign bool
}

// Commit is a commit. One that Resolve returns has only ID and Tree.
type Commit struct {
	ID, Tree string
	Parents  []string
	// Time is when it was committed, in Unix seconds. Only Scan sets it.
	Time int64
	// Authored is when its change was first made, which a rebase leaves as it is.
	Authored int64
	Markers  []Marker
	// Own is set for a marker commit that is as lump made it.
	Own bool
	// Empty is set for an Own commit that changes nothing.
	Empty bool
	// Redo and Version are those of its Message.
	Redo, Version string
	// Purged is set for a commit of a local branch that was once on the remote's
	// base branch, and was taken off it. Only Scan sets it.
	Purged  bool
	message string
	// rebased is set for an Own commit whose trailer names the tree that it had before.
	rebased bool
}

// Message returns the message of a commit that Scan read, or that lump has made.
func (c Commit) Message() string { return c.message }

// Variables returns the Message.Variables of each marker in the commit that has one.
func (c Commit) Variables() []string {
	var ids []string
	for line := range strings.Lines(c.message) {
		if id, ok := strings.CutPrefix(strings.TrimSpace(line), variablesTrailer); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func parseCommit(id, tree string, parents []string, message string) Commit {
	c := Commit{ID: id, Tree: tree, Parents: parents, Markers: ParseMarkers(message), message: message}
	if len(c.Markers) == 1 {
		c.Own = len(parents) == 1 && trailer(message, treeTrailer) == tree
		c.Redo = trailer(message, redoTrailer)
		c.Version = trailer(message, versionTrailer)
	}
	return c
}

// Scan reads the facts, with the same few git processes however many contexts and
// branches there are.
func (r *Repo) Scan(ctx context.Context, q Query) (*Facts, error) {
	var (
		facts    = new(Facts)
		past     *history
		receipts []Marker
		graph    commitGraph
	)
	group, reading := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		past, err = r.readHistory(reading, q.Base)
		return err
	})
	group.Go(func() error {
		tree, err := r.Tree(reading, q.Base)
		if err == nil {
			receipts, err = tree.receipts(reading)
		}
		if err == nil && q.UseTree != nil {
			err = q.UseTree(tree)
		}
		return err
	})
	group.Go(func() (err error) {
		if err := r.readRefs(reading, q, facts); err != nil {
			return err
		}
		graph, err = r.readGraph(reading, q.Base, facts)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, err
	}

	facts.Landed = past.landings()
	facts.Ages = past.ages
	facts.past = &history{commits: past.commits}
	facts.Reverted = map[string]bool{}
	for _, id := range r.shallowEdge() {
		_, onBase := past.ages[id]
		facts.Shallow = facts.Shallow || onBase
	}
	for age := range past.undone {
		id, _, _ := strings.Cut(past.commits[age], " ")
		facts.Reverted[id] = true
	}
	for _, m := range receipts {
		if _, ok := facts.Landed[m.Short()]; !ok {
			facts.Landed[m.Short()] = Landing{Context: m.Context, Age: -1}
		}
	}
	graph.complete(facts)
	return facts, r.markPurged(ctx, q, facts, graph)
}

// ScanRefs is Scan at the base commit of earlier facts, whose history it shares
// and does not read again.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) ScanRefs(ctx context.Context, q Query, earlier *Facts) (*Facts, error) {
	facts := &Facts{
		Landed:   earlier.Landed,
		Ages:     earlier.Ages,
		Reverted: earlier.Reverted,
		Shallow:  earlier.Shallow,
		past:     earlier.past,
	}
	if err := r.readRefs(ctx, q, facts); err != nil || len(facts.Branches)+len(facts.Pending) == 0 {
		return facts, err
	}
	graph, err := r.readGraph(ctx, q.Base, facts)
	graph.complete(facts)
	return facts, err
}

// complete gives the facts' branches and pending markers their commits.
func (g commitGraph) complete(facts *Facts) {
	for i := range facts.Branches {
		g.fill(&facts.Branches[i], facts.Ages)
	}
	for i, c := range facts.Pending {
		facts.Pending[i] = g[c.ID]
	}
	facts.Pending = slices.DeleteFunc(facts.Pending, func(c Commit) bool { return !c.Own })
}

func (r *Repo) readRefs(ctx context.Context, q Query, facts *Facts) error {
	// for-each-ref matches whole folders, and a prefix may end inside a name.
	folder := q.Prefix[:strings.LastIndexByte(q.Prefix, '/')+1]
	args := []string{
		"for-each-ref", "--format=%(refname) %(objectname) %(tree)%(if)%(worktreepath)%(then) *%(end)%0a%(contents)%00",
		branchRef("", folder), ledgerPrefix, remoteLedgerPrefix, pendingPrefix,
	}
	pushed := r.pushedRef(q.Remote, "")
	if q.AllRemote {
		folder = ""
	}
	if q.Remote != "" {
		args = append(args, pushed+folder)
	}
	inLedger := map[string]bool{}
	err := r.git.Records(ctx, func(record []byte) {
		head, message, _ := strings.Cut(strings.TrimPrefix(string(record), "\n"), "\n")
		fields := strings.Split(head, " ")
		ref := fields[0]
		tip := Commit{ID: fields[1], Tree: fields[2]}
		switch {
		case strings.HasPrefix(ref, pendingPrefix):
			facts.Pending = append(facts.Pending, tip)
		case strings.HasPrefix(ref, ledgerPrefix), strings.HasPrefix(ref, remoteLedgerPrefix):
			if entry, ok := parseEntry(tip.ID, message); ok && !inLedger[tip.ID] {
				inLedger[tip.ID] = true
				facts.Ledger = append(facts.Ledger, entry)
			}
		default:
			name, local := strings.CutPrefix(ref, headsPrefix)
			if !local {
				name = strings.TrimPrefix(ref, pushed)
			}
			hasPrefix := strings.HasPrefix(name, q.Prefix)
			if (hasPrefix || q.AllRemote && !local) && name != q.BaseBranch && name != "HEAD" {
				tip.Markers = ParseMarkers(message)
				facts.Branches = append(facts.Branches, Branch{
					Name:       name,
					Remote:     !local,
					Tip:        tip,
					Foreign:    !hasPrefix || local && r.foreign(ctx, name, q.Prefix),
					CheckedOut: len(fields) > 3,
				})
			}
		}
	}, args...)
	slices.SortFunc(facts.Ledger, func(a, b Entry) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.ID, b.ID)) })
	return err
}

// foreign returns Branch.Foreign for a local branch. The first line of the reflog
// tells whether a person made the branch. One with no reflog counts as lump's.
func (r *Repo) foreign(ctx context.Context, branch, prefix string) bool {
	from, byHand := strings.CutPrefix(r.firstMove(ctx, branchRef("", branch)), "branch: Created from ")
	return byHand && (prefix == "" || strings.HasSuffix(from, "/"+branch))
}

// firstMove returns the subject of the oldest line of a ref's reflog, or "". It reads
// the reflog's file where there is one, which saves a process for each branch.
func (r *Repo) firstMove(ctx context.Context, ref string) string {
	if r.usesReftable() {
		newestFirst, _ := r.git.Output(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", ref, "--")
		return newestFirst[strings.LastIndexByte(newestFirst, '\n')+1:]
	}
	log, err := os.Open(filepath.Join(r.commonDir, "logs", ref))
	if err != nil {
		return ""
	}
	defer log.Close()
	first, _ := bufio.NewReader(log).ReadString('\n')
	_, subject, _ := strings.Cut(strings.TrimSuffix(first, "\n"), "\t")
	return subject
}

// commitGraph has the commits that are not on the base branch, and those on it
// that they start from.
type commitGraph map[string]Commit

func (r *Repo) readGraph(ctx context.Context, base Commit, facts *Facts) (commitGraph, error) {
	var tips strings.Builder
	for _, b := range facts.Branches {
		tips.WriteString(b.Tip.ID + "\n")
	}
	for _, c := range facts.Pending {
		tips.WriteString(c.ID + "\n")
	}
	graph := commitGraph{}
	if tips.Len() == 0 {
		return graph, nil
	}
	err := r.git.WithInput(tips.String()+"^"+base.ID+"\n").Records(ctx, func(record []byte) {
		head, message, _ := strings.Cut(strings.TrimPrefix(string(record), "\n"), "\n")
		fields := strings.Fields(head)
		c := parseCommit(fields[0], fields[1], fields[4:], message)
		c.Time, _ = strconv.ParseInt(fields[2], 10, 64)
		c.Authored, _ = strconv.ParseInt(fields[3], 10, 64)
		graph[c.ID] = c
	}, "rev-list", "--stdin", "--boundary", "--no-commit-header", "--format=%H %T 0%ct 0%at %P%n%B%x00")
	for id, c := range graph {
		if c.Own && graph[c.Parents[0]].Tree == c.Tree {
			c.Empty = true
			graph[id] = c
		}
	}
	return graph, err
}

// fill walks a branch down to the base branch, whose commits have ages.
func (g commitGraph) fill(b *Branch, ages map[string]int) {
	b.ForkAge = len(ages)
	seen := map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		c, known := g[id]
		age, onBase := ages[id]
		if onBase && age < b.ForkAge {
			b.Fork = Commit{ID: id, Tree: cmp.Or(c.Tree, b.Tip.Tree)}
			b.ForkAge = age
		} else if !onBase && known && !seen[id] {
			seen[id] = true
			for _, parent := range c.Parents {
				visit(parent)
			}
			b.Commits = append(b.Commits, c)
		}
	}
	visit(b.Tip.ID)
	for _, c := range append(slices.Clip(b.Commits), b.Tip) {
		if len(c.Markers) > 0 {
			b.Lump = c.Markers[0].Lump
		}
	}
}
