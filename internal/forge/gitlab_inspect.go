package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/lump/lump/internal/pulls"
)

// gitLabInspection holds what the merge requests of one call of inspect have in common.
// It lasts no longer, since a worker runs for days and rights are taken away.
type gitLabInspection struct {
	server *gitLab
	// canWrite is by the ID of a user.
	canWrite map[int64]bool
}

func (g *gitLab) inspect(ctx context.Context, numbers []int) ([]pulls.Details, error) {
	if g.self == 0 {
		user, resp, err := g.client.Users.CurrentUser(gitlab.WithContext(ctx))
		if err != nil {
			return nil, gitLabError(resp, err)
		}
		g.self = user.ID
	}
	in := &gitLabInspection{server: g, canWrite: map[int64]bool{}}
	return inspectEach(ctx, numbers, in.details)
}

func (in *gitLabInspection) details(ctx context.Context, number int) (pulls.Details, error) {
	g := in.server
	mr, err := g.mergeRequest(ctx, number)
	if err != nil {
		return pulls.Details{}, err
	}
	d := pulls.Details{
		Number:      number,
		IsOpen:      mr.State != "merged" && mr.State != "closed",
		Head:        mr.SHA,
		Base:        mr.TargetBranch,
		Title:       mr.Title,
		Body:        mr.Description,
		Draft:       mr.Draft,
		MustCatchUp: mr.DetailedMergeStatus == "need_rebase",
	}
	if !d.IsOpen {
		return d, nil
	}
	d.Checks, err = g.checksOfHead(ctx, mr)
	d.ChecksUnknown = hasStatus(err, http.StatusForbidden, http.StatusNotFound)
	if err != nil && !d.ChecksUnknown {
		return d, err
	}
	discussions, err := gitLabPages(func(o gitlab.ListOptions) ([]*gitlab.Discussion, *gitlab.Response, error) {
		options := &gitlab.ListMergeRequestDiscussionsOptions{ListOptions: o}
		return g.client.Discussions.ListMergeRequestDiscussions(g.project, mr.IID, options, gitlab.WithContext(ctx))
	})
	if err != nil {
		return d, err
	}
	if err := in.addComments(ctx, &d, discussions); err != nil {
		return d, err
	}
	return d, in.addReviews(ctx, &d, mr, discussions)
}

func (in *gitLabInspection) person(ctx context.Context, id int64, login string) (_ pulls.Person, err error) {
	if _, known := in.canWrite[id]; !known {
		in.canWrite[id], err = in.server.isWriter(ctx, id)
	}
	return pulls.Person{Login: login, CanWrite: in.canWrite[id], IsLump: id == in.server.self}, err
}

// isWriter leaves out bots. Each access token of a project or a group has one, which is a member.
func (g *gitLab) isWriter(ctx context.Context, id int64) (bool, error) {
	member, resp, err := g.client.ProjectMembers.GetInheritedProjectMember(g.project, id, gitlab.WithContext(ctx))
	switch err := gitLabError(resp, err); {
	case hasStatus(err, http.StatusNotFound):
		return false, nil
	case err != nil:
		return false, err
	case member.AccessLevel < gitlab.DeveloperPermissions:
		return false, nil
	}
	user, resp, err := g.client.Users.GetUser(id, nil, gitlab.WithContext(ctx))
	if err != nil {
		return false, gitLabError(resp, err)
	}
	return !user.Bot, nil
}

func (in *gitLabInspection) addComments(ctx context.Context, d *pulls.Details, discussions []*gitlab.Discussion) error {
	for _, discussion := range discussions {
		for _, note := range discussion.Notes {
			// An answer to an internal note could show it to those who may not read it.
			if note.System || note.Internal {
				continue
			}
			author, err := in.person(ctx, note.Author.ID, note.Author.Username)
			if err != nil {
				return err
			}
			c := pulls.Comment{ID: fmt.Sprint(note.ID), Author: author, Body: note.Body, Resolved: note.Resolved, At: orZero(note.CreatedAt)}
			// A reply would turn a single note into a thread, which can block the merge until it is resolved.
			if !discussion.IndividualNote {
				c.Thread = discussion.ID
			}
			if at := note.Position; at != nil {
				c.Path = cmp.Or(at.NewPath, at.OldPath)
				c.Line = int(cmp.Or(at.NewLine, at.OldLine))
			}
			d.Comments = append(d.Comments, c)
		}
	}
	return nil
}

func (in *gitLabInspection) addReviews(ctx context.Context, d *pulls.Details, mr *gitlab.MergeRequest, discussions []*gitlab.Discussion) error {
	g := in.server
	var latest verdicts
	add := func(user *gitlab.BasicUser, review pulls.Review) (err error) {
		review.Author, err = in.person(ctx, user.ID, user.Username)
		latest.add(review)
		return err
	}

	approvals, resp, err := g.client.MergeRequestApprovals.GetConfiguration(g.project, mr.IID, gitlab.WithContext(ctx))
	if err != nil {
		return gitLabError(resp, err)
	}
	var versions []*gitlab.MergeRequestDiffVersion
	if len(approvals.ApprovedBy) > 0 {
		versions, err = g.versions(ctx, mr)
		if err != nil {
			return err
		}
	}
	for _, approval := range approvals.ApprovedBy {
		at := cmp.Or(orZero(approval.ApprovedAt), lastEvent(discussions, approval.User, "approved this merge request"))
		shown := versionAt(versions, at)
		// An approval counts only if it is known what it was given for.
		if shown == nil {
			continue
		}
		review := pulls.Review{Approves: true, At: at, Commit: shown.HeadCommitSHA, Pushed: *shown.CreatedAt}
		if err := add(approval.User, review); err != nil {
			return err
		}
	}
	var reviewers []*gitlab.MergeRequestReviewer
	if len(mr.Reviewers) > 0 {
		reviewers, resp, err = g.client.MergeRequests.GetMergeRequestReviewers(g.project, mr.IID, gitlab.WithContext(ctx))
		if err != nil {
			return gitLabError(resp, err)
		}
	}
	for _, reviewer := range reviewers {
		if reviewer.State != "requested_changes" {
			continue
		}
		review := pulls.Review{At: lastEvent(discussions, reviewer.User, "requested changes")}
		if err := add(reviewer.User, review); err != nil {
			return err
		}
	}
	d.Reviews = latest
	return nil
}

// versions returns the heads that a merge request has had. GitLab makes a version for each push.
func (g *gitLab) versions(ctx context.Context, mr *gitlab.MergeRequest) ([]*gitlab.MergeRequestDiffVersion, error) {
	return gitLabPages(func(o gitlab.ListOptions) ([]*gitlab.MergeRequestDiffVersion, *gitlab.Response, error) {
		options := &gitlab.GetMergeRequestDiffVersionsOptions{ListOptions: o}
		return g.client.MergeRequests.GetMergeRequestDiffVersions(g.project, mr.IID, options, gitlab.WithContext(ctx))
	})
}

// versionAt returns the version that GitLab showed at a time of its own clock, or nil.
// GitLab names no commit for an approval, so this is how to tell what was approved.
func versionAt(versions []*gitlab.MergeRequestDiffVersion, at time.Time) (shown *gitlab.MergeRequestDiffVersion) {
	for _, version := range versions {
		existed := version.CreatedAt != nil && version.CreatedAt.Before(at)
		if existed && (shown == nil || version.ID > shown.ID) {
			shown = version
		}
	}
	return shown
}

// lastEvent returns when GitLab last noted that a user did something. Only newer
// versions give an approval a time of its own.
func lastEvent(discussions []*gitlab.Discussion, user *gitlab.BasicUser, event string) (at time.Time) {
	for _, discussion := range discussions {
		for _, note := range discussion.Notes {
			if note.System && note.Author.ID == user.ID && strings.HasPrefix(note.Body, event) {
				at = orZero(note.CreatedAt)
			}
		}
	}
	return at
}

func orZero(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return *t
}

// checksOfHead reads the pipeline that GitLab shows for a merge request. That may run in
// a fork, or on a trial merge of the head, and just after a push it is the last head's.
func (g *gitLab) checksOfHead(ctx context.Context, mr *gitlab.MergeRequest) ([]pulls.Check, error) {
	pipeline := mr.HeadPipeline
	if pipeline == nil {
		return g.statuses(ctx, g.source(), mr.SHA, nil)
	}
	project := fmt.Sprint(pipeline.ProjectID)
	if pipeline.SHA != mr.SHA {
		commit, resp, err := g.client.Commits.GetCommit(project, pipeline.SHA, nil, gitlab.WithContext(ctx))
		if err != nil {
			return nil, gitLabError(resp, err)
		}
		if !slices.Contains(commit.ParentIDs, mr.SHA) {
			return g.statuses(ctx, g.source(), mr.SHA, nil)
		}
	}
	checks, err := g.statuses(ctx, project, pipeline.SHA, &pipeline.ID)
	// A pipeline can fail with no job, and can wait for a person to start one.
	whole := pulls.Check{Name: "pipeline", State: gitLabState(pipeline.Status), Description: pipeline.YamlErrors, URL: pipeline.WebURL}
	if whole.State != pulls.Passed && !slices.ContainsFunc(checks, func(c pulls.Check) bool { return c.State != pulls.Passed }) {
		checks = append(checks, whole)
	}
	return checks, err
}

func (g *gitLab) checks(ctx context.Context, commit string) ([]pulls.Check, error) {
	return g.statuses(ctx, g.project, commit, nil)
}

// statuses returns the jobs of a commit and what other services have set, in one pipeline or else in any.
func (g *gitLab) statuses(ctx context.Context, project, commit string, pipeline *int64) ([]pulls.Check, error) {
	all, err := gitLabPages(func(o gitlab.ListOptions) ([]*gitlab.CommitStatus, *gitlab.Response, error) {
		options := &gitlab.GetCommitStatusesOptions{ListOptions: o, PipelineID: pipeline}
		return g.client.Commits.GetCommitStatuses(project, commit, options, gitlab.WithContext(ctx))
	})
	slices.SortFunc(all, func(a, b *gitlab.CommitStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.ID, a.ID))
	})
	var checks []pulls.Check
	for _, s := range slices.CompactFunc(all, func(a, b *gitlab.CommitStatus) bool { return a.Name == b.Name }) {
		check := pulls.Check{
			Name:        s.Name,
			State:       gitLabState(s.Status),
			Description: s.Description,
			URL:         s.TargetURL,
			Job:         fmt.Sprintf("projects/%s/jobs/%d", gitlab.PathEscape(project), s.ID),
		}
		if s.AllowFailure {
			check.State = pulls.Passed
		}
		checks = append(checks, check)
	}
	return checks, err
}

func gitLabState(status string) pulls.CheckState {
	switch status {
	case "success", "skipped":
		return pulls.Passed
	case "failed":
		return pulls.Failed
	case "canceled", "canceling", "manual":
		return pulls.Stopped
	}
	return pulls.Running
}

// log builds its own request, since the client's call holds a whole log in memory.
func (g *gitLab) log(ctx context.Context, job string) (string, error) {
	req, err := g.client.NewRequest(http.MethodGet, job+"/trace", nil, []gitlab.RequestOptionFunc{gitlab.WithContext(ctx)})
	if err != nil {
		return "", err
	}
	var end logTail
	resp, err := g.client.Do(req, &end)
	return end.String(), gitLabError(resp, err)
}
