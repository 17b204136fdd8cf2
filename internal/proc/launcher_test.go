package proc

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func TestLauncherGivesTheScopeAndTheShell(t *testing.T) {
	t.Setenv("LUMP_VAR_OUTER", "of another lump")
	launcher := Launcher{
		Shell: []string{"env", "SHELL_USED=mine", "sh"},
		Scope: &Scope{
			Lump: "job",
			Variables: []map[string]any{
				{"A": "lump", "LARGE": strings.Repeat("x", 1<<20), "BINARY": "a\x00b"},
				{"A": "step"},
			},
			Env:    map[string]string{"B": "<{NAME}>", "C": "lump"},
			Lookup: func(name string) (string, bool) { return strings.ToLower(name), true },
		},
	}
	var out strings.Builder
	err := launcher.Run(t.Context(), Cmd{
		Script: `echo $SHELL_USED $LUMP_NAME $LUMP_VAR_A $B $C ${LUMP_VAR_LARGE-no} ${LUMP_VAR_BINARY-no} ${LUMP_VAR_OUTER-no}`,
		Env:    []string{"C=child"},
		Stdout: &out,
	})
	if want := "mine job step <name> child no no no\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v; want %q", out.String(), err, want)
	}
}

func TestTimeOutSparesOnlyABackgroundChild(t *testing.T) {
	launcher := Launcher{Timeout: time.Nanosecond}
	if err := launcher.Run(t.Context(), Cmd{Script: "sleep 600"}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a child ended with %v; want a time-out", err)
	}
	if err := launcher.Run(t.Context(), Cmd{Script: "true", Background: true}); err != nil {
		t.Errorf("a background child ended with %v", err)
	}
}
