package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/go-github/v93/github"

	"github.com/lump/lump/internal/pulls"
)

// graphContexts has both kinds of check: the runs of apps, and the older statuses.
var graphContexts = graphList{"StatusCheckRollup", "contexts", `
	... on CheckRun { databaseId name status conclusion title detailsUrl checkSuite { workflowRun { event workflow { name } } } }
	... on StatusContext { context state description targetUrl }`}

var graphCommitFields = "oid statusCheckRollup { id " + graphContexts.first(gitHubPage) + " }"

type graphCommit struct {
	Oid               string
	StatusCheckRollup struct {
		ID       string
		Contexts connection[graphCheck]
	}
}

type graphCheck struct {
	// These are set for a run.
	DatabaseID                                  int64
	Name, Status, Conclusion, Title, DetailsURL string
	CheckSuite                                  struct{ WorkflowRun graphWorkflowRun }

	// These are set for a status.
	Context, State, Description, TargetURL string
}

// graphWorkflowRun is zero for a check that is no job of GitHub Actions.
type graphWorkflowRun struct {
	Event    string
	Workflow struct{ Name string }
}

// hidesWorkflow is the error of a token that may read checks, and nothing of GitHub Actions.
func hidesWorkflow(e graphError) bool { return e.isForbidden() && e.isWithin("workflowRun") }

func (g *gitHub) checks(ctx context.Context, commit string) ([]pulls.Check, error) {
	query := g.inRepository("object(expression: $v0) { ... on Commit { "+graphCommitFields+" } }", commit)
	query.tolerates = hidesWorkflow
	var data struct{ Repository struct{ Object graphCommit } }
	if _, err := g.ask(ctx, query, &data); err != nil {
		return nil, err
	}
	return g.checksOn(ctx, data.Repository.Object)
}

// checksOn keeps the last run of each job. A workflow that starts again on the same
// commit, as after an edit of the description, leaves its earlier runs in the list.
func (g *gitHub) checksOn(ctx context.Context, commit graphCommit) ([]pulls.Check, error) {
	rollup := commit.StatusCheckRollup
	if err := readRest(ctx, g, graphContexts, rollup.ID, &rollup.Contexts); err != nil {
		return nil, err
	}
	type job struct {
		run  graphWorkflowRun
		name string
	}
	seen := map[job]bool{}
	newestFirst := rollup.Contexts.Nodes
	slices.SortStableFunc(newestFirst, func(a, b graphCheck) int { return cmp.Compare(b.DatabaseID, a.DatabaseID) })
	var checks []pulls.Check
	for _, c := range newestFirst {
		key := job{c.CheckSuite.WorkflowRun, c.Name}
		if key.run == (graphWorkflowRun{}) || !seen[key] {
			seen[key] = true
			checks = append(checks, c.check())
		}
	}
	return checks, nil
}

// gitHubStates has the conclusions of a run and the states of a status. Any other is still running.
var gitHubStates = map[string]pulls.CheckState{
	"SUCCESS":         pulls.Passed,
	"NEUTRAL":         pulls.Passed,
	"SKIPPED":         pulls.Passed,
	"FAILURE":         pulls.Failed,
	"ERROR":           pulls.Failed,
	"TIMED_OUT":       pulls.Failed,
	"CANCELLED":       pulls.Stopped,
	"STALE":           pulls.Stopped,
	"ACTION_REQUIRED": pulls.Stopped,
	"STARTUP_FAILURE": pulls.Stopped,
}

// A Check.Job is one of these, and the ID of a check run. That of a job of GitHub Actions is the job's too.
const (
	gitHubJob = "job"
	gitHubRun = "run"
)

func (c graphCheck) check() pulls.Check {
	if c.Context != "" {
		return pulls.Check{Name: c.Context, State: cmp.Or(gitHubStates[c.State], pulls.Running), Description: c.Description, URL: c.TargetURL}
	}
	check := pulls.Check{Name: c.Name, State: pulls.Running, Description: c.Title, URL: c.DetailsURL, Job: fmt.Sprint(gitHubRun, " ", c.DatabaseID)}
	if c.Status == "COMPLETED" {
		check.State = cmp.Or(gitHubStates[c.Conclusion], pulls.Stopped)
	}
	if c.CheckSuite.WorkflowRun != (graphWorkflowRun{}) {
		check.Job = fmt.Sprint(gitHubJob, " ", c.DatabaseID)
	}
	return check
}

func (g *gitHub) log(ctx context.Context, job string) (string, error) {
	kind, number, _ := strings.Cut(job, " ")
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return "", err
	}
	if kind == gitHubJob {
		// A check that a job posts through the API belongs to a workflow too, and has no log.
		if log, err := g.jobLog(ctx, id); !hasStatus(err, http.StatusNotFound, http.StatusGone) {
			return log, err
		}
	}
	return g.runOutput(ctx, id)
}

// jobLog follows a redirect to another server, which does not get the token.
func (g *gitHub) jobLog(ctx context.Context, id int64) (string, error) {
	address, resp, err := g.client.Actions.GetWorkflowJobLogs(ctx, g.owner, g.name, id, 0)
	if err != nil {
		return "", gitHubError(resp, err)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	log, err := g.anonymous.Do(req)
	if err != nil {
		// The error would quote the address, which is as good as a token for a minute.
		return "", errors.Unwrap(err)
	}
	defer func() { _ = log.Body.Close() }()
	if log.StatusCode != http.StatusOK {
		return "", refusal(log, errors.New(log.Status))
	}
	return logEnd(log.Body)
}

// runOutput returns what an app has written about its check.
func (g *gitHub) runOutput(ctx context.Context, id int64) (string, error) {
	run, resp, err := g.client.Checks.GetCheckRun(ctx, g.owner, g.name, id)
	if err != nil {
		return "", gitHubError(resp, err)
	}
	output := run.GetOutput()
	lines := []string{output.GetSummary(), output.GetText()}
	if output.GetAnnotationsCount() > 0 {
		notes, resp, err := g.client.Checks.ListCheckRunAnnotations(ctx, g.owner, g.name, id, &github.ListOptions{PerPage: gitHubPage})
		if err != nil {
			return "", gitHubError(resp, err)
		}
		for _, note := range notes {
			lines = append(lines, fmt.Sprintf("%s:%d: %s: %s", note.GetPath(), note.GetStartLine(), note.GetAnnotationLevel(), note.GetMessage()))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n")), nil
}
