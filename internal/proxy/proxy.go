// Package proxy is a sandbox's only way out: an HTTP proxy that lets listed hosts
// through, and remembers those that it refused. It decrypts nothing.
//
// Start at [New], then [Proxy.Serve] and [Proxy.Forward].
package proxy

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
)

// A Proxy is safe for concurrent use.
type Proxy struct {
	allowed []Host
	// upstream names the proxy, if any, through which this machine reaches a host.
	upstream  func(*http.Request) (*url.URL, error)
	transport *http.Transport

	// ctx ends with Close, and with it every listener and connection.
	ctx     context.Context
	cancel  context.CancelFunc
	serving sync.WaitGroup

	mu      sync.Mutex // guards refused
	refused []string
}

// New returns a proxy that serves nothing yet. It goes through the proxy that lump's
// own environment names, if there is one.
func New(allowed []Host) *Proxy { return newProxy(allowed, http.ProxyFromEnvironment) }

func newProxy(allowed []Host, upstream func(*http.Request) (*url.URL, error)) *Proxy {
	ctx, cancel := context.WithCancel(context.Background())
	return &Proxy{
		allowed:   allowed,
		upstream:  upstream,
		transport: &http.Transport{Proxy: upstream, DisableCompression: true},
		ctx:       ctx,
		cancel:    cancel,
	}
}

// quiet drops the complaints of net/http about clients, which would reach the terminal.
var quiet = log.New(io.Discard, "", 0)

// Serve answers requests on a listener, until Close.
func (p *Proxy) Serve(listener net.Listener) {
	server := &http.Server{Handler: http.HandlerFunc(p.answer), ErrorLog: quiet}
	context.AfterFunc(p.ctx, func() { _ = server.Close() })
	p.serving.Go(func() { _ = server.Serve(listener) })
}

// Forward joins each connection of a listener to a host, until Close. It serves
// programs that speak no HTTP, or use no proxy for loopback.
func (p *Proxy) Forward(listener net.Listener, to Host) {
	context.AfterFunc(p.ctx, func() { _ = listener.Close() })
	p.serving.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.serving.Go(func() {
				defer client.Close()
				if server, err := p.dial(to); err == nil {
					p.join(stream{client, client}, server)
				}
			})
		}
	})
}

// Close ends all listeners and connections.
func (p *Proxy) Close() {
	p.cancel()
	p.serving.Wait()
	p.transport.CloseIdleConnections()
}

// TakeRefused returns the hosts that were refused since the last call, the latest first.
func (p *Proxy) TakeRefused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	refused := p.refused
	p.refused = nil
	return refused
}

func (p *Proxy) answer(w http.ResponseWriter, r *http.Request) {
	target := HostOf(r.URL)
	_, malformed := ParseHost(target.String())
	switch {
	case malformed != nil:
		http.Error(w, "this is the proxy of lump's sandbox, and the request names no host", http.StatusBadRequest)
	case !slices.ContainsFunc(p.allowed, func(h Host) bool { return h.covers(target) }):
		p.refuse(w, target)
	case r.Method == http.MethodConnect:
		p.tunnel(w, target)
	default:
		relay := httputil.ReverseProxy{
			Rewrite:       func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
			Transport:     p.transport,
			FlushInterval: -1,
			ErrorLog:      quiet,
		}
		relay.ServeHTTP(w, r)
	}
}

func (p *Proxy) refuse(w http.ResponseWriter, target Host) {
	if target.Port == 80 || target.Port == 443 {
		target.Port = 0
	}
	name := target.String()
	p.noteRefused(name)
	http.Error(w, fmt.Sprintf(`lump's sandbox does not allow %s; it is not in "sandbox.network"`, name), http.StatusForbidden)
}

func (p *Proxy) noteRefused(name string) {
	const most = 100
	p.mu.Lock()
	defer p.mu.Unlock()
	others := slices.DeleteFunc(p.refused, func(other string) bool { return other == name })
	p.refused = slices.Insert(others[:min(len(others), most)], 0, name)
}
