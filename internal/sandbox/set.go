package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/lump/lump/internal/bwrap"
	"github.com/lump/lump/internal/wait"
)

// A Set has the sandboxes of one run. It is safe for concurrent use.
type Set struct {
	policy Policy

	// mu guards all below. The first Start fills the fields in, so a run that needs
	// no workspace costs nothing.
	mu sync.Mutex
	// dir is the run's own folder, of which lock tells other runs that it is in use.
	dir  string
	lock *os.File
	// rules are those that all of the sandboxes share.
	rules   []bwrap.Rule
	signIns []*signIn
	// sandboxes has them by their workspace's folder.
	sandboxes map[string]*Sandbox

	stopSyncing context.CancelFunc
	syncing     sync.WaitGroup
}

// NewSet returns a set that has started nothing.
func NewSet(policy Policy) *Set { return &Set{policy: policy, sandboxes: map[string]*Sandbox{}} }

// Try starts a sandbox under a policy, and says why that fails if it does. It leaves
// the agents' folders alone.
func Try(ctx context.Context, policy Policy) error {
	policy.Agents = nil
	s := NewSet(policy)
	if _, err := s.Start(ctx, Workspace{}); err != nil {
		return errors.Join(err, s.Close())
	}
	return s.Close()
}

// Works reports whether this machine can make a sandbox.
func Works(ctx context.Context) bool {
	return Try(ctx, Policy{Root: "/", LumpDir: "/", LooksSecret: func(string) bool { return true }}) == nil
}

// Start starts the sandbox of a workspace.
func (s *Set) Start(ctx context.Context, w Workspace) (*Sandbox, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := bwrap.Find(); err != nil {
		return nil, err
	}
	if s.rules == nil {
		if err := s.open(); err != nil {
			return nil, err
		}
	}
	box, err := s.start(ctx, w)
	if err == nil {
		s.sandboxes[w.Dir] = box
	}
	return box, err
}

// Of returns the sandbox that was started for a workspace's folder.
func (s *Set) Of(dir string) *Sandbox {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sandboxes[dir]
}

func (s *Set) open() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	// It is hidden as a whole, so that no run can reach the sockets or sign-ins of another.
	runs := filepath.Join(resolve(cache), "lump", "sandboxes")
	if err := s.makeFolder(runs); err != nil {
		return fmt.Errorf("make a folder for the sandbox: %w; set XDG_CACHE_HOME to one that you can write", err)
	}
	agents, err := s.admit(s.policy.Agents)
	if err != nil {
		return err
	}
	own, err := s.policy.ownRules()
	if err != nil {
		return err
	}
	s.rules = slices.Concat(s.policy.defaultRules(), agents, own, rules(bwrap.Hide, runs))
	if len(s.signIns) > 0 {
		ctx, cancel := context.WithCancel(context.Background())
		s.stopSyncing = cancel
		s.syncing.Go(func() { s.keepSigningIn(ctx) })
	}
	return s.syncSignIns()
}

func (s *Set) makeFolder(runs string) (err error) {
	if s.lock != nil {
		return nil
	}
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return err
	}
	removeAbandoned(runs)
	if s.dir, err = os.MkdirTemp(runs, ""); err != nil {
		return err
	}
	s.lock, err = lockFolder(s.dir)
	return err
}

func lockFolder(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// removeAbandoned removes the folders of runs that were killed. An empty one may be
// that of a run which is about to lock it.
func removeAbandoned(runs string) {
	entries, _ := os.ReadDir(runs)
	for _, entry := range entries {
		dir := filepath.Join(runs, entry.Name())
		if content, _ := os.ReadDir(dir); len(content) == 0 {
			continue
		}
		if lock, err := lockFolder(dir); err == nil {
			_ = os.RemoveAll(dir)
			_ = lock.Close()
		}
	}
}

// keepSigningIn passes a renewed token on at once, since the old one is then void for
// the user's own sessions too, and lump may be killed before the turn ends.
func (s *Set) keepSigningIn(ctx context.Context) {
	for wait.Sleep(ctx, 200*time.Millisecond) == nil {
		s.mu.Lock()
		_ = s.syncSignIns() // Close reports an error that lasts.
		s.mu.Unlock()
	}
}

func (s *Set) syncSignIns() error {
	var errs []error
	for _, file := range s.signIns {
		if err := file.sync(); err != nil {
			errs = append(errs, fmt.Errorf("keep %s in step with the sandbox: %w", file.original, err))
		}
	}
	return errors.Join(errs...)
}

// Close ends every process of every sandbox. Its error is a renewed sign-in that could not be saved.
func (s *Set) Close() error {
	if s.stopSyncing != nil {
		s.stopSyncing()
		s.syncing.Wait()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, box := range s.sandboxes {
		box.close()
	}
	clear(s.sandboxes)
	err := s.syncSignIns()
	if s.lock != nil {
		_ = os.RemoveAll(s.dir)
		_ = s.lock.Close()
	}
	return err
}
