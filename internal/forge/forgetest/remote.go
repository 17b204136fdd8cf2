package forgetest

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"github.com/lump/lump/internal/pulls"
)

// remote is the bare repository that lump pushes to.
type remote struct {
	dir string
	env []string
}

// branches returns the tip of each branch.
func (r remote) branches() (map[string]string, error) {
	out, err := r.git(r.dir, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
	if err != nil {
		return nil, err
	}
	tips := map[string]string{}
	for line := range strings.Lines(out) {
		name, tip, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[name] = tip
	}
	return tips, nil
}

// contains reports whether a commit is in the history of tip.
func (r remote) contains(tip, commit string) bool {
	_, err := r.git(r.dir, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

func (r remote) conflicts(head, tip string) bool {
	_, err := r.git(r.dir, "merge-tree", "--write-tree", tip, head)
	return err != nil
}

// merge puts head on the branch base, and returns the new tip of base.
func (r remote) merge(head, base string, method pulls.Method, message string) (string, error) {
	clone, err := os.MkdirTemp("", "forgetest")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(clone) }()

	commit := []string{"commit", "--allow-empty", "--cleanup=whitespace", "--message", message}
	steps := [][]string{{"clone", "--shared", "--branch", base, "--config", "user.name=Forge", "--config", "user.email=forge@example.com", r.dir, "."}}
	switch method {
	case pulls.Merge:
		steps = append(steps, []string{"merge", "--no-ff", "--no-commit", head}, commit)
	case pulls.Squash:
		steps = append(steps, []string{"merge", "--squash", head}, commit)
	case pulls.Rebase:
		steps = append(steps, []string{"rebase", "--force-rebase", base, head})
	default:
		return "", &refusal{http.StatusUnprocessableEntity, fmt.Sprintf("%q is no way to merge", method)}
	}
	for _, args := range append(steps, []string{"push", "origin", "HEAD:refs/heads/" + base}) {
		if _, err := r.git(clone, args...); err != nil {
			if unmerged, _ := r.git(clone, "ls-files", "--unmerged"); unmerged != "" {
				return "", pulls.ErrConflict
			}
			return "", err
		}
	}
	return r.git(clone, "rev-parse", "HEAD")
}

func (r remote) deleteBranch(branch string) error {
	_, err := r.git(r.dir, "update-ref", "-d", "refs/heads/"+branch)
	return err
}

func (r remote) git(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	cmd.Env = r.env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w\n%s%s", args[0], err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}
