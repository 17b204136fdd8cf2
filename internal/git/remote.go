package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/lump/lump/internal/giturl"
)

// Remote returns the addresses of a remote.
func (g Runner) Remote(ctx context.Context, name string) (giturl.Remote, error) {
	config, err := g.List(ctx, "config", "--list", "-z")
	return giturl.ReadRemote(config, name), err
}

// Reach returns a Runner, and a name that its commands take for exactly this
// address. Given as an argument, an address that git has rewritten would be
// rewritten again, and its password would show in the list of processes.
func (g Runner) Reach(address string) (_ Runner, name string) {
	name = "lump-push-address:"
	return g.WithSecretConfig("url." + address + ".insteadOf\n" + name), name
}

// Listing is part of what a remote holds.
type Listing struct {
	// Default is the branch that its HEAD names, or "".
	Default string
	// Branches are those of the wanted ones that exist.
	Branches []string
}

// ListRemote asks a remote for its default branch, and whether it has some others.
func (g Runner) ListRemote(ctx context.Context, remote string, wanted ...string) (Listing, error) {
	const heads = "refs/heads/"
	args := []string{"ls-remote", "--symref", "--", remote, "HEAD"}
	for _, name := range wanted {
		args = append(args, heads+name)
	}
	out, err := g.Network(ctx, args...)
	var listing Listing
	for line := range strings.SplitSeq(out, "\n") {
		value, ref, _ := strings.Cut(line, "\t")
		target, isSymbolic := strings.CutPrefix(value, "ref: "+heads)
		branch, isBranch := strings.CutPrefix(ref, heads)
		switch {
		case isSymbolic && ref == "HEAD":
			listing.Default = target
		case isBranch && slices.Contains(wanted, branch):
			listing.Branches = append(listing.Branches, branch)
		}
	}
	return listing, err
}

// DefaultMovedError is a clone that remembers another default branch than its remote now has.
type DefaultMovedError struct{ Remote, Remembered, Now string }

func (e *DefaultMovedError) Error() string {
	return fmt.Sprintf("the default branch of %[1]s is now %[3]q, and this clone still takes it for %[2]q\n"+
		"follow it with `git fetch %[1]s %[3]s:refs/remotes/%[1]s/%[3]s && git remote set-head %[1]s %[3]s`, or name a base with --base or \"baseBranch\"",
		e.Remote, e.Remembered, e.Now)
}

// ReportOfHome returns the part of the output of `git push --porcelain` that is about
// the remote's home address. What a mirror takes or refuses does not decide whether
// a branch is pushed.
func ReportOfHome(out string, remote giturl.Remote) string {
	if len(remote.Push) <= 1 {
		return out
	}
	var report strings.Builder
	atHome := false
	for line := range strings.Lines(out) {
		if address, ok := strings.CutPrefix(line, "To "); ok {
			atHome = giturl.Same(strings.TrimSpace(address), remote.Home().Used)
		}
		if atHome {
			report.WriteString(line)
		}
	}
	return report.String()
}
