package forge

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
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
