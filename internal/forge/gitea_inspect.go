package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/internal/pulls"
)

// giteaInspection holds what the pull requests of one call of inspect have in common.
// It lasts no longer, since a worker runs for days and rights are taken away.
type giteaInspection struct {
	server *giteaServer
	// assignees is nil until it is needed.
	assignees []*gitea.User
	// blocksOutdated says for each base branch whether it takes only branches that have its tip.
	blocksOutdated map[string]bool
}

func (g *giteaServer) inspect(ctx context.Context, numbers []int) ([]pulls.Details, error) {
	g.client.SetContext(ctx)
	in := &giteaInspection{server: g, blocksOutdated: map[string]bool{}}
	return inspectEach(ctx, numbers, in.details)
}

func (in *giteaInspection) details(ctx context.Context, number int) (pulls.Details, error) {
	g := in.server
	pr, resp, err := g.client.GetPullRequest(g.owner, g.name, int64(number))
	if err != nil {
		return pulls.Details{}, giteaError(resp, err)
	}
	listed := fromGitea(pr)
	d := pulls.Details{
		Number: number,
		IsOpen: pr.State == gitea.StateOpen,
		Head:   listed.Head,
		Base:   listed.Base,
		Title:  pr.Title,
		Body:   pr.Body,
		Draft:  pr.Draft || giteaDraft().MatchString(pr.Title),
	}
	if !d.IsOpen {
		return d, nil
	}
	if pr.Base != nil && pr.MergeBase != pr.Base.Sha {
		if d.MustCatchUp, err = in.demandsTip(d.Base); err != nil {
			return d, err
		}
	}
	d.Checks, err = g.checks(ctx, d.Head)
	d.ChecksUnknown = hasStatus(err, http.StatusForbidden)
	if err != nil && !d.ChecksUnknown {
		return d, err
	}
	if err := in.addReviews(&d); err != nil {
		return d, err
	}
	return d, in.addComments(&d)
}

// demandsTip reads a branch's protection. Gitea names the rule to administrators
// only, so with another token lump learns of it when a merge is refused.
func (in *giteaInspection) demandsTip(base string) (bool, error) {
	if blocks, known := in.blocksOutdated[base]; known {
		return blocks, nil
	}
	g := in.server
	branch, resp, err := g.client.GetRepoBranch(g.owner, g.name, base)
	if err != nil {
		return false, giteaError(resp, err)
	}
	in.blocksOutdated[base] = false
	if branch.EffectiveBranchProtectionName == "" {
		return false, nil
	}
	rule, resp, err := g.client.GetBranchProtection(g.owner, g.name, branch.EffectiveBranchProtectionName)
	switch err := giteaError(resp, err); {
	case hasStatus(err, http.StatusForbidden, http.StatusNotFound):
		return false, nil
	case err != nil:
		return false, err
	}
	in.blocksOutdated[base] = rule.BlockOnOutdatedBranch
	return rule.BlockOnOutdatedBranch, nil
}

// person goes by who can be assigned, since only an administrator may ask for another's rights.
func (in *giteaInspection) person(user *gitea.User) (pulls.Person, error) {
	if user == nil {
		return pulls.Person{}, nil
	}
	if in.assignees == nil {
		g := in.server
		users, resp, err := g.client.GetAssignees(g.owner, g.name)
		if err != nil {
			return pulls.Person{}, giteaError(resp, err)
		}
		in.assignees = users
	}
	self, err := in.server.whoAmI()
	return pulls.Person{
		Login:    user.UserName,
		CanWrite: slices.ContainsFunc(in.assignees, func(u *gitea.User) bool { return u.ID == user.ID }),
		IsLump:   self != "" && strings.EqualFold(self, user.UserName),
	}, err
}

// whoAmI returns the login of the token's account. A token without the scope read:user
// may not ask. It is then taken for that of the fork's owner, or is "" without a fork.
func (g *giteaServer) whoAmI() (string, error) {
	if g.self != nil {
		return *g.self, nil
	}
	user, resp, err := g.client.GetMyUserInfo()
	switch err := giteaError(resp, err); {
	case hasStatus(err, http.StatusForbidden):
		g.self = new(g.fork.owner())
	case err != nil:
		return "", err
	default:
		g.self = &user.UserName
	}
	return *g.self, nil
}

func (in *giteaInspection) addReviews(d *pulls.Details) error {
	g := in.server
	reviews, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		return g.client.ListPullReviews(g.owner, g.name, int64(d.Number), gitea.ListPullReviewsOptions{ListOptions: o})
	})
	if err != nil {
		return err
	}
	var latest verdicts
	for _, review := range reviews {
		approves := review.State == gitea.ReviewStateApproved
		isVerdict := approves || review.State == gitea.ReviewStateRequestChanges
		if !isVerdict && review.State != gitea.ReviewStateComment {
			continue
		}
		author, err := in.person(review.Reviewer)
		if err != nil {
			return err
		}
		switch {
		case isVerdict && review.Dismissed:
			latest.withdraw(author.Login)
		case isVerdict:
			latest.add(pulls.Review{Author: author, Approves: approves, Commit: review.CommitID, At: review.Submitted})
		}
		if strings.TrimSpace(review.Body) != "" {
			d.Comments = append(d.Comments, pulls.Comment{
				ID:       fmt.Sprint("review-", review.ID),
				Author:   author,
				Body:     review.Body,
				Approves: approves,
				At:       review.Submitted,
			})
		}
		if review.CodeCommentsCount > 0 {
			if err := in.addCodeComments(d, review); err != nil {
				return err
			}
		}
	}
	d.Reviews = latest
	return nil
}

func (in *giteaInspection) addCodeComments(d *pulls.Details, review *gitea.PullReview) error {
	g := in.server
	comments, resp, err := g.client.ListPullReviewComments(g.owner, g.name, int64(d.Number), review.ID)
	if err != nil {
		return giteaError(resp, err)
	}
	slices.SortFunc(comments, func(a, b *gitea.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	// Only the first comment of a thread tells that it is resolved. The replies that
	// people write on the web page belong to the same review.
	resolved := map[string]bool{}
	for _, c := range comments {
		author, err := in.person(c.Reviewer)
		if err != nil {
			return err
		}
		thread := giteaThread{path: c.Path, newLine: int64(c.LineNum), oldLine: int64(c.OldLineNum)}.String()
		resolved[thread] = resolved[thread] || c.Resolver != nil
		d.Comments = append(d.Comments, pulls.Comment{
			ID:       fmt.Sprint(c.ID),
			Thread:   thread,
			Author:   author,
			Body:     c.Body,
			Path:     c.Path,
			Line:     int(cmp.Or(c.LineNum, c.OldLineNum)),
			Resolved: resolved[thread],
			Approves: review.State == gitea.ReviewStateApproved && !c.Created.After(review.Submitted),
			At:       c.Created,
		})
	}
	return nil
}

func (in *giteaInspection) addComments(d *pulls.Details) error {
	g := in.server
	comments, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.Comment, *gitea.Response, error) {
		return g.client.ListIssueComments(g.owner, g.name, int64(d.Number), gitea.ListIssueCommentOptions{ListOptions: o})
	})
	if err != nil {
		return err
	}
	for _, c := range comments {
		author, err := in.person(c.Poster)
		if err != nil {
			return err
		}
		d.Comments = append(d.Comments, pulls.Comment{ID: fmt.Sprint(c.ID), Author: author, Body: c.Body, At: c.Created})
	}
	return nil
}

// giteaThread is a place in a diff. Gitea's threads have no ID: the comments at one place make one.
type giteaThread struct {
	path             string
	newLine, oldLine int64
}

const giteaThreadFormat = "%d %d %q"

func (t giteaThread) String() string {
	return fmt.Sprintf(giteaThreadFormat, t.newLine, t.oldLine, t.path)
}

func parseGiteaThread(text string) (t giteaThread, err error) {
	_, err = fmt.Sscanf(text, giteaThreadFormat, &t.newLine, &t.oldLine, &t.path)
	return t, err
}

var (
	// giteaJob is the end of the address of a job of Gitea Actions.
	giteaJob = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/actions/runs/\d+/jobs/\d+$`) })
	// giteaEvent ends the name of a job's status, and differs between a pull request and its base.
	giteaEvent = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(` \([a-z_]+\)$`) })
)

// checks reads every status, since the client cannot turn the pages of the combined one.
func (g *giteaServer) checks(ctx context.Context, commit string) ([]pulls.Check, error) {
	g.client.SetContext(ctx)
	statuses, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.Status, *gitea.Response, error) {
		return g.client.ListStatuses(g.owner, g.name, commit, gitea.ListStatusesOption{ListOptions: o})
	})
	slices.SortFunc(statuses, func(a, b *gitea.Status) int {
		return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID))
	})
	var checks []pulls.Check
	for _, s := range slices.CompactFunc(statuses, func(a, b *gitea.Status) bool { return a.Context == b.Context }) {
		check := pulls.Check{Name: s.Context, State: giteaState(s), Description: s.Description, URL: s.TargetURL}
		if job := giteaJob().FindString(s.TargetURL); job != "" {
			check.Name = giteaEvent().ReplaceAllString(s.Context, "")
			check.Job = commit + job
		}
		checks = append(checks, check)
	}
	return checks, err
}

func giteaState(s *gitea.Status) pulls.CheckState {
	switch s.State {
	case gitea.StatusSuccess, gitea.StatusWarning, "skipped":
		return pulls.Passed
	case gitea.StatusFailure, gitea.StatusError:
		// Gitea Actions has no state for this, and reports a failure.
		if s.Description == "Has been cancelled" {
			return pulls.Stopped
		}
		return pulls.Failed
	}
	return pulls.Running
}

// log looks for the job among those of its commit. A status links to the job's page,
// whose numbers are not the IDs that the API wants.
func (g *giteaServer) log(ctx context.Context, job string) (string, error) {
	g.client.SetContext(ctx)
	commit, page, _ := strings.Cut(job, "/")
	runs, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.ActionWorkflowRun, *gitea.Response, error) {
		found, resp, err := g.client.ListRepoActionRuns(g.owner, g.name, gitea.ListRepoActionRunsOptions{ListOptions: o, HeadSHA: commit})
		if err != nil {
			return nil, resp, err
		}
		return found.WorkflowRuns, resp, nil
	})
	if err != nil {
		return "", err
	}
	runPage, _, _ := strings.Cut(page, "/jobs/")
	run := slices.IndexFunc(runs, func(r *gitea.ActionWorkflowRun) bool { return strings.HasSuffix(r.HTMLURL, runPage) })
	if run < 0 {
		return "", nil
	}
	jobs, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.ActionWorkflowJob, *gitea.Response, error) {
		found, resp, err := g.client.ListRepoActionRunJobs(g.owner, g.name, runs[run].ID, gitea.ListRepoActionJobsOptions{ListOptions: o})
		if err != nil {
			return nil, resp, err
		}
		return found.Jobs, resp, nil
	})
	i := slices.IndexFunc(jobs, func(j *gitea.ActionWorkflowJob) bool { return strings.HasSuffix(j.HTMLURL, page) })
	if err != nil || i < 0 {
		return "", err
	}
	return g.send(ctx, http.MethodGet, fmt.Sprintf("/actions/jobs/%d/logs", jobs[i].ID), nil)
}

// giteaPages reads a whole list. Some lists have no Link header to the next page, and
// one comes whole whatever is asked, so this goes by the total, or else to an empty page.
// A page in the middle can be empty too: Gitea cuts the pages first, and then takes out
// the repositories that the user may not see.
func giteaPages[T any](list func(gitea.ListOptions) ([]T, *gitea.Response, error)) ([]T, error) {
	var all []T
	for page := 1; ; page++ {
		some, resp, err := list(gitea.ListOptions{Page: page, PageSize: giteaPage})
		if err != nil {
			return nil, giteaError(resp, err)
		}
		all = append(all, some...)
		total, untold := strconv.Atoi(resp.Header.Get("X-Total-Count"))
		if (len(some) == 0 && resp.NextPage == 0) || (untold == nil && len(all) >= total) {
			return all, nil
		}
	}
}
