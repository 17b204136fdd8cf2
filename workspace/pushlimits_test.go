package workspace

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestNoMinuteHasTooManyPushes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		most := rapid.IntRange(1, 6).Draw(t, "most")
		gate := &pushGate{limits: PushLimits{PerMinute: most}}
		var now time.Time
		var turns []time.Time
		for i, pause := range rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "pauses") {
			now = now.Add(time.Duration(pause) * time.Second)
			turn := gate.nextTurn(now)
			turns = append(turns, turn)
			switch {
			case turn.Before(now), i < most && turn.After(now):
				t.Fatalf("push %d, asked at %v, goes at %v", i, now, turn)
			case i >= most && turn.Sub(turns[i-most]) <= time.Minute:
				t.Fatalf("push %d is within a minute of push %d", i, i-most)
			}
		}
	})
}
