package worker

import (
	"context"
	"io"
	"sync"
	"testing"
	"time"
)

func TestStateOfAStartingWorkerIsNeverThatOfTheLast(t *testing.T) {
	c := newControl(t)
	for round := range 20 {
		last := State{PID: -1, Started: time.Unix(1, 0), Running: round%2 == 0}
		if err := c.save(last); err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() {
			defer stop()
			w := &Worker{Repo: c.Repo, Echo: io.Discard, Settings: Settings{Cron: "0 0 29 2 *"}}
			if err := w.Run(ctx); err != nil {
				t.Error(err)
			}
		})
		var s State
		var err error
		for !s.Running && err == nil && ctx.Err() == nil {
			s, err = c.State()
			if s.Killed && !last.Running {
				t.Error("a worker that is starting counts as killed")
			}
		}
		stop()
		running.Wait()
		if err != nil || s.PID == last.PID {
			t.Fatalf("got process %d, %v", s.PID, err)
		}
	}
}
