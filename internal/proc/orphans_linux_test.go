package proc

import (
	"crypto/rand"
	"os"
	"os/exec"
	"testing"
)

func TestEndOrphansLetsGitFinish(t *testing.T) {
	id := rand.Text()
	start := func(tag, seconds string) *exec.Cmd {
		cmd := exec.Command("sleep", seconds)
		cmd.Env = append(os.Environ(), tagVariable+"="+id+tag)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		return cmd
	}
	quickGit, hungGit, step := start(".", "0.1"), start(".", "60"), start(".1.2.", "60")

	EndOrphans(id)

	if err := quickGit.Wait(); err != nil {
		t.Errorf("a git that was about to end was cut off: %v", err)
	}
	if hungGit.Wait() == nil {
		t.Error("a git that hangs was left to run")
	}
	if step.Wait() == nil {
		t.Error("a step was left to run")
	}
}
