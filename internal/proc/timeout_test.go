package proc

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTimeoutActsAsADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := WithTimeout(t.Context(), 10100*time.Millisecond)
		defer cancel()
		<-ctx.Done()
		deadline, _ := ctx.Deadline()
		if time.Since(start) != 10100*time.Millisecond || !deadline.Equal(time.Now()) || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Errorf("ended after %s with %v", time.Since(start), ctx.Err())
		}
	})
}
