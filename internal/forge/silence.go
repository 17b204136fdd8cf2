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
	stop := func() {
		timer.Stop()
		cancel(nil)
	}
	resp, err := s.base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		defer stop()
		return nil, withCause(ctx, err)
	}
	resp.Body = &watchedBody{ctx: ctx, body: resp.Body, restart: func() { timer.Reset(s.limit) }, stop: stop}
	return resp, nil
}

// withCause says why a request was cancelled, which Go's HTTP/2 client leaves out.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// watchedBody restarts the count of silence with each read, and stops it when closed.
type watchedBody struct {
	ctx     context.Context
	body    io.ReadCloser
	restart func()
	stop    func()
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.restart()
	n, err := w.body.Read(p)
	return n, withCause(w.ctx, err)
}

func (w *watchedBody) Close() error {
	defer w.stop()
	return w.body.Close()
}
