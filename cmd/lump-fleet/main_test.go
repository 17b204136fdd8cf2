package main

import (
	"os/exec"
	"strings"
	"testing"
)

// The SDK adds milliseconds to each start of a program that links it.
func TestOnlyTheFleetLinksTemporal(t *testing.T) {
	for program, want := range map[string]bool{"../lump": false, "../lump-plan": false, ".": true} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Contains(string(out), "go.temporal.io/"); got != want {
			t.Errorf("%s links Temporal's SDK: %t, want %t", program, got, want)
		}
	}
}
