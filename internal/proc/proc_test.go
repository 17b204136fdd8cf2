package proc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestExitCodes(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(text, []byte("words"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, argv := range map[int][]string{
		3: shellArgv(nil, "exit 3"), 1: shellArgv(nil, "false; true"), 137: shellArgv(nil, "kill -9 $$"), 127: {"no-such-program"}, 126: {text},
	} {
		err := Launcher{}.Run(t.Context(), Cmd{Argv: argv})
		if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != want {
			t.Errorf("%q: %v, want exit code %d", argv, err, want)
		}
	}
}

// onLine calls a function with each write.
type onLine func(string)

func (f onLine) Write(p []byte) (int, error) {
	f(strings.TrimSpace(string(p)))
	return len(p), nil
}

func TestAGroupThatIgnoresTermIsKilled(t *testing.T) {
	t.Parallel()
	cause := errors.New("enough")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	leader := 0
	err := Launcher{}.Run(ctx, Cmd{Script: `trap "" TERM; sleep 600 & echo $$; wait`, Stdout: onLine(func(line string) {
		leader, _ = strconv.Atoi(line)
		cancel(cause)
	})})
	if !errors.Is(err, cause) || leader == 0 || len(liveGroups(leader)) > 0 {
		t.Errorf("Run = %v, and group %d has %v left", err, leader, liveGroups(leader))
	}
}

func TestCleaningUpAfterTermIsNotCutShort(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &Clip{Head: 100}
	err := Launcher{}.Run(ctx, Cmd{
		Script: `trap 'sleep 0.2 && echo cleaned; exit' TERM; echo ready >&2; while :; do :; done`,
		Stdout: out, Stderr: onLine(func(string) { cancel() }),
	})
	if !errors.Is(err, context.Canceled) || out.String() != "cleaned\n" {
		t.Errorf("Run = %v, and the trap printed %q", err, out)
	}
}

func TestABackgroundChildHoldsNeitherStdinNorStdout(t *testing.T) {
	var group Group
	out := &Clip{Head: 1 << 20}
	err := Launcher{}.Run(t.Context(), Cmd{
		Script: `sleep 600 <&0 & echo $$; head -c 300000 /dev/zero`,
		Stdin:  strings.Repeat("x", 1<<20), Stdout: out, Group: &group,
	})
	line, rest, _ := strings.Cut(out.String(), "\n")
	leader, _ := strconv.Atoi(line)
	if err != nil || len(rest) != 300000 || len(liveGroups(leader)) != 1 {
		t.Errorf("Run = %v with %d bytes, and %v still runs", err, len(rest), liveGroups(leader))
	}
	group.End()
	if len(liveGroups(leader)) > 0 {
		t.Error("the child outlived its group")
	}
}

func TestSilenceIsAFailure(t *testing.T) {
	err := Launcher{}.Run(t.Context(), Cmd{Script: `trap "exit 0" TERM; sleep 600 & wait`, IdleTimeout: 50 * time.Millisecond})
	if !errors.Is(err, errIdle) {
		t.Errorf("Run = %v", err)
	}
}

func TestClipKeepsBothEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		clip := &Clip{Head: rapid.IntRange(0, 9).Draw(t, "head"), Tail: rapid.IntRange(0, 9).Draw(t, "tail")}
		var all string
		for _, piece := range rapid.SliceOf(rapid.StringMatching(`[a-z]{0,25}`)).Draw(t, "writes") {
			_, _ = clip.Write([]byte(piece))
			all += piece
		}
		want := all
		if dropped := len(all) - clip.Head - clip.Tail; dropped > 0 {
			want = all[:clip.Head] + "\n[… " + strconv.Itoa(dropped) + " bytes left out …]\n" + all[len(all)-clip.Tail:]
		}
		if got := clip.String(); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
