package project

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lump/lump/internal/lumpfile"
	"github.com/lump/lump/workspace"
)

// openWith opens a new project that holds files, and whose remote has main and the
// given branches, all at one commit.
func openWith(t *testing.T, files map[string]string, branches ...string) *Project {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := workspace.Create(t.Context(), root, filepath.Join(t.TempDir(), "remote.git")); err != nil {
		t.Fatal(err)
	}
	for _, branch := range branches {
		push := exec.CommandContext(t.Context(), "git", "-C", root, "push", "origin", "main:refs/heads/"+branch)
		if out, err := push.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	p, err := Open(t.Context(), root, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestRunAndWorkerObeyOneAllowlist(t *testing.T) {
	allowed := map[string]bool{
		"team/dev":     true,
		"lump/by-name": true,
		"lump/x/a":     false, // The default prefix.
		"bots/x/a":     false, // The project's.
		"own/x/a":      false, // The lump's.
		"unlisted":     false,
	}
	var branches []string
	for branch := range allowed {
		branches = append(branches, branch)
	}
	p := openWith(t, map[string]string{
		".lump/project.yaml": "branchPrefix: bots/\ndiscoveryBranches: [main, lump/by-name, '*/**/*']",
		".lump/lumps/x.yaml": "branchPrefix: own/\ndiscoveryBranch: '**'\ncontexts: [a]\nsteps: [{run: 'true'}]",
	}, branches...)

	jobs, err := p.Jobs(t.Context(), lumpfile.ModeDedicated)
	if got, want := fmt.Sprint(jobs.Jobs), "[x on main x on lump/by-name x on team/dev]"; err != nil || got != want {
		t.Errorf("the jobs are %s, want %s; error: %v", got, want, err)
	}
	for branch, want := range allowed {
		_, err := p.LoadForRun(t.Context(), "x", lumpfile.ModeDedicated, lumpfile.Overrides{DiscoveryBranch: branch})
		if want && err != nil || !want && !strings.Contains(fmt.Sprint(err), "discoveryBranches") {
			t.Errorf("a run from %s: %v; want allowed to be %v", branch, err, want)
		}
		_, err = p.LoadJob(t.Context(), Job{Lump: "x", Branch: branch}, lumpfile.ModeDedicated)
		_, skipped := errors.AsType[*SkipError](err)
		if want && err != nil || !want && !skipped {
			t.Errorf("a job on %s: %v; want allowed to be %v", branch, err, want)
		}
	}
}

func TestAModuleDoesNotRunFromItsOwnBranches(t *testing.T) {
	p := openWith(t, map[string]string{
		".lump/project.yaml":          "discoveryBranches: [main, '**']",
		".lumpcode/lumps/x/config.js": "export default {branchPrefix: 'own/', discoveryBranches: ['**'], getContextListFn: () => [], prompt: 'Go on.'}",
	}, "own/x/a")
	_, err := p.LoadJob(t.Context(), Job{Lump: "x", Branch: "own/x/a"}, lumpfile.ModeDedicated)
	if skip, ok := errors.AsType[*SkipError](err); !ok || !strings.Contains(skip.Reason, "one that lump pushed") {
		t.Errorf("got %v, want it skipped as lump's own branch", err)
	}
}

func TestDaemonsAndRefreshOnAnotherBranch(t *testing.T) {
	const lump = "discoveryBranch: '*'\ncontexts: [a]\nsteps: [{run: 'true'}]"
	p := openWith(t, map[string]string{
		".lumpcode/project.json":      `{"primaryBranches": ["main", "dev"], "refreshCommand": "git branch --show-current >made"}`,
		".lumpcode/daemons/main.json": `{"discoveryBranch": "main", "include": ["x"]}`,
		".lumpcode/daemons/dev.json":  `{"discoveryBranch": "dev", "include": ["y"]}`,
		".lump/lumps/x.yaml":          lump,
		".lump/lumps/y.yaml":          lump,
	}, "dev")
	list, err := p.Jobs(t.Context(), lumpfile.ModeDedicated)
	jobs := slices.DeleteFunc(list.Jobs, func(job Job) bool { return job.Skip != "" })
	if got, want := fmt.Sprint(jobs), "[x on main x on dev y on dev]"; err != nil || got != want {
		t.Fatalf("the jobs are %s, want %s; error: %v", got, want, err)
	}

	if err := p.Prepare(t.Context(), "dev"); err != nil {
		t.Fatal(err)
	}
	_, err = p.LoadJob(t.Context(), jobs[2], lumpfile.ModeDedicated)
	if made, _ := os.ReadFile(filepath.Join(p.Root, "made")); err != nil || string(made) != "dev\n" {
		t.Errorf("after the job was loaded, the refresh's file holds %q; error: %v", made, err)
	}

	// A run by hand resets the clone, which removes that file.
	if _, err := p.LoadForRun(t.Context(), "x", lumpfile.ModeDedicated, lumpfile.Overrides{DiscoveryBranch: "dev"}); err != nil {
		t.Fatal(err)
	}
	_, err = p.LoadJob(t.Context(), jobs[2], lumpfile.ModeDedicated)
	if _, skipped := errors.AsType[*SkipError](err); !skipped {
		t.Errorf("got %v, want the job skipped", err)
	}
}
