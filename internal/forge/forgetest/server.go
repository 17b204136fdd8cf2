package forgetest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Kinds lists the forges that this one can speak for.
func Kinds() []string { return slices.Sorted(maps.Keys(dialects)) }

// Server is a running forge, for a test that is written in Go.
type Server struct {
	// Kind and URL are the values of lump's "forge" setting.
	Kind, URL string
	// lump must find Token in the environment variable TokenVariable.
	TokenVariable, Token string

	t     testing.TB
	forge *forge
}

// Start runs a forge of one of Kinds, or RealGitea, for a bare repository until the test
// ends. It gives the test global settings of git that are its own.
func Start(t testing.TB, kind, bareDir string) *Server {
	t.Helper()
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(t.TempDir(), "gitconfig"))
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	f := newForge(bareDir, os.Environ())
	if err := f.start(t, kind); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.server.Close)
	return &Server{Kind: f.kind, URL: f.url(), TokenVariable: f.dialect.tokenVariable, Token: writeToken, t: t, forge: f}
}

// Do carries out a verb of Command, and returns what it prints. An error ends the test.
func (s *Server) Do(verb string, args ...any) string {
	s.t.Helper()
	var out strings.Builder
	if err := s.forge.run(&out, verb, each(args, func(arg any) string { return fmt.Sprint(arg) })); err != nil {
		s.t.Fatalf("forge %s %v: %v", verb, args, err)
	}
	return out.String()
}

// Watch shows each later request and its body to see, one at a time.
func (s *Server) Watch(see func(*http.Request, []byte)) {
	s.forge.mu.Lock()
	defer s.forge.mu.Unlock()
	s.forge.watch = see
}

func newForge(bareDir string, env []string) *forge {
	return &forge{remote: remote{dir: bareDir, env: env}, faults: map[operation]int{}, pageSize: smallPage}
}

func (f *forge) start(t testing.TB, kind string) (err error) {
	f.kind = either(kind == RealGitea, "gitea", kind)
	var known bool
	if f.dialect, known = dialects[f.kind]; !known {
		return fmt.Errorf("the kind is %q; use %s or one of %v", kind, RealGitea, Kinds())
	}
	handler := f.handler()
	if kind == RealGitea {
		if f.real, err = startRealGitea(t, f); err != nil {
			return err
		}
		handler = f.real.handler()
	}
	f.server = httptest.NewServer(handler)
	return nil
}
