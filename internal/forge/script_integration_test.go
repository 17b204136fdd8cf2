//go:build integration

package forge

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/internal/forge/giteatest"
)

// TestScripts runs the lump program against a real Gitea. Each script has an empty
// repository there, $REPO, with the git URL $REMOTE, and these commands:
//
//	repo                    commits $WORK/repo on main, pushes it, and goes there
//	api METHOD PATH [JSON]  calls the repository's API and prints the reply
//	guest                   lets the user "guest" read the repository and fork it. Sets $GUEST_TOKEN, and the
//	                        git URLs $GUEST_REMOTE and $FORK, which hold that token
//	pulls                   prints each pull request's number, branch and state
//	merge STYLE...          merges all that are open, taking the styles in turn
//	await-stall             waits until a request to open one hangs at $STALLING, a proxy of $GITEA
func TestScripts(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../../cmd/lump").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	g := scriptServer{gitea: giteatest.Start(t), stalled: make(chan struct{}, 1)}
	stalling := httptest.NewServer(g)
	t.Cleanup(stalling.Close)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"repo":        g.repo,
			"api":         g.api,
			"guest":       g.guest,
			"pulls":       g.pulls,
			"merge":       g.merge,
			"await-stall": g.awaitStall,
		},
		Setup: func(env *testscript.Env) error {
			name := filepath.Base(env.WorkDir)
			repo := giteatest.User + "/" + name
			env.Vars = append(env.Vars,
				"PATH="+bin+":"+os.Getenv("PATH"),
				"HOME="+filepath.Join(env.WorkDir, "home"),
				"GIT_CONFIG_NOSYSTEM=1",
				"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
				"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
				"GITEA="+g.gitea.URL,
				"GITEA_TOKEN="+g.gitea.Token,
				"READ_TOKEN="+g.gitea.ReadToken,
				"STALLING="+stalling.URL,
				"REPO="+repo,
				"REMOTE="+strings.Replace(g.gitea.URL, "://", "://"+giteatest.User+":"+g.gitea.Token+"@", 1)+"/"+repo+".git")
			_, err := g.gitea.Call(http.MethodPost, "/user/repos", giteatest.Object{"name": name, "default_branch": "main", "private": true})
			return err
		},
	})
}

type scriptServer struct {
	gitea   *giteatest.Server
	stalled chan struct{}
}

// ServeHTTP holds a request to open a branch's pull request until its sender is gone,
// and passes the rest on to Gitea.
func (g scriptServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	if !bytes.Contains(body, []byte(`"head":"lump/`)) {
		target, _ := url.Parse(g.gitea.URL)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		return
	}
	g.stalled <- struct{}{}
	<-r.Context().Done()
}

func (g scriptServer) awaitStall(ts *testscript.TestScript, _ bool, _ []string) {
	select {
	case <-g.stalled:
	case <-time.After(time.Minute):
		ts.Fatalf("no pull request was asked for")
	}
}

func (g scriptServer) repo(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Chdir("repo"))
	ts.Check(ts.Exec("sh", "-ec", "git init -q -b main; git add -A; git commit -qm start; git remote add origin $REMOTE; git push -qu origin main"))
	// Gitea learns in the background that the repository is no longer empty, and has no pull requests until then.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, err := g.gitea.Call(http.MethodGet, "/repos/"+ts.Getenv("REPO")+"/pulls", nil)
		if err == nil || time.Now().After(deadline) {
			ts.Check(err)
			return
		}
	}
}

func (g scriptServer) api(ts *testscript.TestScript, _ bool, args []string) {
	var body giteatest.Object
	if len(args) > 2 {
		ts.Check(json.Unmarshal([]byte(args[2]), &body))
	}
	reply, err := g.gitea.Call(args[0], "/repos/"+ts.Getenv("REPO")+args[1], body)
	ts.Check(err)
	_, err = ts.Stdout().Write(reply)
	ts.Check(err)
}

func (g scriptServer) guest(ts *testscript.TestScript, _ bool, _ []string) {
	repo := ts.Getenv("REPO")
	_, err := g.gitea.Call(http.MethodPut, "/repos/"+repo+"/collaborators/"+giteatest.Guest, giteatest.Object{"permission": "read"})
	ts.Check(err)
	_, err = g.gitea.Call(http.MethodPost, "/repos/"+repo+"/forks?sudo="+giteatest.Guest, giteatest.Object{})
	ts.Check(err)
	server := strings.Replace(g.gitea.URL, "://", "://"+giteatest.Guest+":"+g.gitea.GuestToken+"@", 1)
	ts.Setenv("GUEST_TOKEN", g.gitea.GuestToken)
	ts.Setenv("GUEST_REMOTE", server+"/"+repo+".git")
	ts.Setenv("FORK", server+"/"+giteatest.Guest+"/"+path.Base(repo)+".git")
}

type pull struct {
	Number int
	State  string
	Head   struct{ Label string }
}

func (g scriptServer) list(ts *testscript.TestScript, state string) (pulls []pull) {
	reply, err := g.gitea.Call(http.MethodGet, "/repos/"+ts.Getenv("REPO")+"/pulls?sort=oldest&limit="+strconv.Itoa(giteaPage)+"&state="+state, nil)
	ts.Check(err)
	ts.Check(json.Unmarshal(reply, &pulls))
	return pulls
}

func (g scriptServer) pulls(ts *testscript.TestScript, _ bool, _ []string) {
	out := ts.Stdout()
	for _, pr := range g.list(ts, "all") {
		_, _ = fmt.Fprintln(out, pr.Number, pr.Head.Label, pr.State)
	}
}

func (g scriptServer) merge(ts *testscript.TestScript, _ bool, styles []string) {
	for i, pr := range g.list(ts, "open") {
		ts.Check(g.gitea.Merge(ts.Getenv("REPO"), pr.Number, styles[i%len(styles)]))
	}
}
