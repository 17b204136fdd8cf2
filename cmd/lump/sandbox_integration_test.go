//go:build integration && linux

package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestSandbox runs the scripts that need bubblewrap, curl and npm. They have two more commands:
//
//	serve NAME ADDRESS  answers HTTP with "hello from NAME", at a socket's path or at a
//	                    free port of a loopback address, and sets $NAME to where that is
//	none-left           waits until no process has this script's $WORK in its environment
func TestSandbox(t *testing.T) {
	t.Parallel()
	params := scriptParams(t, "testdata/sandbox")
	params.Cmds["serve"] = serve
	params.Cmds["none-left"] = noneLeft
	testscript.Run(t, params)
}

// TestSandboxAsAnotherUser runs the same scripts as nobody if the tests run as root,
// and otherwise as the root of a user namespace.
func TestSandboxAsAnotherUser(t *testing.T) {
	t.Parallel()
	// That user may not get into the module's folder, or into the one of t.TempDir.
	dir, err := os.MkdirTemp("/tmp", "lump-test-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	prepare := `mkdir "$1/testdata" "$1/bin"; cp -r testdata/sandbox "$1/testdata"; cp "$0" "$1/test"; cp "$(command -v git-lfs)" "$1/bin"; chmod -R a+rwX "$1"`
	if out, err := exec.CommandContext(t.Context(), "sh", "-ec", prepare, os.Args[0], dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	_, scripts, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	cmd := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.run=^TestSandbox$/"+scripts)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=" + dir + "/bin:" + os.Getenv("PATH")}
	const nobody = 65534
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

// TestCrashInSandbox is TestCrash with the sandbox on.
func TestCrashInSandbox(t *testing.T) {
	t.Parallel()
	// The step leaves its evidence in the home folder. Its check for an earlier marker
	// needs the user's refs, so it reads a remote, which has most of them.
	for i, settings := range []string{"jobs: 4", "jobs: 3\ncontextsPerBranch: 6"} {
		t.Run(strings.ReplaceAll(settings, "\n", ", "), func(t *testing.T) {
			t.Parallel()
			crash(t, settings+"\nsandbox: {write: ['~']}\nenv: {MARKERS_IN: remote.git}", uint64(i))
		})
	}
}

func serve(ts *testscript.TestScript, _ bool, args []string) {
	name, network, address := args[0], "tcp", args[1]+":0"
	if strings.Contains(args[1], "/") {
		network, address = "unix", args[1]
	}
	listener, err := net.Listen(network, address)
	ts.Check(err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintln(w, "hello from", name)
	})}
	go func() { _ = server.Serve(listener) }()
	ts.Defer(func() { _ = server.Close() })
	ts.Setenv(name, listener.Addr().String())
}

func noneLeft(ts *testscript.TestScript, _ bool, _ []string) {
	poll(ts, "the end of all processes", func() bool {
		processes, err := filepath.Glob("/proc/[0-9]*")
		ts.Check(err)
		for _, process := range processes {
			// bubblewrap and the first process of its sandbox have the folder in their arguments.
			env, _ := os.ReadFile(process + "/environ")
			args, _ := os.ReadFile(process + "/cmdline")
			if strings.Contains(string(env)+string(args), ts.Getenv("WORK")+"/") {
				return false
			}
		}
		return true
	})
}
