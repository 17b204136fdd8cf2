package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/internal/forge/forgetest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){
		"lump":      main,
		"lumbergh":  main,
		"lump-plan": main,
		"exits":     exits,
	})
}

// exits runs "exits CODE PROGRAM ARGS..." and fails unless the program gives
// that exit code, which a script's "! exec" cannot tell from another.
func exits() {
	cmd := exec.Command(os.Args[2], os.Args[3:]...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	_ = cmd.Run()
	if got := strconv.Itoa(cmd.ProcessState.ExitCode()); got != os.Args[1] {
		fmt.Fprintf(os.Stderr, "exit code %s, want %s\n", got, os.Args[1])
		os.Exit(1)
	}
}

// TestScript runs each script with real git and a private HOME. Beside the
// standard commands, a script has:
//
//	exits CODE PROGRAM ARGS...  like exec, for a program that must give this exit code
//	repo [-local] [INIT FLAGS]  commits $WORK/repo on main, pushes it to the new
//	                            $WORK/remote.git unless -local, and goes there
//	colleague BRANCH SCRIPT     runs the shell script on the remote's branch in another
//	                            clone, and pushes what it changed as one commit
//	new-clone                   replaces $WORK/repo with a new clone, and goes there
//	calls [LINE...]             the lines that testdata/agent.sh has added since the last
//	                            such command must be these, in any order
//	await FILE                  waits until the file exists
//	await-output TEXT PROGRAM ARGS...
//	                            runs the program until it prints the text
//	forge VERB ARGS...          starts and drives a forge; see forgetest.Command
//
// $MODULE is the module's root folder.
func TestScript(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/script")) }

func scriptParams(t *testing.T, dir string) testscript.Params {
	module, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	goRoot, goCache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Vars = append(env.Vars,
				"HOME="+home,
				"XDG_CACHE_HOME="+filepath.Join(home, "cache"),
				"GIT_CONFIG_NOSYSTEM=1",
				"MODULE="+module,
				"GOROOT="+goRoot,
				"GOCACHE="+goCache,
				"GOTELEMETRY=off",
				// Otherwise each program waits a second at its exit under -race.
				"GORACE=atexit_sleep_ms=0")
			forgetest.Setup(env)
			if err := os.MkdirAll(home, 0o777); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o666)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo":         repo,
			"colleague":    colleague,
			"new-clone":    newClone,
			"calls":        calls,
			"await":        await,
			"await-output": awaitOutput,
			"forge":        forgetest.Command,
		},
	}
}

const gitConfig = `[user]
	name = Tester
	email = tester@example.com
[init]
	defaultBranch = main
[advice]
	detachedHead = false
[protocol "file"]
	allow = always
`

func repo(ts *testscript.TestScript, _ bool, args []string) {
	dir := filepath.Join(ts.Getenv("WORK"), "repo")
	remote := filepath.Join(ts.Getenv("WORK"), "remote.git")
	local := len(args) > 0 && args[0] == "-local"
	if local {
		args = args[1:]
	}
	ts.Check(os.MkdirAll(dir, 0o777))
	ts.Check(ts.Chdir(dir))
	git := func(args ...string) { ts.Check(ts.Exec("git", args...)) }
	git(append([]string{"init", "-q"}, args...)...)
	git("add", "-A")
	git("commit", "-q", "--allow-empty", "-m", "start")
	if !local {
		git(append([]string{"init", "-q", "--bare", remote}, args...)...)
		git("remote", "add", "origin", remote)
		git("push", "-q", "-u", "origin", "main")
	}
}

func colleague(ts *testscript.TestScript, _ bool, args []string) {
	const script = `url=$(git -C "$WORK/repo" remote get-url origin)
		rm -rf "$WORK/colleague"
		git clone -q --branch "$0" "$url" "$WORK/colleague"
		cd "$WORK/colleague"
		eval "$1"
		git add -A
		git -c user.name=Colleague commit -qm "by a colleague"
		git push -q origin "$0"`
	ts.Check(ts.Exec("sh", "-ec", script, args[0], args[1]))
}

func newClone(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Chdir(ts.Getenv("WORK")))
	ts.Check(ts.Exec("sh", "-ec", `url=$(git -C repo remote get-url origin); rm -rf repo .home/cache; git clone -q "$url" repo`))
	ts.Check(ts.Chdir("repo"))
}

func calls(ts *testscript.TestScript, _ bool, want []string) {
	path := filepath.Join(ts.Getenv("WORK"), "calls")
	text, _ := os.ReadFile(path)
	ts.Check(os.RemoveAll(path))
	got := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		ts.Fatalf("the agent's calls were %q, want %q", got, want)
	}
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() bool {
		_, err := os.Stat(ts.MkAbs(args[0]))
		return err == nil
	})
}

func awaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	poll(ts, args[0], func() bool {
		ts.Check(ts.Exec(args[1], args[2:]...))
		return strings.Contains(ts.ReadFile("stdout"), args[0])
	})
}

// poll waits for something that another process does. Its time limit only keeps a
// broken test from hanging.
func poll(ts *testscript.TestScript, what string, appeared func() bool) {
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if appeared() {
			return
		}
	}
	ts.Fatalf("%s did not appear", what)
}
