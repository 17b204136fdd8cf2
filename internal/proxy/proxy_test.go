package proxy

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
)

func TestWhatAnEntryCovers(t *testing.T) {
	for _, test := range []struct {
		entry, target string
		want          bool
	}{
		{"example.com", "example.com:443", true},
		{"Example.COM.", "example.com:8080", true},
		{"example.com", "www.example.com:443", false},
		{"example.com", "example.com.test:443", false},
		{"example.com:443", "example.com:443", true},
		{"example.com:443", "example.com:22", false},
		{"*.example.com", "a.b.example.com:443", true},
		{"*.example.com", "example.com:443", false},
		{"*.example.com", "badexample.com:443", false},
		{"::1", "[::1]:80", true},
		{"localhost", "127.0.0.1:80", false},
	} {
		entry, err := ParseHost(test.entry)
		if got := entry.covers(HostOf(&url.URL{Host: test.target})); got != test.want || err != nil {
			t.Errorf("%s covers %s: %v, %v", test.entry, test.target, got, err)
		}
	}
	for _, text := range []string{"", "*", "*example.com", "a.*.com", "https://example.com", "example.com/x", "a:0", "a:70000", "a b", "me@a"} {
		if host, err := ParseHost(text); err == nil {
			t.Errorf("%q reads as %v", text, host)
		}
	}
}

// start serves a proxy that allows some servers, and returns its URL.
func start(t *testing.T, upstream *url.URL, allowed ...*httptest.Server) (*Proxy, *url.URL) {
	t.Helper()
	var hosts []Host
	for _, server := range allowed {
		hosts = append(hosts, HostOf(&url.URL{Host: server.Listener.Addr().String()}))
	}
	p := newProxy(hosts, http.ProxyURL(upstream))
	t.Cleanup(p.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.Serve(listener)
	return p, &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

// get returns what a client gets from a server through a proxy, or its error.
func get(server *httptest.Server, via *url.URL) string {
	transport := server.Client().Transport.(*http.Transport).Clone()
	transport.Proxy = http.ProxyURL(via)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get(server.URL + "/path?a=1;b")
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.Status + " " + string(body)
}

func TestPlainRequestsAndTunnels(t *testing.T) {
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		listed, other := newServer(echo), newServer(echo)
		defer listed.Close()
		defer other.Close()
		const passed = "200 OK /path?a=1;b"

		p, address := start(t, nil, listed)
		if got := get(listed, address); got != passed {
			t.Errorf("%s gives %s", listed.URL, got)
		}
		for range 2 {
			if got := get(other, address); !strings.Contains(got, "Forbidden") {
				t.Errorf("%s gives %s", other.URL, got)
			}
		}
		if got := p.TakeRefused(); !slices.Equal(got, []string{other.Listener.Addr().String()}) || p.TakeRefused() != nil {
			t.Errorf("the refused hosts are %v", got)
		}

		// With the first proxy as the machine's own, a second gets only as far as that allows.
		_, behind := start(t, address, listed, other)
		if got := get(listed, behind); got != passed {
			t.Errorf("behind a proxy, %s gives %s", listed.URL, got)
		}
		if got := get(other, behind); got == passed || len(p.TakeRefused()) != 1 {
			t.Errorf("%s was not asked for through the machine's proxy: %s", other.URL, got)
		}
	}
}
