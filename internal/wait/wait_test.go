package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("enough")
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Hour, cause)
		defer cancel()
		start := time.Now()
		if err := Sleep(ctx, time.Minute); err != nil || time.Since(start) != time.Minute {
			t.Errorf("a short sleep ended after %s with %v", time.Since(start), err)
		}
		if err := Sleep(ctx, 2*time.Hour); !errors.Is(err, cause) || time.Since(start) != time.Hour {
			t.Errorf("a long sleep ended after %s with %v", time.Since(start), err)
		}
	})
}
