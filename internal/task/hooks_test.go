package task

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestRestoredVerifierRuns(t *testing.T) {
	for _, damage := range []string{
		"chmod -x verify.sh",
		"echo true >new && mv new verify.sh",
		"echo true >verify.sh && chmod 444 verify.sh",
		"rm verify.sh",
	} {
		project := t.TempDir()
		path := filepath.Join(project, lumpDir, "hooks", "verify.sh")
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte("#!/bin/sh\necho DONE\n"), 0o755); err != nil {
			t.Fatal(err)
		}
		verifier, err := findHook(project, "verify.sh")
		if err != nil {
			t.Fatal(err)
		}
		agent := exec.CommandContext(t.Context(), "sh", "-c", damage)
		agent.Dir = filepath.Dir(path)
		if err := agent.Run(); err != nil {
			t.Fatal(err)
		}
		if restored, err := verifier.Restore(t.Context()); err != nil || len(restored) != 1 {
			t.Errorf("after %q, it restored %v: %v", damage, restored, err)
		}
		if out, err := exec.CommandContext(t.Context(), path).Output(); string(out) != "DONE\n" {
			t.Errorf("after %q, the verifier prints %q: %v", damage, out, err)
		}
	}
}
