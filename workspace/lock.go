package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lump/lump/internal/proc"
)

// Lock is held in the kernel, so a crash leaves none behind.
type Lock struct {
	// Crashed is set if the last holder died with the lock. What it had left
	// running has been ended.
	Crashed bool

	files []*os.File
	// holderFile is the file that names this process as its holder.
	holderFile *os.File
}

// holder is the content of a held lock's file.
type holder struct {
	PID     int       `json:"pid"`
	Host    string    `json:"host"`
	Doing   string    `json:"doing"`
	Since   time.Time `json:"since"`
	Process string    `json:"process"`
	// Path is the lock file's own. A copy of a repository has copies of its lock
	// files, whose holders are alive in the original and must not count as crashed.
	Path string `json:"path"`
}

func (h holder) isGone() bool { return h.PID != 0 && syscall.Kill(h.PID, 0) == syscall.ESRCH }

// HeldError is a refusal because another process holds a lock.
type HeldError struct {
	what   string
	holder holder
}

func (e *HeldError) Error() string {
	h := e.holder
	if h.PID == 0 {
		return e.what + " is in use by another lump process; wait for it to end"
	}
	return fmt.Sprintf("%s is in use by process %d on %s (%s, since %s); wait for it, or stop it with `kill %d`",
		e.what, h.PID, h.Host, h.Doing, h.Since.Local().Format(time.DateTime), h.PID)
}

func isHeld(err error) bool {
	_, held := errors.AsType[*HeldError](err)
	return held
}

// LockLump takes the lock of a lump, or of one of its shards if shard is not "".
// doing is shown to whoever is refused.
func (r *Repo) LockLump(lump, shard, doing string) (*Lock, error) {
	if err := r.clearAbandonedLocks(); err != nil {
		return nil, err
	}
	what := "lump " + lump
	path := r.lockPath("lump." + lump)
	if shard == "" {
		return acquire(path, what, doing)
	}
	// Shards run beside each other, but not beside a run of the whole lump.
	whole, err := tryLock(path, syscall.LOCK_SH, what)
	if err != nil {
		return nil, err
	}
	lock, err := acquire(r.lockPath("shard."+Slug(shard)+"."+lump), "shard "+shard+" of "+what, doing)
	if err != nil {
		_ = whole.Close()
		return nil, err
	}
	lock.files = append(lock.files, whole)
	return lock, nil
}

// CheckLump returns a *HeldError if a run of the whole lump holds its lock.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) CheckLump(lump string) error {
	file, err := tryLock(r.lockPath("lump."+lump), syscall.LOCK_SH, "lump "+lump)
	if err == nil {
		(&Lock{files: []*os.File{file}}).Release()
	}
	return err
}

// LockCheckout takes the lock on this checkout: alone to change it, or together
// with other readers to see it hold still.
func (r *Repo) LockCheckout(ctx context.Context, alone bool, doing string) (*Lock, error) {
	what := "the checkout " + r.root
	path := checkoutLockPath(r.gitDir)
	if !alone {
		file, err := tryLock(path, syscall.LOCK_SH, what)
		return &Lock{files: []*os.File{file}}, err
	}
	return acquireAfterReaders(ctx, path, what, doing)
}

func checkoutLockPath(gitDir string) string {
	return filepath.Join(gitDir, "lump", "locks", "checkout")
}

// lockPatience is how long to wait for a holder that needs a lock only briefly.
const lockPatience = 10 * time.Second

// acquireAfterReaders is acquire for a lock that others may be sharing. They keep
// it only for a moment, so it waits for them. A lock whose file names no holder is
// a shared one.
func acquireAfterReaders(ctx context.Context, path, what, doing string) (*Lock, error) {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		lock, err := acquire(path, what, doing)
		held, ok := errors.AsType[*HeldError](err)
		heldByReaders := ok && held.holder.PID == 0
		if !heldByReaders || ctx.Err() != nil || time.Since(start) > lockPatience {
			return lock, err
		}
	}
}

// Lock takes a lock of the caller's own, by name.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Lock(ctx context.Context, name, doing string) (*Lock, error) {
	return acquireAfterReaders(ctx, r.lockPath("named."+name), "the "+name, doing)
}

// Locked reports whether some process holds the Lock of this name.
//
// Deprecated: This is lump's own plumbing, and stays exported only for compatibility.
func (r *Repo) Locked(name string) (bool, error) {
	file, err := tryLock(r.lockPath("named."+name), syscall.LOCK_SH, "the "+name)
	if isHeld(err) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	(&Lock{files: []*os.File{file}}).Release()
	return false, nil
}

// Release lets go of the lock. It may be called again.
func (l *Lock) Release() {
	if l.holderFile != nil {
		_ = l.holderFile.Truncate(0)
	}
	for _, file := range l.files {
		// A child that was just forked shares the open file until it calls exec, and
		// would keep the lock that long if the file were only closed.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}
	l.files = nil
	l.holderFile = nil
}

// leaveAsCrashed makes Release keep this process's name in the file, so that the next
// holder finds Crashed set.
func (l *Lock) leaveAsCrashed() { l.holderFile = nil }

func (r *Repo) lockPath(name string) string { return filepath.Join(r.DataDir(), "locks", name) }

// acquire takes a lock alone and writes this process into its file. Release empties
// the file, so a holder that is still named there has crashed.
func acquire(path, what, doing string) (*Lock, error) {
	file, err := tryLock(path, syscall.LOCK_EX, what)
	if err != nil {
		return nil, err
	}
	lock := &Lock{files: []*os.File{file}, holderFile: file}
	if last := readHolder(file); last.Path == path {
		lock.Crashed = true
		proc.EndOrphans(last.Process)
	}
	host, _ := os.Hostname()
	signature, err := json.Marshal(holder{
		PID:     os.Getpid(),
		Host:    host,
		Doing:   doing,
		Since:   time.Now(),
		Process: proc.ID(),
		Path:    path,
	})
	if err == nil {
		_, err = file.WriteAt(signature, 0)
	}
	if err == nil {
		err = file.Truncate(int64(len(signature)))
	}
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("lock %s: %w", what, err)
	}
	return lock, nil
}

func tryLock(path string, how int, what string) (*os.File, error) {
	file, err := openLockFile(path)
	if err != nil {
		return nil, err
	}
	for try := 0; ; try++ {
		err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		last := readHolder(file)
		// If the holder was killed just after a fork, its child keeps the lock until
		// it calls exec. That takes a moment, so wait when the holder is gone.
		if last.isGone() && try < 50 {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, &HeldError{what: what, holder: last}
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
}

func openLockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if !errors.Is(err, os.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
}

func readHolder(file *os.File) (h holder) {
	// A file that is empty or half written gives the zero holder.
	_ = json.NewDecoder(io.NewSectionReader(file, 0, 1<<16)).Decode(&h)
	return h
}
