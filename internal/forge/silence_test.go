package forge

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestSilentServerEndsTheRequest(t *testing.T) {
	for name, begin := range map[string]func(http.ResponseWriter){
		"before the reply": func(http.ResponseWriter) {},
		"in the middle of it": func(w http.ResponseWriter) {
			_, _ = io.WriteString(w, `{"number":`)
			_ = http.NewResponseController(w).Flush()
		},
	} {
		for protocol, http2 := range map[string]bool{"HTTP 1": false, "HTTP 2": true} {
			t.Run(name+", "+protocol, func(t *testing.T) {
				server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					begin(w)
					// A handler that returned when the client hangs up could still complete its reply.
					<-t.Context().Done()
				}))
				server.EnableHTTP2 = http2
				server.StartTLS()
				t.Cleanup(server.Close)
				client := &http.Client{Transport: silenceLimit{base: server.Client().Transport, limit: 100 * time.Millisecond}}
				req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL, nil)
				must(t, err)

				resp, err := client.Do(req)
				if err == nil {
					defer resp.Body.Close()
					_, err = io.ReadAll(resp.Body)
				}
				contains(t, fmt.Sprint(err), "the server sent nothing for 100ms")
			})
		}
	}
}

// pipedReply answers any request with what is written to a pipe, until the request is cancelled.
type pipedReply struct{ body *io.PipeReader }

func (p pipedReply) RoundTrip(req *http.Request) (*http.Response, error) {
	context.AfterFunc(req.Context(), func() { _ = p.body.Close() })
	return &http.Response{Body: p.body}, nil
}

func TestOnlyTheServersSilenceCounts(t *testing.T) {
	const limit = time.Minute
	for name, pause := range map[string]struct{ server, client time.Duration }{
		"a reply that keeps coming": {server: limit - time.Second},
		"a slow reader":             {client: 2 * limit},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const pieces = 3
				body, server := io.Pipe()
				var sending sync.WaitGroup
				defer sending.Wait()
				sending.Go(func() {
					for range pieces {
						time.Sleep(pause.server)
						_, _ = io.WriteString(server, "x")
					}
				})
				req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
				resp, err := silenceLimit{base: pipedReply{body}, limit: limit}.RoundTrip(req)
				must(t, err)
				defer resp.Body.Close()

				for range pieces {
					time.Sleep(pause.client)
					_, err := resp.Body.Read(make([]byte, 1))
					must(t, err)
				}
			})
		})
	}
}
