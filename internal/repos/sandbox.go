package repos

import (
	"path/filepath"
	"strings"

	"github.com/lump/lump/engine"
)

// sandbox returns the lump's sandbox, if it has one, for an engine that knows only its own clone.
// Relative paths start at the project that holds the lump. That project's git folder
// and the other clones are hidden, since their settings may hold credentials.
func (s *Set) sandbox() *engine.Sandbox {
	if s.loaded.Lump.Sandbox == nil {
		return nil
	}
	own := *s.loaded.Lump.Sandbox
	own.Write = s.fromHome(own.Write)
	own.Hide = append(s.fromHome(own.Hide), s.store.cache, s.store.state)
	if s.opts.HomeGitDir != "" {
		own.Hide = append(own.Hide, s.opts.HomeGitDir)
	}
	return &own
}

func (s *Set) fromHome(paths []string) []string {
	located := make([]string, len(paths))
	for i, path := range paths {
		located[i] = path
		if !filepath.IsAbs(path) && path != "~" && !strings.HasPrefix(path, "~/") {
			located[i] = filepath.Join(s.opts.Home, path)
		}
	}
	return located
}
