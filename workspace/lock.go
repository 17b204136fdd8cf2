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
	// signed is the file that names this process as its holder.
	signed *os.File
}

// holder is the content of a held lock's file.
type holder struct {
	PID     int       `json:"pid"`
	Host    string    `json:"host"`
	Doing   string    `json:"doing"`
	Since   time.Time `json:"since"`
	Process string    `json:"process"`
	// Path tells a dead holder from one that is alive in the repository that this is a copy of.
	Path string `json:"path"`
}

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

// LockLump takes the lock of a lump, or of one of its shards if shard is not "".
// doing is shown to whoever is refused.
func (r *Repo) LockLump(lump, shard, doing string) (*Lock, error) {
	what, path := "lump "+lump, r.lockPath("lump."+lump)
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
	what, path := "the checkout "+r.root, filepath.Join(r.gitDir, "lump", "locks", "checkout")
	if !alone {
		file, err := tryLock(path, syscall.LOCK_SH, what)
		return &Lock{files: []*os.File{file}}, err
	}
	return acquireAfterReaders(ctx, path, what, doing)
}

// acquireAfterReaders waits for readers, which leave no name and are gone in a moment.
func acquireAfterReaders(ctx context.Context, path, what, doing string) (*Lock, error) {
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		lock, err := acquire(path, what, doing)
		if held, ok := errors.AsType[*HeldError](err); !ok || held.holder.PID != 0 || ctx.Err() != nil || time.Since(start) > 10*time.Second {
			return lock, err
		}
	}
}

// Lock takes a lock of the caller's own, by name.
func (r *Repo) Lock(ctx context.Context, name, doing string) (*Lock, error) {
	return acquireAfterReaders(ctx, r.lockPath("named."+name), "the "+name, doing)
}

// Locked reports whether some process holds the Lock of this name.
func (r *Repo) Locked(name string) (bool, error) {
	file, err := tryLock(r.lockPath("named."+name), syscall.LOCK_SH, "the "+name)
	if _, held := errors.AsType[*HeldError](err); held {
		return true, nil
	} else if err != nil {
		return false, err
	}
	(&Lock{files: []*os.File{file}}).Release()
	return false, nil
}

// Release lets go of the lock. It may be called again.
func (l *Lock) Release() {
	if l.signed != nil {
		_ = l.signed.Truncate(0)
	}
	for _, file := range l.files {
		// A child between fork and exec shares the file, so closing is not enough.
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
		_ = file.Close()
	}
	l.files, l.signed = nil, nil
}

func (r *Repo) lockPath(name string) string { return filepath.Join(r.DataDir(), "locks", name) }

func acquire(path, what, doing string) (*Lock, error) {
	file, err := tryLock(path, syscall.LOCK_EX, what)
	if err != nil {
		return nil, err
	}
	lock := &Lock{files: []*os.File{file}, signed: file}
	if last := readHolder(file); last.Path == path {
		lock.Crashed = true
		proc.EndOrphans(last.Process)
	}
	host, _ := os.Hostname()
	signature, err := json.Marshal(holder{os.Getpid(), host, doing, time.Now(), proc.ID(), path})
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
		// A killed holder's child keeps the lock from its fork to its exec.
		if dying := last.PID != 0 && syscall.Kill(last.PID, 0) == syscall.ESRCH; dying && try < 50 {
			time.Sleep(10 * time.Millisecond)
			continue
		}
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, &HeldError{what, last}
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
}

func openLockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if errors.Is(err, os.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
		}
	}
	return file, err
}

func readHolder(file *os.File) (h holder) {
	// An empty or torn file names no one.
	_ = json.NewDecoder(io.NewSectionReader(file, 0, 1<<16)).Decode(&h)
	return h
}

// mutate runs change under the lock on the common git folder, waiting its turn.
func (r *Repo) mutate(ctx context.Context, change func() error) error {
	r.mutating.Lock()
	defer r.mutating.Unlock()
	file, err := openLockFile(r.lockPath("git"))
	if err != nil {
		return err
	}
	lock := Lock{files: []*os.File{file}}
	defer lock.Release()
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			return change()
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return fmt.Errorf("lock %s: %w", file.Name(), err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		time.Sleep(5 * time.Millisecond)
	}
}
