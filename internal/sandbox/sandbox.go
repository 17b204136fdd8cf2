package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/bwrap"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/proxy"
	"github.com/lump/lump/internal/spawner"
)

// A Sandbox is the proc.Place of one workspace's children, for the length of a run.
// They share its /tmp and its loopback, and see each other's processes.
type Sandbox struct {
	spawner *spawner.Spawner
	// proxy is nil unless the network is limited.
	proxy   *proxy.Proxy
	program string
	tempDir string
	// passed are the entries of lump's environment that children get, withheld the
	// names of the others, and added the sandbox's own entries.
	passed, withheld, added []string
}

func (s *Set) start(ctx context.Context, w Workspace) (*Sandbox, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	tempDir, err := os.MkdirTemp(s.dir, "steps-")
	if err != nil {
		return nil, err
	}
	// The program's own path may be one that the sandbox does not show.
	server := filepath.Join(s.dir, "lump")
	jail := bwrap.Jail{OwnNetwork: s.policy.LimitNetwork, Rules: slices.Concat(
		s.rules,
		w.rules(),
		[]bwrap.Rule{{Path: tempDir, Access: bwrap.Write}, {Path: server, Access: bwrap.Read, Source: program}},
	)}
	argv, err := jail.Command(server, spawner.ServeArg)
	if err != nil {
		return nil, err
	}
	box := &Sandbox{program: program, tempDir: tempDir, added: append(folderEnv(w.Caches), w.Env...)}
	box.passed, box.withheld = s.policy.sift(proc.Environ())
	box.spawner, err = spawner.Launch(ctx, argv, tempDir+".socket")
	if failed, ok := errors.AsType[*spawner.LaunchError](err); ok {
		return nil, bwrap.Explain(failed.Stderr)
	}
	if err != nil {
		return nil, err
	}
	if s.policy.LimitNetwork {
		env, err := box.connect(s.policy.hosts())
		if err != nil {
			box.close()
			return nil, err
		}
		box.added = append(box.added, env...)
	}
	return box, nil
}

// rules come after the lump's own, so that no "write" opens the user's git folder as a whole.
func (w Workspace) rules() []bwrap.Rule {
	var list []bwrap.Rule
	for _, path := range w.Hide {
		for _, path := range expand(path) {
			list = append(list, bwrap.Rule{Path: resolve(path), Access: bwrap.Hide})
		}
	}
	written := slices.DeleteFunc(append([]string{w.Dir, w.Caches}, w.Write...), func(path string) bool { return path == "" })
	return slices.Concat(list, rules(bwrap.Read, w.Read...), rules(bwrap.Write, written...))
}

func (s *Sandbox) close() {
	s.spawner.Close()
	if s.proxy != nil {
		s.proxy.Close()
	}
}

// Environ returns what a child gets in the place of lump's environment.
func (s *Sandbox) Environ() []string { return slices.Concat(s.passed, s.added) }

// Start starts a process inside.
func (s *Sandbox) Start(spec proc.Spec) (proc.Process, error) { return s.spawner.Start(spec) }

// TempDir returns a folder that lump and the children can both write, by the same path.
func (s *Sandbox) TempDir() string { return s.tempDir }

// Prefix returns the start of a command line that runs the rest of it inside, also
// without the variables that are named. It serves git, and what git starts.
func (s *Sandbox) Prefix(without ...string) []string {
	// Git passes its -c options on in this variable.
	return s.spawner.Prefix(s.program, slices.Concat(s.withheld, without, []string{"GIT_CONFIG_PARAMETERS"}, s.added))
}
