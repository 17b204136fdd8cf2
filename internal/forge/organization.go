package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"code.gitea.io/sdk/gitea"
	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/words"
)

// Organization is what an organisation, a group or a user has on a forge.
type Organization struct {
	// Repositories are in order of name.
	Repositories []Listed
	// GitConfig lets git sign in to the server with the forge's token. It does not hold the token.
	GitConfig map[string]string
}

// Listed is a repository of an Organization.
type Listed struct {
	// Name is its path below the organisation, and Address is where git finds it.
	Name, Address string
	Topics        []string
	Archived      bool
	// ReadOnly is set if the forge says that the token may not push to it.
	ReadOnly bool
}

// Organization lists all the repositories at a web address, in subgroups too. kindName
// and root are the user's "forge" setting. With no token it lists the public ones.
func (s *Servers) Organization(ctx context.Context, webAddress, kindName, root string) (*Organization, error) {
	// What is below the organisation has the address of a repository.
	const member = "/-"
	webAddress = strings.TrimSuffix(webAddress, "/")
	at, err := locate(webAddress+member, root)
	if err != nil || !isWeb(webAddress) {
		return nil, &engine.InvalidError{Err: errors.New(`"org" must be the web address of an organisation, a group or a user, such as https://git.example.com/platform`)}
	}
	f := New(Config{Kind: kindName, Servers: s})
	f.address = at
	if kindName, err = f.Kind(ctx); err != nil {
		return nil, err
	}
	f.kind = kindNamed(kindName)
	server := s.at(at)
	f.token, f.tokenSource, err = server.signIn(ctx, f.kind, at)
	noToken := err
	if kindName != "gitlab" {
		at = at.underFolder()
	}
	owner := strings.TrimSuffix(at.path, member)
	f.address.path = owner
	service, err := f.kind.connect(server.transport, at, f.token)
	if err != nil {
		return nil, err
	}
	found, err := service.repositories(ctx, owner)
	if err != nil && noToken != nil && deniesAll(err) {
		return nil, fmt.Errorf("%s does not exist, or is not public: %w", webAddress, noToken)
	}
	if err != nil {
		return nil, f.explain("list the repositories of "+owner, err)
	}
	// Gitea gives a stranger an empty list for a private organisation. A job that has lost its token must not pass.
	if len(found) == 0 && noToken != nil {
		return nil, fmt.Errorf("%s has no public repository: %w", webAddress, noToken)
	}
	for i := range found {
		// The addresses that a server gives may be those of another host, which must not get the token.
		found[i].Address = at.server + "/" + owner + "/" + (&url.URL{Path: found[i].Name}).EscapedPath() + ".git"
		found[i].ReadOnly = found[i].ReadOnly && noToken == nil
	}
	slices.SortFunc(found, func(a, b Listed) int { return cmp.Compare(a.Name, b.Name) })
	// A repository that is made between two pages moves another from one to the next.
	found = slices.CompactFunc(found, func(a, b Listed) bool { return a.Name == b.Name })
	helper := f.kind.credentialHelper(at, server.isHome(f.kind, at))
	return &Organization{Repositories: found, GitConfig: map[string]string{"credential." + at.server + ".helper": helper}}, nil
}

// credentialHelper returns a script for git that looks for the token as findToken does.
// Git asks it only for that server, and only after the user's own helpers.
func (k kind) credentialHelper(a address, isHome bool) string {
	token := ""
	if k.hasGH {
		token = "$(gh auth token --hostname " + words.Quote(a.host()) + " 2>/dev/null)"
	}
	for _, variable := range slices.Backward(k.tokenVariables(a, isHome)) {
		token = "${" + variable + ":-" + token + "}"
	}
	return "!f() { test $1 = get && token=" + token + " && test ${#token} != 0 && echo username=oauth2 && echo password=$token; }; f"
}

func (g *giteaServer) repositories(ctx context.Context, owner string) ([]Listed, error) {
	g.client.SetContext(ctx)
	found, err := giteaPages(func(o gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
		return g.client.ListOrgRepos(owner, gitea.ListOrgReposOptions{ListOptions: o})
	})
	if hasStatus(err, http.StatusNotFound, http.StatusForbidden) {
		found, err = giteaPages(func(o gitea.ListOptions) ([]*gitea.Repository, *gitea.Response, error) {
			return g.client.ListUserRepos(owner, gitea.ListReposOptions{ListOptions: o})
		})
	}
	var all []Listed
	for _, r := range found {
		mayNotPush := r.Permissions != nil && !r.Permissions.Push
		all = append(all, Listed{Name: r.Name, Topics: r.Topics, Archived: r.Archived, ReadOnly: mayNotPush || r.Mirror})
	}
	return all, err
}

func (g *gitHub) repositories(ctx context.Context, owner string) ([]Listed, error) {
	all, err := gitHubRepositories(func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
		return g.client.Repositories.ListByOrg(ctx, owner, &github.RepositoryListByOrgOptions{Sort: "full_name", ListOptions: page})
	})
	if !hasStatus(err, http.StatusNotFound) {
		return all, err
	}
	// Only a user's own list has the private ones.
	if self, _, err := g.client.Users.Get(ctx, ""); err == nil && strings.EqualFold(self.GetLogin(), owner) {
		return gitHubRepositories(func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
			return g.client.Repositories.ListByAuthenticatedUser(ctx, &github.RepositoryListByAuthenticatedUserOptions{Affiliation: "owner", ListOptions: page})
		})
	}
	return gitHubRepositories(func(page github.ListOptions) ([]*github.Repository, *github.Response, error) {
		return g.client.Repositories.ListByUser(ctx, owner, &github.RepositoryListByUserOptions{ListOptions: page})
	})
}

func gitHubRepositories(list func(github.ListOptions) ([]*github.Repository, *github.Response, error)) ([]Listed, error) {
	var all []Listed
	for page := 1; page != 0; {
		found, resp, err := list(github.ListOptions{Page: page, PerPage: 100})
		if err != nil {
			return nil, gitHubError(resp, err)
		}
		for _, r := range found {
			// The token of an app is told that it may do nothing, whatever it may do.
			mayOnlyRead := r.GetPermissions().GetPull() && !r.GetPermissions().GetPush()
			all = append(all, Listed{Name: r.GetName(), Topics: r.Topics, Archived: r.GetArchived(), ReadOnly: mayOnlyRead || r.GetDisabled()})
		}
		page = resp.NextPage
	}
	return all, nil
}

func (g *gitLab) repositories(ctx context.Context, owner string) ([]Listed, error) {
	list := func(page gitlab.ListOptions, least *gitlab.AccessLevelValue) ([]*gitlab.Project, *gitlab.Response, error) {
		options := &gitlab.ListGroupProjectsOptions{ListOptions: page, MinAccessLevel: least, IncludeSubGroups: new(true), WithShared: new(false), OrderBy: new("id"), Sort: new("asc")}
		return g.client.Groups.ListGroupProjects(owner, options, gitlab.WithContext(ctx))
	}
	found, err := gitLabProjects(list, nil)
	if hasStatus(err, http.StatusNotFound) {
		list = func(page gitlab.ListOptions, least *gitlab.AccessLevelValue) ([]*gitlab.Project, *gitlab.Response, error) {
			options := &gitlab.ListProjectsOptions{ListOptions: page, MinAccessLevel: least, OrderBy: new("id"), Sort: new("asc")}
			return g.client.Projects.ListUserProjects(owner, options, gitlab.WithContext(ctx))
		}
		found, err = gitLabProjects(list, nil)
	}
	if err != nil {
		return nil, err
	}
	// A group's list does not say what the token may do, so a second one has those that it may push to.
	writable, err := gitLabProjects(list, new(gitlab.DeveloperPermissions))
	mayPush := map[int64]bool{}
	for _, p := range writable {
		mayPush[p.ID] = true
	}
	// An administrator may push without being a member of any.
	isTold := err == nil && len(writable) > 0
	var all []Listed
	for _, p := range found {
		name := strings.Join(strings.Split(p.PathWithNamespace, "/")[min(strings.Count(owner, "/")+1, strings.Count(p.PathWithNamespace, "/")):], "/")
		all = append(all, Listed{Name: name, Topics: p.Topics, Archived: p.Archived, ReadOnly: isTold && !mayPush[p.ID]})
	}
	return all, context.Cause(ctx)
}

func gitLabProjects(list func(gitlab.ListOptions, *gitlab.AccessLevelValue) ([]*gitlab.Project, *gitlab.Response, error), least *gitlab.AccessLevelValue) ([]*gitlab.Project, error) {
	var all []*gitlab.Project
	for page := int64(1); page != 0; {
		found, resp, err := list(gitlab.ListOptions{Page: page, PerPage: gitLabPage}, least)
		if err != nil {
			return nil, gitLabError(resp, err)
		}
		all = append(all, found...)
		page = resp.NextPage
	}
	return all, nil
}
