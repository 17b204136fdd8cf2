package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lump/lump/internal/forge/forgetest"
)

// TestForges runs the scripts that must hold on every forge, against each loopback one.
func TestForges(t *testing.T) {
	for _, kind := range forgetest.Kinds() {
		t.Run(kind, func(t *testing.T) { runOnForge(t, "testdata/forges", kind) })
	}
}

// runOnForge runs a folder of scripts in which "forge start" starts this kind.
func runOnForge(t *testing.T, dir, kind string) {
	params := scriptParams(t, dir)
	setup := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("FORGE_KIND", kind)
		return setup(env)
	}
	testscript.Run(t, params)
}
