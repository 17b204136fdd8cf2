package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"

	netproxy "golang.org/x/net/proxy"
)

// dialSOCKS connects to a host through a SOCKS 5 proxy, which also looks up its name.
func dialSOCKS(ctx context.Context, via *url.URL, target Host) (stream, error) {
	var dialer net.Dialer
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), "1080")))
	if err != nil {
		return stream{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// The library gets a connection that is open already, because one that it made
	// itself could not be closed in one direction only.
	socks, err := netproxy.FromURL(via, connected{conn})
	if err == nil {
		_, err = socks.Dial("tcp", target.String())
	}
	if err != nil {
		_ = conn.Close()
		return stream{}, fmt.Errorf("the proxy %s: %w", via.Host, err)
	}
	return stream{conn, conn}, nil
}

// connected is a dialer that has its connection already.
type connected struct{ conn net.Conn }

func (c connected) Dial(string, string) (net.Conn, error) { return c.conn, nil }
