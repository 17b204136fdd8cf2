//go:build integration

package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestIntegration runs the scripts that need more than Go and git: the programs of
// .ci/install, and curl, ssh-keygen, git-crypt, zsh, fish, man and dpkg-deb from the system.
func TestIntegration(t *testing.T) {
	t.Parallel()
	// A script has a private HOME, so building a release in one would download every
	// module again. It gets the Go settings of the test instead.
	names := []string{"GOMODCACHE", "GOFLAGS", "GOPROXY", "GOSUMDB", "GOTOOLCHAIN"}
	values, err := exec.CommandContext(t.Context(), "go", append([]string{"env"}, names...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	params := scriptParams(t, "testdata/integration")
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		for i, value := range strings.Split(string(values), "\n")[:len(names)] {
			env.Setenv(names[i], value)
		}
		return setup(env)
	}
	testscript.Run(t, params)
}
