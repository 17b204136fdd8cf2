package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/pulls"
)

// gitHubBatch is how many pull requests one query inspects. GitHub ends a query after
// ten seconds, and works out the merge state of each.
const gitHubBatch = 25

const graphNoteFields = "fullDatabaseId body createdAt viewerDidAuthor author { __typename login }"

var (
	graphComments       = graphList{"PullRequest", "comments", graphNoteFields}
	graphReviews        = graphList{"PullRequest", "reviews", graphNoteFields + " state submittedAt commit { oid }"}
	graphThreadComments = graphList{"PullRequestReviewThread", "comments", graphNoteFields + " pullRequestReview { state }"}
	graphThreads        = graphList{"PullRequest", "reviewThreads", "id isResolved path line originalLine " + graphThreadComments.first(20)}
)

// graphDetailsFragment asks for few threads at first, since each is charged to the token's hourly points.
var graphDetailsFragment = fmt.Sprintf(` fragment details on PullRequest {
	id state title body isDraft isInMergeQueue mergeStateStatus headRefOid baseRefName
	commits(last: 1) { nodes { commit { %s } } } %s %s %s }`,
	graphCommitFields, graphComments.first(50), graphReviews.first(50), graphThreads.first(10))

type graphDetails struct {
	ID, State, Title, Body  string
	IsDraft, IsInMergeQueue bool
	MergeStateStatus        string
	HeadRefOid, BaseRefName string
	Commits                 connection[struct{ Commit graphCommit }]
	Comments, Reviews       connection[graphNote]
	ReviewThreads           connection[graphThread]
}

type graphThread struct {
	ID, Path           string
	IsResolved         bool
	Line, OriginalLine int
	Comments           connection[graphNote]
}

// graphNote is a comment or a review.
type graphNote struct {
	FullDatabaseID, Body string
	CreatedAt            time.Time
	ViewerDidAuthor      bool
	Author               struct {
		Type  string `json:"__typename"`
		Login string
	}

	// These are set for a review.
	State       string
	SubmittedAt time.Time
	Commit      struct{ Oid string }
	// PullRequestReview is set for a comment in a thread.
	PullRequestReview struct{ State string }
}

// appSuffix ends the login of an app everywhere but in GraphQL. Without it, a person
// could take an app's name.
const appSuffix = "[bot]"

// author leaves CanWrite to addRights.
func (n graphNote) author() pulls.Person {
	person := pulls.Person{Login: n.Author.Login, IsLump: n.ViewerDidAuthor}
	if n.Author.Type == "Bot" {
		person.Login += appSuffix
	}
	return person
}

func (n graphNote) comment(kind string) pulls.Comment {
	return pulls.Comment{
		ID:       kind + "-" + n.FullDatabaseID,
		Author:   n.author(),
		Body:     n.Body,
		Approves: n.State == "APPROVED" || n.PullRequestReview.State == "APPROVED",
		At:       cmp.Or(n.SubmittedAt, n.CreatedAt),
	}
}

func (g *gitHub) inspect(ctx context.Context, numbers []int) ([]pulls.Details, error) {
	var all []pulls.Details
	for batch := range slices.Chunk(numbers, gitHubBatch) {
		query := g.inRepository(aliased("pullRequest(number: %d) { ...details }", batch))
		query.Query += graphDetailsFragment
		query.tolerates = func(e graphError) bool { return e.isForbidden() && e.isWithin("commits") }
		var data struct{ Repository map[string]*graphDetails }
		refused, err := g.ask(ctx, query, &data)
		if err != nil {
			return nil, err
		}
		for _, number := range batch {
			pr := data.Repository[alias(number)]
			if pr == nil {
				return nil, fmt.Errorf("the reply lacks number %d", number)
			}
			hidesChecks := func(e graphError) bool { return e.field(1) == alias(number) && !hidesWorkflow(e) }
			d, err := g.details(ctx, number, pr, slices.ContainsFunc(refused, hidesChecks))
			if err != nil {
				return nil, fmt.Errorf("number %d: %w", number, err)
			}
			all = append(all, d)
		}
	}
	return all, g.addRights(ctx, all)
}

func (g *gitHub) details(ctx context.Context, number int, pr *graphDetails, checksUnknown bool) (d pulls.Details, err error) {
	d = pulls.Details{
		Number:        number,
		IsOpen:        pr.State == "OPEN",
		Head:          pr.HeadRefOid,
		Base:          pr.BaseRefName,
		Title:         pr.Title,
		Body:          pr.Body,
		Draft:         pr.IsDraft,
		MustCatchUp:   pr.MergeStateStatus == "BEHIND",
		Queued:        pr.IsInMergeQueue,
		ChecksUnknown: checksUnknown,
	}
	switch last := pr.Commits.Nodes; {
	case !d.IsOpen:
		return d, nil
	case checksUnknown:
	case len(last) == 1 && last[0].Commit.Oid == d.Head:
		d.Checks, err = g.checksOn(ctx, last[0].Commit)
	default:
		// GitHub lists only a pull request's first 250 commits.
		d.Checks, err = g.checks(ctx, d.Head)
	}
	if hasStatus(err, http.StatusForbidden) {
		d.ChecksUnknown = true
	} else if err != nil {
		return d, err
	}
	if err := g.readLongLists(ctx, pr); err != nil {
		return d, err
	}
	pr.addReviews(&d)
	pr.addComments(&d)
	return d, nil
}

func (g *gitHub) readLongLists(ctx context.Context, pr *graphDetails) error {
	if err := readRest(ctx, g, graphComments, pr.ID, &pr.Comments); err != nil {
		return err
	}
	if err := readRest(ctx, g, graphReviews, pr.ID, &pr.Reviews); err != nil {
		return err
	}
	if err := readRest(ctx, g, graphThreads, pr.ID, &pr.ReviewThreads); err != nil {
		return err
	}
	for i := range pr.ReviewThreads.Nodes {
		thread := &pr.ReviewThreads.Nodes[i]
		if err := readRest(ctx, g, graphThreadComments, thread.ID, &thread.Comments); err != nil {
			return err
		}
	}
	return nil
}

// unsent is the state of a review that its author has not submitted. Their own token sees it.
const unsent = "PENDING"

func (pr *graphDetails) addReviews(d *pulls.Details) {
	var latest verdicts
	for _, review := range pr.Reviews.Nodes {
		text := review.comment("review")
		switch review.State {
		case unsent:
			continue
		case "DISMISSED":
			latest.withdraw(text.Author.Login)
		case "APPROVED", "CHANGES_REQUESTED":
			latest.add(pulls.Review{Author: text.Author, Approves: text.Approves, Commit: review.Commit.Oid, At: text.At})
		}
		if strings.TrimSpace(text.Body) != "" && review.State != "DISMISSED" {
			d.Comments = append(d.Comments, text)
		}
	}
	d.Reviews = latest
}

func (pr *graphDetails) addComments(d *pulls.Details) {
	for _, thread := range pr.ReviewThreads.Nodes {
		for _, note := range thread.Comments.Nodes {
			if note.PullRequestReview.State == unsent {
				continue
			}
			c := note.comment("line")
			// A reply names the first comment of its thread.
			c.Thread = thread.Comments.Nodes[0].FullDatabaseID
			c.Path = thread.Path
			c.Line = cmp.Or(thread.Line, thread.OriginalLine)
			c.Resolved = thread.IsResolved
			d.Comments = append(d.Comments, c)
		}
	}
	for _, note := range pr.Comments.Nodes {
		d.Comments = append(d.Comments, note.comment("comment"))
	}
}

// addRights sets CanWrite for every author.
func (g *gitHub) addRights(ctx context.Context, all []pulls.Details) error {
	people := map[string][]*pulls.Person{}
	var logins []string
	note := func(person *pulls.Person) {
		if person.Login == "" || strings.HasSuffix(person.Login, appSuffix) {
			return
		}
		if people[person.Login] == nil {
			logins = append(logins, person.Login)
		}
		people[person.Login] = append(people[person.Login], person)
	}
	for _, d := range all {
		for i := range d.Reviews {
			note(&d.Reviews[i].Author)
		}
		for i := range d.Comments {
			note(&d.Comments[i].Author)
		}
	}
	for batch := range slices.Chunk(logins, gitHubPage) {
		writers, err := g.writers(ctx, batch)
		if hasStatus(err, http.StatusForbidden) {
			writers, err = g.writersOneByOne(ctx, batch)
		}
		if err != nil {
			return fmt.Errorf("find who may write: %w", err)
		}
		for _, login := range writers {
			for _, person := range people[login] {
				person.CanWrite = true
			}
		}
	}
	return nil
}

func gitHubMayWrite(permission string) bool {
	return slices.Contains([]string{"admin", "maintain", "write"}, strings.ToLower(permission))
}

func (g *gitHub) writers(ctx context.Context, logins []string) (writers []string, err error) {
	query := g.inRepository(aliased("collaborators(login: $v%d, first: 1) { edges { permission node { login } } }", indexesOf(logins)), logins...)
	query.tolerates = func(e graphError) bool { return e.Type == "NOT_FOUND" && e.field(1) != "" }
	var data struct {
		Repository map[string]struct {
			Edges []struct {
				Permission string
				Node       struct{ Login string }
			}
		}
	}
	_, err = g.ask(ctx, query, &data)
	for _, collaborators := range data.Repository {
		for _, edge := range collaborators.Edges {
			if gitHubMayWrite(edge.Permission) {
				writers = append(writers, edge.Node.Login)
			}
		}
	}
	return writers, err
}

// writersOneByOne is for a token that may not list the collaborators. If it may not
// ask about them singly either, as a contributor's may not, no one counts as a writer.
func (g *gitHub) writersOneByOne(ctx context.Context, logins []string) (writers []string, err error) {
	for _, login := range logins {
		level, resp, err := g.client.Repositories.GetPermissionLevel(ctx, g.owner, g.name, login)
		switch err := gitHubError(resp, err); {
		case hasStatus(err, http.StatusForbidden):
			return nil, nil
		case hasStatus(err, http.StatusNotFound):
		case err != nil:
			return nil, err
		case gitHubMayWrite(level.GetPermission()):
			writers = append(writers, login)
		}
	}
	return writers, nil
}
