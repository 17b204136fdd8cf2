package forgetest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/pulls"
)

const (
	gitLabProject = " /api/v4/projects/{project}"
	gitLabPull    = gitLabProject + "/merge_requests/{number}"
	gitLabDraft   = "Draft: "
)

var gitLabEndpoints = []endpoint{
	{"protection", "GET" + gitLabProject, (*forge).gitLabSettings},
	{"list", "GET" + gitLabProject + "/merge_requests", (*forge).gitLabList},
	{"open", "POST" + gitLabProject + "/merge_requests", (*forge).gitLabOpen},
	{"get", "GET" + gitLabPull, (*forge).gitLabGet},
	{"edit", "PUT" + gitLabPull, (*forge).gitLabEdit},
	{"merge", "PUT" + gitLabPull + "/merge", (*forge).gitLabMerge},
	{"reviews", "GET" + gitLabPull + "/approvals", (*forge).gitLabApprovals},
	{"reviews", "GET" + gitLabPull + "/reviewers", (*forge).gitLabReviewers},
	{"reviews", "GET" + gitLabPull + "/versions", (*forge).gitLabVersions},
	{"comments", "GET" + gitLabPull + "/discussions", (*forge).gitLabDiscussions},
	{"reply", "POST" + gitLabPull + "/discussions/{id}/notes", (*forge).replyInThread},
	{"comment", "POST" + gitLabPull + "/notes", (*forge).comment},
	{"checks", "GET" + gitLabProject + "/repository/commits/{commit}/statuses", (*forge).gitLabStatuses},
	{"log", "GET" + gitLabProject + "/jobs/{id}/trace", (*forge).jobLog},
	{"rights", "GET" + gitLabProject + "/members/all/{id}", (*forge).gitLabMember},
	{"rights", "GET /api/v4/user", (*forge).gitLabSelf},
	{"rights", "GET /api/v4/users", (*forge).gitLabFindUser},
	{"rights", "GET /api/v4/users/{id}", (*forge).gitLabGetUser},
}

func (f *forge) gitLabSettings(*request) (any, error) {
	return object{"id": 1, "merge_method": either(f.fastForwards, "ff", "merge")}, nil
}

func (f *forge) gitLabList(r *request) (any, error) {
	listed := f.listed(r.query("state") != "all", r.query("order_by") == "updated_at")
	if phrase := r.query("search"); phrase != "" {
		since, _ := time.Parse(time.RFC3339, r.query("updated_after"))
		listed = f.search(strings.Trim(phrase, `"`), since)
	}
	numbers, branch := r.http.URL.Query()["iids[]"], r.query("source_branch")
	listed = filter(listed, func(p *pull) bool {
		return (numbers == nil || slices.Contains(numbers, strconv.Itoa(p.number))) && (branch == "" || branch == p.branch)
	})
	return each(page(f, r, listed), f.gitLabPull), nil
}

func (f *forge) gitLabOpen(r *request) (any, error) {
	var asked struct {
		Title, Description, Labels string
		Branch                     string `json:"source_branch"`
		Base                       string `json:"target_branch"`
		Reviewers                  []int  `json:"reviewer_ids"`
	}
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	p := &pull{branch: asked.Branch, base: asked.Base, body: asked.Description}
	p.setTitle(asked.Title, gitLabDraft)
	p.labels = strings.FieldsFunc(asked.Labels, func(c rune) bool { return c == ',' })
	p.reviewers = each(asked.Reviewers, func(id int) string { return string(f.userWithID(id)) })
	err := f.open(p)
	return f.gitLabPull(p), err
}

func (f *forge) gitLabGet(r *request) (any, error) {
	p := r.pull
	state := "mergeable"
	switch {
	case !p.isOpen():
		state = "not_open"
	case p.draft:
		state = "draft_status"
	case f.conflicts(p):
		state = "conflict"
	case f.mustCatchUp(p):
		state = "need_rebase"
	}
	described := f.gitLabPull(p)
	described["detailed_merge_status"] = state
	described["reviewers"] = each(p.verdicts(), func(n *note) object { return gitLabUser(n.author) })
	if len(f.checksOf(p.head)) > 0 {
		// lump goes by the jobs unless they have all passed.
		described["head_pipeline"] = object{"id": 1, "project_id": 1, "sha": p.head, "status": "success"}
	}
	return described, nil
}

func (f *forge) gitLabEdit(r *request) (any, error) {
	var asked struct {
		Title, Description *string
		Event              string `json:"state_event"`
	}
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	err := f.edit(r.pull, asked.Title, asked.Description)
	if err == nil && asked.Event == "close" {
		err = r.pull.change(engine.PullRequestOpen, engine.PullRequestClosed)
	}
	return f.gitLabPull(r.pull), err
}

func (f *forge) gitLabMerge(r *request) (any, error) {
	var asked struct {
		SHA     string
		Squash  bool
		Message string `json:"squash_commit_message"`
	}
	if err := r.decode(&asked); err != nil {
		return nil, err
	}
	method := either(asked.Squash, pulls.Squash, either(f.fastForwards, pulls.Rebase, pulls.Merge))
	err := f.merge(r.pull, asked.SHA, method, asked.Message)
	notAllowed := &refusal{http.StatusMethodNotAllowed, "405 Method Not Allowed"}
	return f.gitLabPull(r.pull), refuseMerge(err, map[error]*refusal{
		errNotOpen:        notAllowed,
		errDraft:          notAllowed,
		pulls.ErrBehind:   notAllowed,
		pulls.ErrConflict: {http.StatusUnprocessableEntity, "Branch cannot be merged"},
		pulls.ErrMoved:    {http.StatusConflict, "SHA does not match HEAD of source branch"},
	})
}

// gitLabApprovals gives no times, as older versions do.
func (f *forge) gitLabApprovals(r *request) (any, error) {
	approvals := filter(r.pull.verdicts(), func(n *note) bool { return n.verdict == approved })
	return object{"approved_by": each(approvals, func(n *note) object { return object{"user": gitLabUser(n.author)} })}, nil
}

func (f *forge) gitLabReviewers(r *request) (any, error) {
	return each(r.pull.verdicts(), func(n *note) object {
		return object{"user": gitLabUser(n.author), "state": either(n.verdict == approved, "approved", "requested_changes")}
	}), nil
}

// gitLabVersions has a version for each push, the newest first.
func (f *forge) gitLabVersions(r *request) (any, error) {
	var versions []object
	for i, v := range slices.Backward(r.pull.versions) {
		versions = append(versions, object{"id": i + 1, "head_commit_sha": v.head, "created_at": v.at})
	}
	return page(f, r, versions), nil
}

// gitLabDiscussions tells of a verdict in a note by the system, and gives its text a note of its own.
func (f *forge) gitLabDiscussions(r *request) (any, error) {
	discussions := []object{}
	for _, n := range r.pull.notes {
		if n.verdict != "" {
			event := gitLabNote(n)
			event["system"] = true
			event["body"] = either(n.verdict == approved, "approved this merge request", "requested changes")
			discussions = append(discussions, object{"id": fmt.Sprint("event", n.id), "individual_note": true, "notes": []object{event}})
		}
		if n.body != "" && cmp.Or(n.thread, n) == n {
			thread := filter(r.pull.notes, func(other *note) bool { return cmp.Or(other.thread, other) == n })
			discussions = append(discussions, object{"id": strconv.Itoa(n.id), "individual_note": n.thread == nil, "notes": each(thread, gitLabNote)})
		}
	}
	return page(f, r, discussions), nil
}

func gitLabNote(n *note) object {
	described := object{"id": n.id, "body": n.body, "author": gitLabUser(n.author), "created_at": n.at}
	if n.thread != nil {
		described["position"] = object{"new_path": n.path, "new_line": n.line}
		described["resolved"] = n.thread.resolved
	}
	return described
}

func (f *forge) gitLabStatuses(r *request) (any, error) {
	states := map[pulls.CheckState]string{pulls.Passed: "success", pulls.Failed: "failed", pulls.Running: "running", pulls.Stopped: "canceled"}
	return each(page(f, r, f.checksOf(r.http.PathValue("commit"))), func(c *check) object {
		return object{"id": c.id, "name": c.name, "status": states[c.state]}
	}), nil
}

// gitLabMember makes every bot a developer, as that of an access token is.
func (f *forge) gitLabMember(r *request) (any, error) {
	if u := f.userWithID(r.id()); !u.canWrite() && !u.isBot() {
		return nil, &refusal{http.StatusNotFound, "404 Not found"}
	}
	return object{"access_level": 30}, nil
}

func (f *forge) gitLabSelf(*request) (any, error) { return gitLabUser(tokenOwner), nil }

func (f *forge) gitLabGetUser(r *request) (any, error) { return gitLabUser(f.userWithID(r.id())), nil }

func (f *forge) gitLabFindUser(r *request) (any, error) {
	u := user(r.query("username"))
	f.addUser(u)
	return []object{gitLabUser(u)}, nil
}

func gitLabUser(u user) object { return object{"id": u.id(), "username": u, "bot": u.isBot()} }

func (f *forge) gitLabPull(p *pull) object {
	return object{
		"iid":               p.number,
		"web_url":           f.pullURL(p),
		"state":             either(p.isOpen(), "opened", string(p.state)),
		"title":             p.fullTitle(gitLabDraft),
		"description":       p.body,
		"draft":             p.draft,
		"source_branch":     p.branch,
		"target_branch":     p.base,
		"sha":               p.head,
		"merge_commit_sha":  p.mergeCommit,
		"source_project_id": 1,
		"target_project_id": 1,
		"updated_at":        p.updated,
	}
}
