package recipes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"github.com/lump/lump/steps"
)

// Complete is a steps.Hook. It moves the folder that the context's variable
// BACKLOG_ITEM_DIR names from todo to completed, and adds completedAt to its desc.yml.
func (b Backlog) Complete(_ context.Context, call *steps.Call) error {
	if call.Run.Preview {
		return nil
	}
	from, _ := call.Lookup(varItemDir)
	from = path.Clean(from)
	item, ok := strings.CutPrefix(from, path.Join(b.dir(), "todo")+"/")
	if !ok {
		return fmt.Errorf("%s is %q, which is not an item of the backlog %s", varItemDir, from, b.dir())
	}
	// An agent may have made a symbolic link on the way. An os.Root refuses to
	// follow one out of the workspace.
	root, err := os.OpenRoot(call.Run.Workspace)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	to := path.Join(b.dir(), "completed", item)
	if _, err := root.Lstat(from); errors.Is(err, fs.ErrNotExist) {
		return nil // the agent has moved it itself
	}
	if err := errors.Join(move(root, from, to), stamp(root, path.Join(to, descFile))); err != nil {
		return fmt.Errorf("move %s to %s: %w", from, to, err)
	}
	return nil
}

// move moves a folder file by file. It cannot rename the whole, because the target
// exists already if some of the item's tickets were completed before.
func move(root *os.Root, from, to string) error {
	err := fs.WalkDir(root.FS(), from, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := to + strings.TrimPrefix(file, from)
		if entry.IsDir() {
			return root.MkdirAll(target, 0o777)
		}
		return root.Rename(file, target)
	})
	if err != nil {
		return err
	}
	return root.RemoveAll(from)
}

// stamp appends completedAt, so that the author's layout and comments stay. A file
// that one more line would break, such as one in braces, stays as it is.
func stamp(root *os.Root, file string) error {
	content, err := root.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	newline := "\n"
	if bytes.Contains(content, []byte("\r\n")) {
		newline = "\r\n"
	}
	if !bytes.HasSuffix(content, []byte("\n")) {
		content = append(content, newline...)
	}
	content = fmt.Appendf(content, "completedAt: %q%s", time.Now().UTC().Format(time.RFC3339), newline)
	if desc, err := parseDesc(file, content); err == nil && desc.Get("completedAt") != nil {
		return root.WriteFile(file, content, 0o666)
	}
	return nil
}
