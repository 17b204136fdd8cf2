package proxy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
)

// serveEach calls answer for each connection to a new loopback address, which it returns.
func serveEach(t *testing.T, answer func(*net.TCPConn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			serving.Go(func() {
				defer conn.Close()
				answer(conn.(*net.TCPConn))
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return listener.Addr().String()
}

// startSOCKS serves SOCKS 5 (RFC 1928 and 1929) for the user "me" with the password
// "secret". It connects only to target, and returns its own address.
func startSOCKS(t *testing.T, target string) string {
	t.Helper()
	return serveEach(t, func(client *net.TCPConn) {
		in := bufio.NewReader(client)
		read := func(n byte) []byte {
			data := make([]byte, n)
			_, _ = io.ReadFull(in, data)
			return data
		}
		counted := func() string { return string(read(read(1)[0])) }

		if version := read(1)[0]; version != 5 {
			return
		}
		counted() // The methods of signing in.
		_, _ = client.Write([]byte{5, 2})
		read(1)
		if counted()+":"+counted() != "me:secret" {
			_, _ = client.Write([]byte{1, 1})
			return
		}
		_, _ = client.Write([]byte{1, 0})

		read(4) // The version, the command, a reserved byte and the kind of address.
		if asked := fmt.Sprint(net.IP(read(4)), ":", binary.BigEndian.Uint16(read(2))); asked != target {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		_, _ = client.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		var copying sync.WaitGroup
		copying.Go(func() {
			_, _ = io.Copy(server, in)
			_ = server.(*net.TCPConn).CloseWrite()
		})
		_, _ = io.Copy(client, server)
		_ = client.CloseWrite()
		copying.Wait()
	})
}

func TestBehindASOCKSProxy(t *testing.T) {
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hello") })
	for _, newServer := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		server := newServer(hello)
		t.Cleanup(server.Close)
		socks := startSOCKS(t, server.Listener.Addr().String())
		for _, scheme := range []string{"socks5", "socks5h"} {
			_, address := start(t, &url.URL{Scheme: scheme, Host: socks, User: url.UserPassword("me", "secret")}, server)
			if got := get(server, address); got != "200 OK hello" {
				t.Errorf("through %s, %s gives %s", scheme, server.URL, got)
			}
		}
		_, address := start(t, &url.URL{Scheme: "socks5", Host: socks, User: url.UserPassword("me", "wrong")}, server)
		if got := get(server, address); !strings.Contains(got, "Bad Gateway") {
			t.Errorf("with a wrong password, %s gives %s", server.URL, got)
		}
	}
}

func TestAnswerAfterTheClientHasSaidAllComesThroughSOCKS(t *testing.T) {
	target := serveEach(t, func(conn *net.TCPConn) {
		said, _ := io.ReadAll(conn)
		_, _ = conn.Write(said)
	})
	p := newProxy(nil, http.ProxyURL(&url.URL{Scheme: "socks5", Host: startSOCKS(t, target), User: url.UserPassword("me", "secret")}))
	t.Cleanup(p.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p.Forward(listener, HostOf(&url.URL{Host: target}))

	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "hello")
	_ = conn.(*net.TCPConn).CloseWrite()
	if got, err := io.ReadAll(conn); string(got) != "hello" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestUnknownKindOfProxyIsNamed(t *testing.T) {
	address := serveEach(t, func(*net.TCPConn) {})
	p := newProxy(nil, http.ProxyURL(&url.URL{Scheme: "socks4", Host: address}))
	t.Cleanup(p.Close)
	if _, err := p.dial(HostOf(&url.URL{Host: address})); !strings.Contains(fmt.Sprint(err), "socks4") {
		t.Errorf("got %v", err)
	}
}
