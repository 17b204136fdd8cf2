package forgetest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// remote is the bare repository that lump pushes to.
type remote struct {
	dir string
	env []string
}

type mergeStyle int

const (
	mergeCommit mergeStyle = iota
	squash
)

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

// merge puts branch on base, deletes branch, and returns the new tip of base.
func (r remote) merge(branch, base string, style mergeStyle, message string) (string, error) {
	clone, err := os.MkdirTemp("", "forgetest")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(clone) }()

	how := "--no-ff"
	if style == squash {
		how = "--squash"
	}
	for _, args := range [][]string{
		{"clone", "--branch", base, r.dir, "."},
		{"merge", how, "--no-commit", "origin/" + branch},
		{"commit", "--allow-empty", "--message", message},
		{"push", "origin", base, ":" + branch},
	} {
		if _, err := r.git(clone, args...); err != nil {
			return "", err
		}
	}
	return r.git(clone, "rev-parse", "HEAD")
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
