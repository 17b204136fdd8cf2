//go:build integration

package main

import (
	"testing"

	"github.com/lump/lump/internal/forge/forgetest"
)

func TestForgesOnRealGitea(t *testing.T) {
	t.Parallel()
	runOnForge(t, "testdata/forges", forgetest.RealGitea)
}

// TestMigrationToItsEnd needs no server on the loopback forges, but takes long there
// too, since lump keeps to each forge's pace.
func TestMigrationToItsEnd(t *testing.T) {
	t.Parallel()
	for _, kind := range append(forgetest.Kinds(), forgetest.RealGitea) {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			runOnForge(t, "testdata/migration", kind)
		})
	}
}
