// Package giteatest starts a real Gitea on loopback for tests. The gitea program
// must be on PATH; .ci/install/gitea.sh installs it.
package giteatest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// User owns the token and is an administrator.
const User = "lump"

// Guest is a user with no rights to what User owns.
const Guest = "guest"

// Server is a running Gitea.
type Server struct {
	URL string
	// Token may do all, and ReadToken only read.
	Token, ReadToken string
	// GuestToken may do all that Guest may.
	GuestToken string

	dir string
}

// Folder returns where the server keeps a repository such as "owner/name".
func (s *Server) Folder(repo string) string {
	return filepath.Join(s.dir, "data", "gitea-repositories", repo+".git")
}

const config = `RUN_MODE = prod
RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = warn
`

// tokenLine finds a token among the warnings about slow queries that Gitea prints on a busy machine.
var tokenLine = regexp.MustCompile(`(?m)^[0-9a-f]{40}$`)

// Start runs a Gitea until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	dir := t.TempDir()
	account, err := user.Current()
	check(t, err)
	port := freePort(t)
	ini := filepath.Join(dir, "app.ini")
	check(t, os.WriteFile(ini, fmt.Appendf(nil, config, account.Username, port), 0o600))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gitea", append([]string{"--work-path", dir, "--config", ini}, args...)...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "USER=" + account.Username}
		return cmd
	}
	run := func(args ...string) string {
		out, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v (.ci/install/gitea.sh installs it)\n%s", args[0], err, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("migrate")
	run("admin", "user", "create", "--admin", "--username", User, "--email", User+"@example.com", "--random-password", "--must-change-password=false")
	run("admin", "user", "create", "--username", Guest, "--email", Guest+"@example.com", "--random-password", "--must-change-password=false")
	token := func(owner, scope string) string {
		out := run("admin", "user", "generate-access-token", "--username", owner, "--token-name", scope, "--scopes", scope, "--raw")
		found := tokenLine.FindString(out)
		if found == "" {
			t.Fatalf("gitea printed no token:\n%s", out)
		}
		return found
	}
	s := &Server{
		URL:        fmt.Sprintf("http://127.0.0.1:%d", port),
		Token:      token(User, "all"),
		ReadToken:  token(User, "read:repository"),
		GuestToken: token(Guest, "all"),
		dir:        dir,
	}

	web := command("web")
	web.Cancel = func() error { return web.Process.Signal(os.Interrupt) }
	web.WaitDelay = 10 * time.Second
	var log bytes.Buffer
	web.Stdout = &log
	web.Stderr = &log
	check(t, web.Start())
	ended := make(chan struct{})
	go func() {
		_ = web.Wait()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		select {
		case <-ended:
			t.Fatalf("Gitea ended as it started:\n%s", &log)
		default:
		}
		// Another test's Gitea may have taken the port, and that one refuses the token.
		_, err := s.Call(http.MethodGet, "/user", nil)
		if err == nil {
			return s
		}
		if time.Now().After(deadline) {
			t.Fatalf("Gitea did not start: %v", err)
		}
	}
}

// Object is a JSON body.
type Object = map[string]any

// Call sends a request to the API and returns the reply's body.
func (s *Server) Call(method, path string, body Object) ([]byte, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequest(method, s.URL+"/api/v1"+path, bytes.NewReader(data)) //nolint:noctx // it ends with the server
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "token "+s.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, reply)
	}
	return reply, err
}

// Merge merges a pull request in a style such as "squash", with a message that
// replaces its own, and deletes its branch.
func (s *Server) Merge(repo string, number int, style string) error {
	return s.MergeWith(repo, number, Object{
		"Do":                        style,
		"MergeTitleField":           "Reworded",
		"MergeMessageField":         "Nothing of the original.",
		"delete_branch_after_merge": true,
	})
}

// MergeWith merges a pull request with these options. It waits until Gitea has checked it for conflicts.
func (s *Server) MergeWith(repo string, number int, body Object) (err error) {
	path := fmt.Sprintf("/repos/%s/pulls/%d/merge", repo, number)
	for range 300 {
		_, err = s.Call(http.MethodPost, path, body)
		if err == nil || !strings.Contains(err.Error(), "try again later") {
			break
		}
		time.Sleep(200 * time.Millisecond)
	}
	return err
}

func freePort(t testing.TB) int {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer func() { _ = listener.Close() }()
	return int(listener.Addr().(*net.TCPAddr).AddrPort().Port())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
