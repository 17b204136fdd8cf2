package engine

import "context"

// Forge is a service that hosts pull requests. The engine calls it from one
// goroutine at a time. It paces its own requests, waits out rate limits, and
// keeps its token out of errors.
type Forge interface {
	// PullRequests returns those in every state whose branch is in the
	// repository that git pushes to, and starts with prefix. It comes before any agent
	// starts, so it fails if the token is missing or bad.
	PullRequests(ctx context.Context, prefix string) ([]PullRequest, error)
	// CheckOpen fails if the forge is known to refuse this token a pull request
	// into base. It opens none.
	CheckOpen(ctx context.Context, base string) error
	// Open opens a pull request, or returns the open one that the branch has. If
	// it opened but its labels or reviewers failed, it returns both the pull
	// request and the error.
	Open(ctx context.Context, request NewPullRequest) (PullRequest, error)
}

// PullRequestState is "open", "merged" or "closed".
type PullRequestState string

// The states of a pull request.
const (
	PullRequestOpen   PullRequestState = "open"
	PullRequestMerged PullRequestState = "merged"
	PullRequestClosed PullRequestState = "closed"
)

// PullRequest is one that a Forge holds.
type PullRequest struct {
	Number int
	URL    string
	State  PullRequestState
	// Branch is the head branch's name, also after it was deleted, and Head the
	// commit at its tip.
	Branch, Head string
	// Base is the branch that it goes into, which a person may have changed. "" stands for the lump's.
	Base string
	// MergeCommit is what the merge put on the base branch, if the forge tells.
	MergeCommit string
	Title, Body string
}

// NewPullRequest is one to open.
type NewPullRequest struct {
	Branch, Base string
	// Title may be shortened to the forge's limit.
	Title string
	// Body is Markdown of at most 60,000 bytes, which every forge takes.
	Body   string
	Draft  bool
	Labels []string
	// Reviewers are user names, or teams as "org/team", with no "@".
	Reviewers []string
}
