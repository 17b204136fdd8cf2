package forge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// silenceLimit ends a request when the server sends nothing for too long, before
// its reply or in the middle of it. A reply that keeps coming may take any time.
type silenceLimit struct {
	base  http.RoundTripper
	limit time.Duration
}

func (s silenceLimit) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	timer := time.AfterFunc(s.limit, func() {
		cancel(fmt.Errorf("the server sent nothing for %v", s.limit))
	})
	defer timer.Stop()
	resp, err := s.base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		defer cancel(nil)
		return nil, withCause(ctx, err)
	}
	resp.Body = &watchedBody{ctx: ctx, cancel: cancel, body: resp.Body, timer: timer, limit: s.limit}
	return resp, nil
}

// withCause says why a request was cancelled, which Go's HTTP/2 client leaves out.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchedBody runs the timer only while a read waits, since the time between two
// reads is no silence of the server's.
type watchedBody struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser
	timer  *time.Timer
	limit  time.Duration
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	defer w.timer.Stop()
	n, err := w.body.Read(p)
	return n, withCause(w.ctx, err)
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
