package forgetest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/internal/pulls"
)

// gitHubGraph is GitHub's GraphQL API for one request.
type gitHubGraph struct {
	forge   *forge
	request *request
}

func (f *forge) gitHubGraphQL(r *request) (any, error) {
	g := gitHubGraph{f, r}
	return execute(r, object{
		"search":             g.as("list", g.search),
		"node":               resolver(g.node),
		"enqueuePullRequest": g.as("merge", g.enqueue),
		"repository": object{
			"pullRequest":   g.as("get", g.pullByNumber),
			"pullRequests":  g.as("list", g.pullsOfBranch),
			"collaborators": g.as("rights", g.collaborators),
			"object":        resolver(func(args object) (any, error) { return g.commit(fmt.Sprint(args["expression"])), nil }),
		},
	})
}

// as makes a field count as an operation, which a script can make fail.
func (g gitHubGraph) as(op operation, resolve resolver) resolver {
	return func(args object) (any, error) {
		if err := g.forge.admit(g.request, op); err != nil {
			return nil, err
		}
		return resolve(args)
	}
}

func (g gitHubGraph) notes(op operation, notes []*note, describe func(*note) object) resolver {
	return g.as(op, func(args object) (any, error) { return connection(g.forge, args, notes, describe) })
}

func (g gitHubGraph) search(args object) (any, error) {
	terms := regexp.MustCompile(`^repo:` + repository + ` is:pr in:body "(.*)" updated:>=(\S+) `).FindStringSubmatch(fmt.Sprint(args["query"]))
	if terms == nil {
		return nil, &refusal{http.StatusBadRequest, "this search is not known here"}
	}
	since, err := time.Parse(time.RFC3339, terms[2])
	if err != nil {
		return nil, err
	}
	found := g.forge.search(terms[1], since)
	result, err := connection(g.forge, args, found, g.pull)
	if err != nil {
		return nil, err
	}
	result["issueCount"] = len(found)
	return result, nil
}

// node reads the IDs that this file makes.
func (g gitHubGraph) node(args object) (any, error) {
	id := strings.Fields(fmt.Sprint(args["id"]))
	if id[0] == "checks" {
		return g.rollup(id[1]), nil
	}
	p, err := g.pullOfID(id[1])
	switch {
	case err != nil:
		return nil, err
	case id[0] == "pull":
		return g.pull(p), nil
	}
	noteID, _ := strconv.Atoi(id[2])
	first, err := p.note(noteID)
	if err != nil {
		return nil, err
	}
	return g.thread(p, first), nil
}

func (g gitHubGraph) pullOfID(id any) (*pull, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(fmt.Sprint(id), "pull "))
	return g.forge.pull(number)
}

func (g gitHubGraph) pullByNumber(args object) (any, error) {
	p, err := g.pullOfID(args["number"])
	if err != nil {
		return nil, err
	}
	return g.pull(p), nil
}

func (g gitHubGraph) pullsOfBranch(args object) (any, error) {
	found := filter(g.forge.pulls, func(p *pull) bool { return p.branch == args["headRefName"] })
	slices.Reverse(found)
	return connection(g.forge, args, found, g.pull)
}

func (g gitHubGraph) collaborators(args object) (any, error) {
	u := user(fmt.Sprint(args["login"]))
	return object{"edges": []object{{"permission": strings.ToUpper(gitHubPermission(u)), "node": object{"login": u}}}}, nil
}

func (g gitHubGraph) enqueue(args object) (any, error) {
	input := args["input"].(object)
	p, err := g.pullOfID(input["pullRequestId"])
	switch {
	case err != nil:
		return nil, err
	case !g.forge.hasQueue:
		return nil, &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("No merge queue found for branch '%s'", p.base)}
	case !p.isOpen() || p.draft || p.head != input["expectedHeadOid"] || g.forge.conflicts(p):
		return nil, &refusal{http.StatusUnprocessableEntity, "Pull request is not ready for the queue"}
	}
	p.queued = true
	return object{"mergeQueueEntry": object{"position": 1}}, nil
}

func (g gitHubGraph) pull(p *pull) object {
	f := g.forge
	threads := filter(p.notes, func(n *note) bool { return n.thread == n })
	described := object{
		"__typename":          "PullRequest",
		"id":                  fmt.Sprint("pull ", p.number),
		"number":              p.number,
		"url":                 f.pullURL(p),
		"state":               strings.ToUpper(string(p.state)),
		"title":               p.title,
		"body":                p.body,
		"createdAt":           p.updated,
		"isDraft":             p.draft,
		"isInMergeQueue":      p.queued,
		"isMergeQueueEnabled": f.hasQueue,
		"headRefName":         p.branch,
		"headRefOid":          p.head,
		"baseRefName":         p.base,
		"headRepository":      object{"databaseId": 1},
		"baseRepository":      object{"databaseId": 1},
		"mergeCommit":         nil,
		"commits":             object{"nodes": []object{{"commit": g.commit(p.head)}}},
		"comments":            g.notes("comments", filter(p.notes, (*note).isPlain), graphNote),
		"reviews":             g.notes("reviews", filter(p.notes, func(n *note) bool { return n.verdict != "" }), graphNote),
		"reviewThreads":       g.notes("comments", threads, func(first *note) object { return g.thread(p, first) }),
		"mergeable":           resolver(func(object) (any, error) { return either(f.conflicts(p), "CONFLICTING", "MERGEABLE"), nil }),
		"mergeStateStatus":    resolver(func(object) (any, error) { return either(f.mustCatchUp(p), "BEHIND", "CLEAN"), nil }),
	}
	if p.mergeCommit != "" {
		described["mergeCommit"] = object{"oid": p.mergeCommit}
	}
	return described
}

func (g gitHubGraph) thread(p *pull, first *note) object {
	return object{
		"__typename":   "PullRequestReviewThread",
		"id":           fmt.Sprint("thread ", p.number, " ", first.id),
		"isResolved":   first.resolved,
		"path":         first.path,
		"line":         first.line,
		"originalLine": first.line,
		"comments":     g.notes("comments", filter(p.notes, func(n *note) bool { return n.thread == first }), graphNote),
	}
}

func graphNote(n *note) object {
	login, isApp := strings.CutSuffix(string(n.author), "[bot]")
	return object{
		"fullDatabaseId":    strconv.Itoa(n.id),
		"body":              n.body,
		"createdAt":         n.at,
		"submittedAt":       n.at,
		"viewerDidAuthor":   n.author == tokenOwner,
		"author":            object{"__typename": either(isApp, "Bot", "User"), "login": login},
		"state":             either(n.verdict == approved, "APPROVED", "CHANGES_REQUESTED"),
		"commit":            object{"oid": n.head},
		"pullRequestReview": object{"state": "COMMENTED"},
	}
}

func (g gitHubGraph) commit(id string) object {
	return object{
		"__typename": "Commit",
		"oid":        id,
		"statusCheckRollup": g.as("checks", func(object) (any, error) {
			if len(g.forge.checksOf(id)) == 0 {
				return nil, nil
			}
			return g.rollup(id), nil
		}),
	}
}

func (g gitHubGraph) rollup(commit string) object {
	contexts := func(args object) (any, error) {
		return connection(g.forge, args, g.forge.checksOf(commit), graphCheck)
	}
	return object{"__typename": "StatusCheckRollup", "id": "checks " + commit, "contexts": resolver(contexts)}
}

// graphCheck makes a run of a check that was stopped, since a status has no such state.
func graphCheck(c *check) object {
	state := map[pulls.CheckState]any{pulls.Passed: "SUCCESS", pulls.Failed: "FAILURE", pulls.Stopped: "CANCELLED"}[c.state]
	if c.log == "" && c.state != pulls.Stopped {
		return object{"__typename": "StatusContext", "context": c.name, "state": either(state == nil, "PENDING", state), "description": nil, "targetUrl": nil}
	}
	return object{
		"__typename": "CheckRun",
		"databaseId": c.id,
		"name":       c.name,
		"status":     either(state == nil, "IN_PROGRESS", "COMPLETED"),
		"conclusion": state,
		"title":      nil,
		"detailsUrl": nil,
		"checkSuite": object{"workflowRun": object{"event": "push", "workflow": object{"name": "CI"}}},
	}
}
