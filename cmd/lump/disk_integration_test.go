//go:build integration

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestFullDisk runs lump on a small file system, in a mount namespace of its own.
func TestFullDisk(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata/disk")) }
