// Package forge opens and lists pull requests on GitHub, GitLab, and Gitea and
// Forgejo, through each one's own client.
//
// Start at New. A Forge does what is the same everywhere, and a service is the
// thin layer over one client.
package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/engine"
)

// Config says where a repository's pull requests are.
type Config struct {
	// Remote is the URL of the git remote.
	Remote string
	// Kind and URL are the user's "forge" setting. Either may be empty.
	Kind, URL string
}

// Kinds lists the values of Config.Kind.
func Kinds() []string { return []string{"github", "gitlab", "gitea", "forgejo"} }

// Forge is an engine.Forge. It is not safe for concurrent use.
type Forge struct {
	kindName  string
	address   address
	transport *transport

	// These are set by connect.
	kind                 kind
	service              service
	token, tokenVariable string

	// limited is the last rate limit that outlasted a request's tries, and limitedAt its time.
	limited   error
	limitedAt time.Time
}

// service is one forge's API. Its errors are a *replyError where the server replied.
type service interface {
	// list returns one page, counted from 1, of the repository's own pull
	// requests, oldest first, and the number of the next page or 0.
	list(ctx context.Context, onlyOpen bool, page int) ([]engine.PullRequest, int, error)
	// create returns a pull request with a Number whenever one was opened.
	create(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error)
}

type kind struct {
	title     string
	variables []string // that may hold the token
	scope     string   // what the token must allow
	pace      time.Duration
	connect   func(client *http.Client, a address, token string) (service, error)
}

func kindNamed(name string) kind {
	const defaultPace = 100 * time.Millisecond
	switch name {
	case "github":
		return kind{
			title:     "GitHub",
			variables: []string{"GITHUB_TOKEN", "GH_TOKEN"},
			scope:     "write access to pull requests",
			pace:      time.Second, // GitHub asks for a second between writes.
			connect:   connectGitHub,
		}
	case "gitlab":
		return kind{
			title:     "GitLab",
			variables: []string{"GITLAB_TOKEN"},
			scope:     `the "api" scope`,
			pace:      defaultPace,
			connect:   connectGitLab,
		}
	default:
		return kind{
			title:     "Gitea",
			variables: []string{"GITEA_TOKEN", "FORGEJO_TOKEN"},
			scope:     "write access to the repository and its issues",
			pace:      defaultPace,
			connect:   connectGitea,
		}
	}
}

// ErrNoToken means that the forge is known and its token is not set.
var ErrNoToken = errors.New("no token")

// New finds the repository. It needs no token and sends no request: the first call does.
func New(config Config) (*Forge, error) {
	if config.Kind != "" && !slices.Contains(Kinds(), config.Kind) {
		return nil, fmt.Errorf("forge.kind is %q; use one of %s", config.Kind, strings.Join(Kinds(), ", "))
	}
	a, err := locate(config.Remote, config.URL)
	if err != nil {
		return nil, err
	}
	return &Forge{kindName: config.Kind, address: a, transport: newTransport()}, nil
}

// Kind returns the kind of forge, which may take asking the server.
func (f *Forge) Kind(ctx context.Context) (_ string, err error) {
	if f.kindName == "" {
		f.kindName = kindByName(f.address)
	}
	if f.kindName == "" {
		f.kindName, err = kindByAsking(ctx, f.transport.client(), f.address)
	}
	return f.kindName, err
}

func (f *Forge) connect(ctx context.Context) error {
	if f.service != nil {
		return nil
	}
	name, err := f.Kind(ctx)
	if err != nil {
		return err
	}
	f.kind = kindNamed(name)
	for _, variable := range f.kind.variables {
		if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
			f.token = token
			f.tokenVariable = variable
			break
		}
	}
	if f.token == "" {
		return fmt.Errorf("%w for %s at %s; set %s to one with %s", ErrNoToken, f.kind.title, f.address.server, f.kind.variables[0], f.kind.scope)
	}
	f.transport.pace = f.kind.pace
	f.service, err = f.kind.connect(f.transport.client(), f.address, f.token)
	return err
}

// PullRequests implements engine.Forge. It returns them oldest first.
func (f *Forge) PullRequests(ctx context.Context, prefix string) ([]engine.PullRequest, error) {
	return f.list(ctx, false, prefix)
}

// OpenPullRequests returns the open ones whose branch is in the repository itself.
func (f *Forge) OpenPullRequests(ctx context.Context) ([]engine.PullRequest, error) {
	return f.list(ctx, true, "")
}

func (f *Forge) list(ctx context.Context, onlyOpen bool, prefix string) ([]engine.PullRequest, error) {
	if err := f.connect(ctx); err != nil {
		return nil, err
	}
	var all []engine.PullRequest
	for page := 1; ; {
		some, next, err := f.service.list(ctx, onlyOpen, page)
		if err != nil {
			return nil, f.explain("list the pull requests", err)
		}
		for _, pr := range some {
			if strings.HasPrefix(pr.Branch, prefix) {
				all = append(all, pr)
			}
		}
		if next <= page {
			return all, nil
		}
		page = next
	}
}

// CheckOpen implements engine.Forge. No forge can be asked about the rights of every
// kind of token, so this asks for a pull request from base into itself. That can never
// open, and a token without the right is refused before the request is looked at.
func (f *Forge) CheckOpen(ctx context.Context, base string) error {
	if err := f.connect(ctx); err != nil {
		return err
	}
	_, err := f.service.create(ctx, engine.NewPullRequest{Branch: base, Base: base, Title: "lump checks its token"})
	if reply, ok := errors.AsType[*replyError](err); ok && reply.denies() {
		return f.explain("open pull requests", err)
	}
	// Any other error is either the expected refusal of the request, or a fault that
	// may be over by the time that a branch is ready. Neither stops the run.
	return context.Cause(ctx)
}

// maxTitle fits all three services, with room for the prefix of a draft.
const maxTitle = 245

// Open implements engine.Forge.
func (f *Forge) Open(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error) {
	if err := f.connect(ctx); err != nil {
		return engine.PullRequest{}, err
	}
	request.Title = fitTitle(request.Title)
	// After a rate limit that outlasted its retries, each of thousands of branches would
	// wait and fail in turn. So they fail at once for a while, and send nothing.
	if time.Since(f.limitedAt) < maxWait {
		return engine.PullRequest{}, f.explain("open a pull request for "+request.Branch, f.limited)
	}
	pr, err := f.service.create(ctx, request)
	if reply, ok := errors.AsType[*replyError](err); ok && reply.limited {
		f.limited = err
		f.limitedAt = time.Now()
	}
	switch {
	case err == nil:
		return pr, nil
	case pr.Number != 0:
		return pr, f.explain("add labels and reviewers to "+pr.URL, err)
	}
	// The branch may have one already: another run's, or this one's if only the reply was lost.
	existing, _ := f.list(ctx, true, request.Branch)
	for _, pr := range existing {
		if pr.Branch == request.Branch {
			return pr, nil
		}
	}
	return engine.PullRequest{}, f.explain("open a pull request for "+request.Branch, err)
}

// fitTitle shortens a title by bytes, which is how Gitea counts.
func fitTitle(title string) string {
	const more = "…"
	title = strings.Join(strings.Fields(title), " ")
	if len(title) > maxTitle {
		return strings.ToValidUTF8(title[:maxTitle-len(more)], "") + more
	}
	return title
}

// splitReviewers tells users from teams, which are written "org/team".
func splitReviewers(reviewers []string) (users, teams []string) {
	for _, name := range reviewers {
		if _, team, ok := strings.Cut(name, "/"); ok {
			teams = append(teams, team)
		} else {
			users = append(users, name)
		}
	}
	return users, teams
}

// without drops the author from the reviewers. CODEOWNERS often names them, and
// a forge then refuses the whole list.
func without(reviewers []string, author string) []string {
	return slices.DeleteFunc(slices.Clone(reviewers), func(name string) bool { return strings.EqualFold(name, author) })
}
