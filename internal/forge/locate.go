package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/lump/lump/internal/giturl"
)

// ErrUnknown means that the remote belongs to no service that lump knows.
var ErrUnknown = errors.New("no forge found")

// address is where a repository lives.
type address struct {
	server string // the site's root, such as https://example.com/git
	path   string // owner/name; on GitLab the owner may be nested
}

// split returns the repository's owner and name.
func (a address) split() (owner, name string) {
	i := strings.LastIndexByte(a.path, '/')
	return a.path[:i], a.path[i+1:]
}

func (a address) host() string {
	host, _, _ := strings.Cut(a.hostAndPort(), ":")
	return host
}

func (a address) hostAndPort() string {
	_, rest, _ := strings.Cut(a.server, "://")
	host, _, _ := strings.Cut(rest, "/")
	return strings.ToLower(host)
}

// guide returns the spelling of an address that tells the most about its forge. That
// is the one that git uses, unless insteadOf leads away from the forge's own name: to a
// folder, a caching proxy or an SSH alias.
func guide(a giturl.Address) string {
	written, writtenOK := parseRemote(a.Written)
	used, usedOK := parseRemote(a.Used)
	if !usedOK {
		return a.Written
	}
	if !writtenOK {
		return a.Used
	}
	isProxy := strings.HasSuffix("/"+used.path, "/"+written.host()+"/"+written.path)
	mayBeAlias := !isWeb(a.Used) && kindByName(used) == "" && (isWeb(a.Written) || kindByName(written) != "")
	if (isProxy || mayBeAlias) && strings.HasSuffix("/"+used.path, "/"+written.path) {
		return a.Written
	}
	return a.Used
}

// fetchGuide is guide for the address that git fetches from. If pushes go to that
// address as it is written, insteadOf only sends fetches to a mirror.
func fetchGuide(remote giturl.Remote) string {
	if giturl.Same(remote.Home().Used, remote.Fetch.Written) {
		return remote.Fetch.Written
	}
	return guide(remote.Fetch)
}

func isWeb(remote string) bool {
	return strings.HasPrefix(remote, "https://") || strings.HasPrefix(remote, "http://")
}

// locate finds the repository from the remote's URL and the configured one.
// The latter names the server, its API, or the repository itself when the remote
// is no guide to it, such as a local mirror.
func locate(remote, configured string) (address, error) {
	found, ok := parseRemote(remote)
	if configured == "" {
		if !ok {
			return address{}, fmt.Errorf("%w: the remote is not an owner/name on a server; set forge: {kind, url} with the repository's web address", ErrUnknown)
		}
		return found, nil
	}
	u, err := url.Parse(configured)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return address{}, errors.New("forge.url must be a web address, such as https://git.example.com")
	}
	root := trimPath(u.Path)
	for _, api := range []string{"api/v1", "api/v3", "api/v4"} {
		root = trimPath(strings.TrimSuffix(root, api))
	}
	u.Host = siteOf(u.Host)
	server := func(folder string) string { return strings.TrimSuffix(u.Scheme+"://"+u.Host+"/"+folder, "/") }
	switch {
	case !ok:
		// The remote is no guide, so the configured URL must name the repository.
		return address{server: server(""), path: root}.checked()
	case strings.HasSuffix("/"+root, "/"+found.path):
		// Both name the repository, and what comes before that is the server's folder.
		folder := trimPath(strings.TrimSuffix(root, found.path))
		return address{server: server(folder), path: found.path}, nil
	}
	return address{server: server(root), path: strings.TrimPrefix(found.path, root+"/")}.checked()
}

// siteOf returns the host that has the repositories, given one that may be its API's.
func siteOf(host string) string {
	if host == "api.github.com" {
		return "github.com"
	}
	return host
}

func (a address) checked() (address, error) {
	if !strings.Contains(a.path, "/") {
		return address{}, fmt.Errorf("neither the remote nor forge.url names a repository; set forge.url to %s/OWNER/NAME", a.server)
	}
	return a, nil
}

// parseRemote reads a git URL in any of its forms. It drops the credentials.
func parseRemote(remote string) (address, bool) {
	u, ok := giturl.Parse(remote)
	if !ok || u.Host == "" {
		return address{}, false
	}
	a := address{server: u.Scheme + "://" + u.Host, path: trimPath(u.Path)}
	if u.Scheme != "http" && u.Scheme != "https" {
		switch host := u.Hostname(); host {
		case "ssh.github.com", "altssh.gitlab.com":
			_, site, _ := strings.Cut(host, ".")
			a.server = "https://" + site
		default:
			a.server = "https://" + host
		}
	}
	return a, strings.Contains(a.path, "/")
}

func trimPath(p string) string { return strings.TrimSuffix(strings.Trim(p, "/"), ".git") }

// kindByName tells the service from the server's name or the CI job's environment, or returns "".
func kindByName(a address) string {
	host := a.host()
	label, _, _ := strings.Cut(host, ".")
	switch {
	case label == "github" || strings.HasSuffix(host, ".ghe.com"):
		return "github"
	case label == "gitlab" || os.Getenv("CI_SERVER_URL") == a.server:
		return "gitlab"
	case label == "gitea" || label == "forgejo" || host == "codeberg.org":
		return "gitea"
	}
	return ""
}

// kindByAsking finds the API that the server answers to. It sends no token,
// since it is not yet known whose token the server may see.
func kindByAsking(ctx context.Context, client *http.Client, a address) (string, error) {
	for _, probe := range []struct{ kind, url string }{
		{"gitea", a.underFolder().server + "/api/v1/version"},
		{"gitlab", a.server + "/api/v4/version"},
		{"github", a.server + "/api/v3/meta"},
	} {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, probe.url, nil)
		if err != nil {
			return "", err
		}
		resp, err := client.Do(req)
		if err != nil {
			if ctx.Err() != nil {
				return "", err
			}
			continue
		}
		_ = resp.Body.Close()
		there := resp.StatusCode == http.StatusOK || resp.StatusCode == http.StatusUnauthorized || resp.StatusCode == http.StatusForbidden
		if there && strings.Contains(resp.Header.Get("Content-Type"), "json") {
			return probe.kind, nil
		}
	}
	return "", fmt.Errorf("%w: %s does not answer as GitHub, GitLab or Gitea; set forge: {kind, url}", ErrUnknown, a.server)
}

// underFolder reads a long path as a server that lives in a folder, for
// services whose repositories are always owner/name.
func (a address) underFolder() address {
	parts := strings.Split(a.path, "/")
	cut := max(len(parts)-2, 0)
	return address{
		server: strings.Join(append([]string{a.server}, parts[:cut]...), "/"),
		path:   strings.Join(parts[cut:], "/"),
	}
}
