package proxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// A stream is a connection of which some bytes may have been read ahead.
type stream struct {
	conn net.Conn
	in   io.Reader
}

// tunnel answers a CONNECT.
func (p *Proxy) tunnel(w http.ResponseWriter, target Host) {
	server, err := p.dial(target)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		_ = server.conn.Close()
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n") // A failure ends the join at once.
	p.join(stream{client, buffered}, server)
}

// dial connects to a host, through the upstream proxy if there is one for it.
func (p *Proxy) dial(target Host) (stream, error) {
	via, err := p.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: target.String()}})
	if err != nil {
		return stream{}, err
	}
	if via == nil {
		var dialer net.Dialer
		conn, err := dialer.DialContext(p.ctx, "tcp", target.String())
		return stream{conn, conn}, err
	}
	switch via.Scheme {
	case "http", "https":
		return dialHTTP(p.ctx, via, target)
	case "socks5", "socks5h":
		return dialSOCKS(p.ctx, via, target)
	}
	return stream{}, fmt.Errorf("lump cannot go through the %s proxy %s; name an http, https or socks5 one in HTTPS_PROXY", via.Scheme, via.Host)
}

// dialHTTP connects to a host through an HTTP proxy.
func dialHTTP(ctx context.Context, via *url.URL, target Host) (stream, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", HostOf(via).String())
	if err != nil {
		return stream{}, err
	}
	if via.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: via.Hostname()})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	in := bufio.NewReader(conn)
	if err := askForTunnel(conn, in, via.User, target); err != nil {
		_ = conn.Close()
		return stream{}, fmt.Errorf("the proxy %s: %w", via.Host, err)
	}
	return stream{conn, in}, nil
}

func askForTunnel(out io.Writer, in *bufio.Reader, user *url.Userinfo, target Host) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(out); err != nil {
		return err
	}
	response, err := http.ReadResponse(in, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answers %s", response.Status)
	}
	return nil
}

// join copies both ways until both have ended, and closes the streams.
func (p *Proxy) join(a, b stream) {
	closeBoth := func() {
		_ = a.conn.Close()
		_ = b.conn.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(p.ctx, closeBoth)()
	pass := func(from, to stream) {
		_, err := io.Copy(to.conn, from.in)
		// One side may have said all, and still wait for the answer.
		half, ok := to.conn.(interface{ CloseWrite() error })
		if err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}
	var copying sync.WaitGroup
	copying.Go(func() { pass(a, b) })
	pass(b, a)
	copying.Wait()
}
