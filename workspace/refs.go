package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lump/lump/internal/proc"
)

const pendingPrefix = "refs/lump-pending/"

// reflogAction starts every reflog line that lump writes.
const reflogAction = "lump"

// refUpdate moves a ref from one commit to another; "" is no ref. With force it
// moves from wherever it is.
type refUpdate struct {
	ref, from, to string
	force         bool
}

// MoveBranch moves a local branch if it is still at from. With from "" it creates it.
func (r *Repo) MoveBranch(ctx context.Context, name, from, to string) error {
	return r.updateRefs(ctx, refUpdate{ref: branchRef("", name), from: from, to: to})
}

// DeleteBranches deletes the local branches that are still at the given commits
// and are checked out nowhere, and returns their names.
func (r *Repo) DeleteBranches(ctx context.Context, tips map[string]string) ([]string, error) {
	if len(tips) == 0 {
		return nil, nil
	}
	out, err := r.git.run(ctx, "for-each-ref", "--format=%(refname:strip=2) %(objectname)%(if)%(worktreepath)%(then)*%(end)", headsPrefix)
	if err != nil {
		return nil, err
	}
	var names []string
	var updates []refUpdate
	for line := range strings.SplitSeq(out, "\n") {
		if name, tip, ok := strings.Cut(line, " "); ok && tips[name] == tip {
			names, updates = append(names, name), append(updates, refUpdate{ref: branchRef("", name), from: tip})
		}
	}
	return names, r.updateRefs(ctx, updates...)
}

func pendingRef(m Marker) string { return pendingPrefix + m.Lump + "/" + digest(m.Short().Context) }

// Hold keeps a marker commit that cannot go on its branch yet.
func (r *Repo) Hold(ctx context.Context, c Commit) error {
	return r.updateRefs(ctx, refUpdate{ref: pendingRef(c.Markers[0]), to: c.ID, force: true})
}

// Unhold lets go of what Hold kept for these markers.
func (r *Repo) Unhold(ctx context.Context, markers ...Marker) error {
	updates := make([]refUpdate, len(markers))
	for i, m := range markers {
		updates[i] = refUpdate{ref: pendingRef(m), force: true}
	}
	return r.updateRefs(ctx, updates...)
}

// refUpdater is one `git update-ref --stdin` for the whole run, which saves a
// process or two for each context.
type refUpdater struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr *proc.Clip
}

// A person's git gc may hold packed-refs for a moment.
var updateRefArgs = []string{"-c", "core.packedRefsTimeout=10000", "-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", reflogAction, "--no-deref", "--stdin"}

// updateRefs applies updates as one transaction. It is not cut short by ctx,
// because what it records has happened.
func (r *Repo) updateRefs(ctx context.Context, updates ...refUpdate) error {
	if len(updates) == 0 {
		return nil
	}
	var script strings.Builder
	script.WriteString("start\n")
	for _, u := range updates {
		switch {
		case u.to == "":
			script.WriteString(strings.TrimSpace("delete "+u.ref+" "+u.from) + "\n")
		case u.force:
			fmt.Fprintf(&script, "update %s %s\n", u.ref, u.to)
		case u.from == "":
			fmt.Fprintf(&script, "create %s %s\n", u.ref, u.to)
		default:
			fmt.Fprintf(&script, "update %s %s %s\n", u.ref, u.to, u.from)
		}
	}
	script.WriteString("commit\n")

	ctx = context.WithoutCancel(ctx)
	return r.mutate(ctx, func() error {
		if err := r.startUpdater(ctx); err != nil {
			return err
		}
		u := r.updater
		_, err := io.WriteString(u.in, script.String())
		for answer := ""; err == nil && answer != "commit: ok\n"; {
			answer, err = u.out.ReadString('\n')
		}
		if err != nil {
			// Git exits on a failed transaction.
			r.stopUpdater()
		}
		return failure(ctx, updateRefArgs, u.stderr, err)
	})
}

func (r *Repo) startUpdater(ctx context.Context) error {
	if r.updater != nil {
		return nil
	}
	cmd, stderr := r.git.command(ctx, updateRefArgs...)
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return failure(ctx, updateRefArgs, stderr, err)
	}
	r.updater = &refUpdater{cmd, in, bufio.NewReader(out), stderr}
	return nil
}

func (r *Repo) stopUpdater() {
	if r.updater != nil {
		_ = r.updater.in.Close()
		_ = r.updater.cmd.Wait()
		r.updater = nil
	}
}

// RemoveStaleLocks removes the lock files that git left on lump's own refs when
// the machine went down. Git holds one for milliseconds, so one that is still
// there after a second has no owner.
func (r *Repo) RemoveStaleLocks(ctx context.Context, remote, prefix string) error {
	folders := []string{ledgerPrefix, remoteLedgerPrefix, pendingPrefix}
	if strings.HasSuffix(prefix, "/") {
		folders = append(folders, branchRef("", prefix), branchRef(remote, prefix))
	}
	return r.mutate(ctx, func() error {
		for _, folder := range folders {
			// A folder that cannot be read holds no lock that could be removed.
			_ = filepath.WalkDir(filepath.Join(r.commonDir, folder), func(path string, _ fs.DirEntry, err error) error {
				if err == nil && strings.HasSuffix(path, ".lock") {
					removeIfStale(path)
				}
				return nil
			})
		}
		return nil
	})
}

func removeIfStale(path string) {
	first, err := os.Stat(path)
	if err != nil {
		return
	}
	time.Sleep(min(time.Second, time.Second-time.Since(first.ModTime())))
	if again, err := os.Stat(path); err == nil && again.ModTime().Equal(first.ModTime()) {
		_ = os.Remove(path)
	}
}

// CheckedOut reports whether a checkout of the repository is on a branch. It
// starts no process, since it is asked for each marker.
func (r *Repo) CheckedOut(branch string) bool {
	heads := []string{filepath.Join(r.commonDir, "HEAD")}
	linked, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, entry := range linked {
		if !strings.HasPrefix(entry.Name(), worktreeName) {
			heads = append(heads, filepath.Join(r.commonDir, "worktrees", entry.Name(), "HEAD"))
		}
	}
	return slices.ContainsFunc(heads, func(path string) bool {
		head, _ := os.ReadFile(path)
		return string(head) == "ref: "+branchRef("", branch)+"\n"
	})
}
