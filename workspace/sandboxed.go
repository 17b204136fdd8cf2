package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lump/lump/internal/git"
	"github.com/lump/lump/internal/sandbox"
	"github.com/lump/lump/internal/stepgit"
	"github.com/lump/lump/internal/words"
)

// sandboxMark is a file in the git folder of a worktree that is for sandboxes. Ignored
// files outlive a run, and may be programs. So such a worktree serves no other run.
const sandboxMark = "lump-sandboxed"

// cachesFolder, beside the worktrees, has the build caches of their sandboxes.
const cachesFolder = "caches"

func isForSandboxes(gitDir string) bool { return exists(filepath.Join(gitDir, sandboxMark)) }

// isOtherKind reports whether a sound worktree is one that this pool must leave alone.
func (p *Pool) isOtherKind(dir string) bool {
	gitDir := p.gitDirOf(dir)
	return gitDir != "" && isForSandboxes(gitDir) != (p.Sandboxes != nil)
}

// startSandbox starts the sandbox of a worktree. Of the user's git folder it shows
// only what the steps' own borrows, since the rest has their settings.
func (p *Pool) startSandbox(ctx context.Context, dir, gitDir string) (*sandbox.Sandbox, error) {
	template, err := p.stepsTemplate(ctx)
	if err != nil {
		return nil, err
	}
	r := p.repo
	objects, err := r.objectFolders(ctx)
	if err != nil {
		return nil, err
	}
	steps := filepath.Join(gitDir, stepsFolder)
	place := sandbox.Workspace{
		Dir:    dir,
		Caches: filepath.Join(p.dir, cachesFolder),
		Write:  []string{steps, filepath.Join(gitDir, stepgit.ClonesFolder)},
		Read:   append(objects, filepath.Join(r.commonDir, "hooks"), r.lfsStorage()),
		Hide:   append([]string{r.commonDir}, template.CredentialFiles()...),
		Env:    stepgit.SandboxEnv(steps),
	}
	for _, folder := range append([]string{place.Caches}, place.Write...) {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
	}
	if err := os.WriteFile(filepath.Join(gitDir, sandboxMark), nil, 0o666); err != nil {
		return nil, err
	}
	box, err := p.Sandboxes.Start(ctx, place)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	return box, nil
}

// objectFolders returns the repository's own, and those that it borrows from, as after
// `git clone --reference`.
func (r *Repo) objectFolders(ctx context.Context) ([]string, error) {
	own := filepath.Join(r.commonDir, "objects")
	folders := []string{own}
	if !exists(filepath.Join(own, "info", "alternates")) {
		return folders, nil
	}
	counts, err := r.git.WithConfig("core.quotePath=false").Output(ctx, "count-objects", "-v")
	for line := range strings.SplitSeq(counts, "\n") {
		if folder, ok := strings.CutPrefix(line, "alternate: "); ok && filepath.IsAbs(folder) {
			folders = append(folders, folder)
		}
	}
	return folders, err
}

// wary returns lump's own git for a worktree whose files were written in a sandbox. It
// runs outside and goes by the user's settings, but a program that those name may be,
// or load, a file of the worktree. So it runs no hook, and filters only in the sandbox.
// With box nil it passes over them.
func (r *Repo) wary(g git.Runner, box *sandbox.Sandbox) git.Runner {
	isRelative := func(folder string) bool { return !filepath.IsAbs(folder) }
	path := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isRelative)
	g = g.WithEnv("PATH=" + strings.Join(path, ":"))
	g = g.WithConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=false", "submodule.recurse=false")
	for key, command := range r.config {
		end := strings.LastIndexByte(key, '.')
		section, role := key[:end], key[end+1:]
		isFilter := strings.HasPrefix(section, "filter.") && slices.Contains([]string{"clean", "smudge", "process"}, role)
		switch {
		case strings.HasPrefix(section, "hook.") && role == "command":
			// A hook that the settings define runs wherever core.hooksPath points.
			g = g.WithConfig(section + ".enabled=false")
		case !isFilter || command == "" || selfContainedFilter().MatchString(command):
		case box == nil:
			g = g.WithConfig(key+"=", section+".required=false")
		default:
			// Without these, a filter that runs git finds the steps' folder, like any step.
			inside := box.Prefix("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
			g = g.WithConfig(key + "=" + git.FilterThrough(inside, role, command))
		}
	}
	return g
}

// selfContainedFilter matches the filters that Git LFS and git-crypt install. They run
// nothing of the worktree, and need the user's git folder or credentials.
var selfContainedFilter = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(git[- ]lfs (clean|smudge|filter-process)( --skip)?( --)?( %f)?|"?(/[\w./-]+/)?git-crypt"? (clean|smudge)( --key-name=[\w-]+)?)$`)
})

// fetchFromSteps copies the objects of a ref from the steps' git folder into the user's.
func (s *worktreeSite) fetchFromSteps(ctx context.Context, refspec string) error {
	args := []string{"fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-maintenance", "--no-recurse-submodules"}
	if box := s.space.sandbox; box != nil {
		args = append(args, "--upload-pack="+words.CommandLine(append(box.Prefix(), "git", "upload-pack")))
	}
	return s.space.repo.git.WithConfig("protocol.file.allow=always").Run(ctx, append(args, "--", s.files.Steps.Dir(), refspec)...)
}

// leftoverPaths returns the pathspecs of all that a crashed run may have left. For a
// sandbox's worktree they leave the submodules out, since git would start a process in
// each, under settings that the steps could write.
func (w *Workspace) leftoverPaths(ctx context.Context) ([]string, error) {
	if !isForSandboxes(w.gitDir) {
		return nil, nil
	}
	paths, err := w.git.Submodules(ctx)
	for i, path := range paths {
		paths[i] = ":(exclude,literal)" + path
	}
	return paths, err
}
