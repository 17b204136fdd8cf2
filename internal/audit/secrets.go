package audit

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lump/lump/internal/filescan"
	"github.com/lump/lump/internal/git"
)

// Secret is a value that no commit may add, and the variable that holds it.
type Secret struct {
	Name  string
	Value []byte
}

// Leak is an edit to search for secrets.
type Leak struct {
	Git git.Runner
	// Before returns a file of From as it would be in the workspace.
	Before func(ctx context.Context, path string) ([]byte, error)
	// Dir is the workspace, From the commit that it began at, and To the edit's tree.
	Dir, From, To string
	// Touched has every path in which they differ.
	Touched []string
}

// Check refuses an edit that adds a line with a secret. It asks git only if a touched
// file holds one at all, which is rare.
func (l Leak) Check(ctx context.Context, secrets []Secret) error {
	if len(secrets) == 0 {
		return nil
	}
	for _, path := range l.Touched {
		if l.secretIn(path, secrets) == nil {
			continue
		}
		added, err := l.addedSecret(ctx, path, secrets)
		if err != nil {
			return err
		}
		if added != nil {
			return fmt.Errorf(`%s has a new line with the value of $%s; if that is no secret, name it in "allowSecrets"`, path, added.Name)
		}
	}
	return nil
}

// secretIn returns a secret that a file holds, or nil. It reads a piece at a time,
// since the file may be large.
func (l Leak) secretIn(path string, secrets []Secret) *Secret {
	if !filescan.IsPlainFile(l.Dir, path) {
		return nil
	}
	full := filepath.Join(l.Dir, path)
	if target, err := os.Readlink(full); err == nil {
		return find([]byte(target), secrets)
	}
	file, err := os.Open(full)
	if err != nil {
		return nil
	}
	defer file.Close()
	longest := slices.MaxFunc(secrets, func(a, b Secret) int { return len(a.Value) - len(b.Value) })
	overlap := len(longest.Value)
	reader := bufio.NewReaderSize(file, 32<<10+overlap)
	for {
		piece, err := reader.Peek(reader.Size())
		if secret := find(piece, secrets); secret != nil || err != nil {
			return secret
		}
		_, _ = reader.Discard(len(piece) - overlap)
	}
}

// addedSecret returns a secret on a new line of a file, or nil. A line is not new if
// the file had it, or one that the edit removes, which it may have been renamed from.
func (l Leak) addedSecret(ctx context.Context, path string, secrets []Secret) (*Secret, error) {
	content, err := os.ReadFile(filepath.Join(l.Dir, path))
	if target, linkErr := os.Readlink(filepath.Join(l.Dir, path)); linkErr == nil {
		content, err = []byte(target), nil
	}
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(content) {
		secret := find(line, secrets)
		if secret == nil {
			continue
		}
		if had, err := l.hadLine(ctx, path, bytes.TrimSpace(line)); !had || err != nil {
			return secret, err
		}
	}
	return nil, nil
}

func (l Leak) hadLine(ctx context.Context, path string, line []byte) (bool, error) {
	removed, err := l.Git.List(ctx, "diff-tree", "-r", "--name-only", "--no-renames", "--diff-filter=D", "-z", l.From, l.To)
	if err != nil {
		return false, err
	}
	for _, earlier := range append([]string{path}, removed...) {
		// It fails for a new file.
		if content, err := l.Before(ctx, earlier); err == nil && bytes.Contains(content, line) {
			return true, nil
		}
	}
	return false, nil
}

func find(text []byte, secrets []Secret) *Secret {
	for i := range secrets {
		if bytes.Contains(text, secrets[i].Value) {
			return &secrets[i]
		}
	}
	return nil
}
