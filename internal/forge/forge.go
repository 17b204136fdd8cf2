// Package forge opens, finds and merges pull requests on GitHub, GitLab, and Gitea
// and Forgejo, through each one's own client.
//
// Start at New. A Forge does what is the same everywhere, and a service is the
// thin layer over one client.
package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/giturl"
)

// Config says where a repository's pull requests are.
type Config struct {
	// Dir is a checkout of the repository, and Remote the name of its git remote, or "".
	Dir, Remote string
	// Kind and URL are the user's "forge" setting. Either may be empty.
	Kind, URL string
	// Servers is nil for a repository that is the only one.
	Servers *Servers
}

// Kinds lists the values of Config.Kind.
func Kinds() []string { return []string{"github", "gitlab", "gitea", "forgejo"} }

// Forge is an engine.Forge and a pulls.Keeper. It is not safe for concurrent use.
type Forge struct {
	config Config

	// These are set by locate. pushPath is "" unless git pushes to another repository.
	address  address
	pushPath string

	// These are set by connect.
	kindName           string
	kind               kind
	service            service
	token, tokenSource string

	// limited is the last rate limit that outlasted a request's tries, and limitedAt its time.
	limited   error
	limitedAt time.Time
}

// service is one forge's API. Its errors are a *replyError where the server replied.
type service interface {
	finder
	keeper

	// repository looks up any repository of the server.
	repository(ctx context.Context, path string) (repository, error)
	// repositories lists those of an organisation, a group or a user, with no Address.
	repositories(ctx context.Context, owner string) ([]Listed, error)
	// useFork says that the branches are in a fork. It comes before any call but repository.
	useFork(*fork)
	// create returns a pull request with a Number whenever one was opened.
	create(ctx context.Context, request engine.NewPullRequest) (engine.PullRequest, error)
	// createIntoItself asks for a pull request from a branch into that same branch, in
	// the repository that create sends its request to.
	createIntoItself(ctx context.Context, branch, title string) error
}

type kind struct {
	title     string
	variables []string // that may hold the token
	hasGH     bool     // the program gh may hold it too
	scope     string   // what the token must allow
	pace      time.Duration
	connect   func(t *transport, a address, token string) (service, error)
}

func kindNamed(name string) kind {
	const defaultPace = 100 * time.Millisecond
	switch name {
	case "github":
		return kind{
			title:     "GitHub",
			variables: []string{"GITHUB_TOKEN", "GH_TOKEN"},
			hasGH:     true,
			scope:     "write access to pull requests and read access to contents (write access, to merge)",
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

// New returns a repository's forge. Only the first call looks for the server and the
// token, so that a command that never asks the forge works without either.
func New(config Config) *Forge {
	if config.Servers == nil {
		config.Servers = NewServers()
	}
	return &Forge{config: config, kindName: config.Kind}
}

// Kind returns the kind of forge, which may take asking the server.
func (f *Forge) Kind(ctx context.Context) (_ string, err error) {
	if f.address == (address{}) {
		remote, err := f.readRemote(ctx)
		if err != nil {
			return "", err
		}
		if err := f.locate(remote); err != nil {
			return "", &engine.InvalidError{Err: fmt.Errorf("pullRequest: %w", err)}
		}
	}
	if f.kindName == "" {
		f.kindName, err = f.config.Servers.at(f.address).kind(ctx, f.address)
	}
	return f.kindName, err
}

// KnownKind returns the kind as far as it is known by now, or "".
func (f *Forge) KnownKind() string { return f.kindName }

func (f *Forge) readRemote(ctx context.Context) (giturl.Remote, error) {
	if f.config.Remote == "" {
		return giturl.Remote{}, nil
	}
	g, err := git.New(f.config.Dir)
	if err != nil {
		return giturl.Remote{}, err
	}
	return g.Remote(ctx, f.config.Remote)
}

func (f *Forge) locate(remote giturl.Remote) (err error) {
	if f.config.Kind != "" && !slices.Contains(Kinds(), f.config.Kind) {
		return fmt.Errorf("forge.kind is %q; use one of %s", f.config.Kind, strings.Join(Kinds(), ", "))
	}
	f.address, err = locate(fetchGuide(remote), f.config.URL)
	if err == nil && remote.PushesElsewhere() {
		f.pushPath = otherPath(f.address, guide(remote.Home()))
	}
	return err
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
	server := f.config.Servers.at(f.address)
	f.token, f.tokenSource, err = server.signIn(ctx, f.kind, f.address)
	if err != nil {
		return err
	}
	s, err := f.kind.connect(server.transport, f.address, f.token)
	if err != nil {
		return err
	}
	fork, err := f.findFork(ctx, s)
	if err != nil {
		return err
	}
	s.useFork(fork)
	f.service = s
	return nil
}

// CheckOpen implements engine.Forge. No forge can be asked about the rights of every
// kind of token, so this asks for a pull request from base into itself. That can never
// open, and a token without the right is refused before the request is looked at.
func (f *Forge) CheckOpen(ctx context.Context, base string) error {
	if err := f.connect(ctx); err != nil {
		return err
	}
	if err := f.service.createIntoItself(ctx, base, "lump checks its token"); deniesAll(err) {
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
	var pr engine.PullRequest
	err := f.unlessLimited(func() (err error) {
		pr, err = f.service.create(ctx, request)
		return err
	})
	switch {
	case err == nil:
		return pr, nil
	case pr.Number != 0:
		return pr, f.explain("add labels and reviewers to "+pr.URL, err)
	case errors.Is(err, f.limited):
		return engine.PullRequest{}, f.explain("open a pull request for "+request.Branch, err)
	}
	// The branch may have one already: another run's, or this one's if only the reply was lost.
	existing, _ := f.service.byBranches(ctx, request.Base, []string{request.Branch})
	for _, pr := range existing {
		if pr.Branch == request.Branch && pr.State == engine.PullRequestOpen {
			return pr, nil
		}
	}
	return engine.PullRequest{}, f.explain("open a pull request for "+request.Branch, err)
}

// unlessLimited sends a write. After a rate limit that outlasted its retries, each of
// thousands of branches would wait and fail in turn. So writes fail at once for a
// while, and send nothing.
func (f *Forge) unlessLimited(send func() error) error {
	if time.Since(f.limitedAt) < maxWait {
		return f.limited
	}
	err := send()
	if reply, ok := errors.AsType[*replyError](err); ok && reply.limited {
		f.limited = err
		f.limitedAt = time.Now()
	}
	return err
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
