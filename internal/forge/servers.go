package forge

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lump/lump/internal/giturl"
	"github.com/lump/lump/internal/wait"
)

// Servers is what the forges of many repositories share: for each server its kind, its
// token and the pace of its requests. It is safe for concurrent use.
type Servers struct {
	// named are the servers that the lump's repositories are on.
	named []string
	// sleep is how requests wait for their turn.
	sleep func(context.Context, time.Duration) error

	mu     sync.Mutex // guards byRoot
	byRoot map[string]*server
}

// NewServers takes the addresses of all repositories, or of what holds them.
func NewServers(addresses ...string) *Servers {
	s := &Servers{sleep: wait.Sleep, byRoot: map[string]*server{}}
	for _, text := range addresses {
		if u, ok := giturl.Parse(text); ok && u.Host != "" {
			found, _ := parseRemote(text)
			s.named = append(s.named, siteOf(found.hostAndPort()))
		}
	}
	slices.Sort(s.named)
	s.named = slices.Compact(s.named)
	return s
}

// server is one of Servers.
type server struct {
	transport *transport
	// isOnlyOne is set if the lump has no other server. isNamesake is set for github.com
	// and gitlab.com, if none of the lump's other servers can be of the same kind.
	isOnlyOne, isNamesake bool

	mu       sync.Mutex // guards the fields below, and is held while they are found out
	kindName string
	token    *foundToken
}

type foundToken struct {
	value, source string
	err           error
}

func (s *Servers) at(a address) *server {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byRoot[a.server] == nil {
		host := a.hostAndPort()
		isOnlyOne := len(s.named) == 0 || slices.Equal(s.named, []string{host})
		isNamesake := len(s.named) > 1 && (host == "github.com" || host == "gitlab.com") && !slices.ContainsFunc(s.named, func(other string) bool {
			kind := kindByName(address{server: "https://" + other})
			return other != host && (kind == "" || kind == kindByName(a))
		})
		s.byRoot[a.server] = &server{transport: newTransport(s.sleep), isOnlyOne: isOnlyOne, isNamesake: isNamesake}
	}
	return s.byRoot[a.server]
}

// isHome reports whether a kind's own variables, such as GITEA_TOKEN, are meant for
// this server. They name no host, so that must be beyond doubt.
func (s *server) isHome(k kind, a address) bool {
	// The user's forge.kind holds for all servers, so k need not be this one's real kind.
	return s.isOnlyOne || s.isNamesake && k.title == kindNamed(kindByName(a)).title
}

// kind returns the kind of forge, which the first call may have to ask the server.
func (s *server) kind(ctx context.Context, a address) (_ string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kindName == "" {
		s.kindName = kindByName(a)
	}
	if s.kindName == "" {
		s.kindName, err = kindByAsking(ctx, s.transport.client(), a)
	}
	return s.kindName, err
}

// signIn returns the server's token and where it is from, and sets the pace of its kind.
func (s *server) signIn(ctx context.Context, k kind, a address) (token, source string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.token == nil {
		s.transport.pace = k.pace
		s.token = new(foundToken)
		s.token.value, s.token.source, s.token.err = k.findToken(ctx, a, s.isHome(k, a))
	}
	return s.token.value, s.token.source, s.token.err
}
