package outage

import (
	"errors"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	// A small letter is a blank turn of that command, and a capital one that works.
	// Each blank turn ends up undecided, the agent's fault or the context's.
	for turns, want := range map[string]string{
		"xx":     "??",
		"xxx":    "aaa",
		"xxxx":   "aaaa",
		"xxXx":   "cc?",
		"xxxXxX": "aaac",
		"xYxYx":  "aaa",
		"xyxy":   "????",
	} {
		var streaks Streaks
		var of []*Streak
		for _, letter := range strings.Split(turns, "") {
			if command := strings.ToLower(letter); command != letter {
				streaks.End(command)
				continue
			}
			streak, err := streaks.Add(letter, &BlankTurn{Err: errors.New("exit status 1"), Said: "no way"})
			if stops := err != nil && strings.Contains(err.Error(), `"no way"`); stops != (streak.Verdict() == AgentsFault) {
				t.Errorf("%s: verdict %d with the error %v", turns, streak.Verdict(), err)
			}
			of = append(of, streak)
		}
		var got []byte
		for _, streak := range of {
			got = append(got, "?ac"[streak.Verdict()])
		}
		if string(got) != want {
			t.Errorf("%s: got %s, want %s", turns, got, want)
		}
	}
}
