//go:build integration

package main

import (
	"testing"

	"github.com/lump/lump/internal/forge/forgetest"
)

func TestForgesOnRealGitea(t *testing.T) { runOnForge(t, "testdata/forges", forgetest.RealGitea) }
