//go:build integration

package main

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/internal/forge/giteatest"
)

// TestOrganization takes a lump through a real Gitea's private organisation of 55 repositories,
// which is more than one page. Guest may write to s53, and read s54.
func TestOrganization(t *testing.T) {
	t.Parallel()
	gitea := giteatest.Start(t)
	call := func(method, path string, body giteatest.Object) {
		t.Helper()
		if _, err := gitea.Call(method, path, body); err != nil {
			t.Fatal(err)
		}
	}
	call(http.MethodPost, "/orgs", giteatest.Object{"username": "platform", "visibility": "private"})
	for i := range 55 {
		name := fmt.Sprintf("s%02d", i)
		branch := []string{"main", "master", "trunk"}[i%3]
		call(http.MethodPost, "/orgs/platform/repos", giteatest.Object{"name": name, "private": true, "default_branch": branch, "auto_init": i != 7})
	}
	call(http.MethodPatch, "/repos/platform/s03", giteatest.Object{"archived": true})
	call(http.MethodPut, "/repos/platform/s53/topics/go-service", nil)
	call(http.MethodPut, "/repos/platform/s54/topics/go-service", nil)
	call(http.MethodPut, "/repos/platform/s53/collaborators/"+giteatest.Guest, giteatest.Object{"permission": "write"})
	call(http.MethodPut, "/repos/platform/s54/collaborators/"+giteatest.Guest, giteatest.Object{"permission": "read"})

	params := scriptParams(t, "testdata/organization")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("SERVER", gitea.URL)
		env.Setenv("GITEA_TOKEN", gitea.Token)
		env.Setenv("GUEST_TOKEN", gitea.GuestToken)
		return setup(env)
	}
	params.Cmds["gitea"] = func(ts *testscript.TestScript, _ bool, args []string) {
		var body giteatest.Object
		if len(args) > 2 {
			body = giteatest.Object{args[2]: args[3]}
		}
		reply, err := gitea.Call(args[0], args[1], body)
		ts.Check(err)
		_, _ = ts.Stdout().Write(reply)
	}
	testscript.Run(t, params)
}
