package forge

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const (
	maxTries = 5
	// maxWait is the longest that a rate limit is waited out. Past it the
	// request fails, and the next run opens what is missing.
	maxWait    = 5 * time.Minute
	maxSilence = 2 * time.Minute
)

// transport is the one place where requests are paced and tried again. The
// clients' own mechanisms are off, so that all services behave alike.
type transport struct {
	base  http.RoundTripper
	pace  time.Duration // the least time between two writes
	sleep func(context.Context, time.Duration) error

	// mu guards lastWrite. It is held for the whole of a write, so that writes go one at a time.
	mu        sync.Mutex
	lastWrite time.Time
}

func newTransport(sleep func(context.Context, time.Duration) error) *transport {
	base := silenceLimit{base: http.DefaultTransport, limit: maxSilence}
	return &transport{base: base, sleep: sleep}
}

func (t *transport) client() *http.Client {
	return &http.Client{Transport: t, CheckRedirect: checkRedirect}
}

// checkRedirect refuses a redirect that would send the token to another server or
// over plain HTTP, and one that would turn a write into a read that seems to succeed.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	downgraded := first.URL.Scheme == "https" && req.URL.Scheme != "https"
	if req.URL.Host != first.URL.Host || downgraded || req.Method != first.Method {
		return &redirectError{to: req.URL.Redacted()}
	}
	if len(via) >= 10 {
		return errors.New("the server redirects in a circle")
	}
	return nil
}

// readKey marks the context of a POST that changes nothing.
type readKey struct{}

func asRead(ctx context.Context) context.Context { return context.WithValue(ctx, readKey{}, true) }

func isRead(req *http.Request) bool {
	return req.Method == http.MethodGet || req.Context().Value(readKey{}) != nil
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	if !isRead(req) {
		t.mu.Lock()
		defer t.mu.Unlock()
		if err := t.sleep(ctx, time.Until(t.lastWrite.Add(t.pace))); err != nil {
			return nil, err
		}
		defer func() { t.lastWrite = time.Now() }()
	}
	for try := 1; ; try++ {
		resp, err := t.base.RoundTrip(req)
		if err != nil {
			return nil, err
		}
		markSecondaryLimit(resp)
		delay, again := retryDelay(isRead(req), resp, try)
		replayable := req.Body == nil || req.GetBody != nil
		if !again || !replayable || try == maxTries || delay > maxWait {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err := t.sleep(ctx, delay); err != nil {
			return nil, err
		}
		req = req.Clone(ctx)
		if req.Body != nil {
			req.Body, err = req.GetBody()
			if err != nil {
				return nil, err
			}
		}
	}
}

// markSecondaryLimit gives Retry-After to the rate limits that GitHub may announce
// only in its message, and for which it asks for a minute's wait.
func markSecondaryLimit(resp *http.Response) {
	_, told := askedDelay(resp.Header)
	if told || !mayBeLimit(resp.StatusCode) {
		return
	}
	body := bufio.NewReader(resp.Body)
	start, _ := body.Peek(body.Size())
	if bytes.Contains(start, []byte("secondary rate limit")) || bytes.Contains(start, []byte("was submitted too quickly")) {
		resp.Header.Set("Retry-After", "60")
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
}

func mayBeLimit(status int) bool {
	return status == http.StatusForbidden || status == http.StatusUnprocessableEntity || status == http.StatusTooManyRequests
}

// retryDelay says whether a reply is worth another try, and after how long.
func retryDelay(isRead bool, resp *http.Response, try int) (time.Duration, bool) {
	backoff := time.Second << (try - 1)
	asked, limited := askedDelay(resp.Header)
	switch resp.StatusCode {
	case http.StatusForbidden, http.StatusUnprocessableEntity:
		// GitHub sends its rate limits as 403 and 422 too; only the headers tell them from a refusal.
		return asked, limited
	case http.StatusTooManyRequests:
		if !limited {
			// Some of GitLab's limits come with no header, and are counted by the minute.
			asked = time.Minute
		}
		return max(asked, backoff), true
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		// The server may have carried out a write, so only a read is repeated.
		return max(asked, backoff), isRead
	}
	return 0, false
}

// askedDelay reads how long the server asks its client to wait.
func askedDelay(h http.Header) (time.Duration, bool) {
	after := h.Get("Retry-After")
	if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	if date, err := http.ParseTime(after); err == nil {
		return time.Until(date), true
	}
	for _, prefix := range []string{"X-RateLimit-", "RateLimit-"} {
		reset, err := strconv.ParseInt(h.Get(prefix+"Reset"), 10, 64)
		if err == nil && h.Get(prefix+"Remaining") == "0" {
			return max(time.Until(time.Unix(reset, 0)), time.Second), true
		}
	}
	return 0, false
}
