package recipes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lump/lump/internal/guard"
	"github.com/lump/lump/steps"
)

// RequireArtifact returns a step that fails unless a file exists. The path may
// hold placeholders, and is relative to the workspace. The step's Run also
// serves as a verifier.
func RequireArtifact(path string) steps.Step { return steps.Step{Run: artifact(path), Check: true} }

type artifact string

func (a artifact) String() string { return "requireArtifact " + string(a) }

func (a artifact) Run(_ context.Context, call *steps.Call) (steps.Result, error) {
	path, err := call.Expand(string(a))
	if err != nil {
		return steps.Result{ExitCode: -1}, err
	}
	full := path
	if !filepath.IsAbs(path) {
		full = filepath.Join(call.Run.Workspace, path)
	}
	info, err := os.Stat(full)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = fmt.Errorf("the required file %s does not exist", path)
	case err == nil && info.IsDir():
		err = fmt.Errorf("the required file %q is a folder", path)
	}
	if err != nil {
		return steps.Result{ExitCode: 1}, err
	}
	guard.Require(call.Run, full)
	return steps.Result{}, nil
}
