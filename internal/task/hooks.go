package task

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/agent"
	"github.com/lump/lump/steps"
)

//go:embed hooks/*.sh
var builtIn embed.FS

// The folders that may hold hooks, in the order of look-up.
const (
	lumpDir     = ".lump"
	lumberghDir = ".lumbergh"
)

// hook is one of the three scripts.
type hook struct {
	name   string // such as "verify.sh"
	path   string // empty for a built-in one
	script []byte
	mode   fs.FileMode
}

func findHook(project, name string) (*hook, error) {
	for _, dir := range []string{lumpDir, lumberghDir} {
		h := &hook{name: name, path: filepath.Join(project, dir, "hooks", name)}
		info, err := os.Stat(h.path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		h.mode = info.Mode().Perm()
		h.script, err = os.ReadFile(h.path)
		return h, err
	}
	script, err := builtIn.ReadFile("hooks/" + name)
	return &hook{name: name, script: script}, err
}

// text returns the script without what an editor on Windows adds, which bash would choke on.
func (h *hook) text() string {
	return strings.ReplaceAll(strings.TrimPrefix(string(h.script), "\uFEFF"), "\r\n", "\n")
}

func (h *hook) edited() bool {
	original, _ := builtIn.ReadFile("hooks/" + h.name)
	return h.text() != string(original)
}

// run starts the hook with Lumbergh's arguments: the project's folder, then args.
func (h *hook) run(ctx context.Context, call *steps.Call, env []string, args ...string) (steps.Result, error) {
	argv := []string{"bash", h.path}
	switch text := h.text(); {
	case h.path == "":
		argv = []string{"bash", "-c", text, h.name}
	case text != string(h.script):
		argv = []string{"bash", "-c", text, h.path}
	case h.mode&0o100 != 0 && strings.HasPrefix(text, "#!"):
		argv = []string{h.path}
	}
	// The message is an argument. Stdin would hold it too by default, and an agent
	// would then read it twice.
	return call.Exec(ctx, steps.Process{Argv: slices.Concat(argv, []string{call.Run.Workspace}, args), Env: env, Stdin: new("")})
}

// Restore makes the hook a steps.Guard of its own file: an agent does not get
// to rewrite its verifier.
func (h *hook) Restore(context.Context) ([]string, error) {
	if h.path == "" || h.isIntact() {
		return nil, nil
	}
	if err := h.write(); err != nil {
		return nil, fmt.Errorf("restore the verifier: %w", err)
	}
	return []string{h.path}, nil
}

// isIntact reports whether the hook's file still has its text and its permissions.
func (h *hook) isIntact() bool {
	info, err := os.Stat(h.path)
	if err != nil || info.Mode().Perm() != h.mode {
		return false
	}
	now, err := os.ReadFile(h.path)
	return err == nil && bytes.Equal(now, h.script)
}

func (h *hook) write() error {
	if err := os.MkdirAll(filepath.Dir(h.path), 0o777); err != nil {
		return err
	}
	// The file may be read-only. If it is missing, the write makes it.
	_ = os.Chmod(h.path, 0o600)
	if err := os.WriteFile(h.path, h.script, 0o600); err != nil {
		return err
	}
	return os.Chmod(h.path, h.mode)
}

// worker is worker.sh as a steps.Command.
type worker struct {
	hook    *hook
	session string
}

func (w *worker) Run(ctx context.Context, call *steps.Call) (steps.Result, error) {
	file := filepath.Join(call.Run.TempDir, "session")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return steps.Result{}, err
	}
	result, err := w.hook.run(ctx, call, []string{"LUMBERGH_SESSION_ID=" + w.session, "LUMP_SESSION_FILE=" + file}, call.Prompt)
	// The loop notices a stuck agent by equal outputs. opencode's events carry times
	// and ids, so two turns would never be equal unless only the answer is kept.
	if answer, session, ok := agent.ReadOpencode(result.Output); ok {
		result.Output = answer
		w.session = session
	}
	written, _ := os.ReadFile(file) // The hook need not name a session.
	if session := strings.TrimSpace(string(written)); session != "" {
		w.session = session
	}
	// With no session the agent remembers nothing, so the loop repeats the task with each follow-up.
	result.Session = w.session
	if err != nil {
		err = fmt.Errorf("%s failed: %w", w.hook.name, err)
	}
	return result, err
}
