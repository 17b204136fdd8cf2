//go:build integration

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestLongScripts runs the scripts that need only Go and git, like those of
// TestScript, but take more than a second each, which is too long for the quick tests.
func TestLongScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, scriptParams(t, "testdata/long"))
}
