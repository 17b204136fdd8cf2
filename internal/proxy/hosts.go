package proxy

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A Host is an entry of the list of what may be reached.
type Host struct {
	// Name is an address, a name in small letters, or "*." and a domain for all names below it.
	Name string
	// Port is 0 for any.
	Port int
}

var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// ParseHost reads "example.com", "*.example.com", "example.com:443" or "[::1]:5432".
func ParseHost(text string) (Host, error) {
	invalid := fmt.Errorf("%q is no host; write it as example.com, *.example.com or localhost:5432", text)
	host := Host{Name: canonical(text)}
	if name, port, err := net.SplitHostPort(text); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return Host{}, invalid
		}
		host = Host{Name: canonical(name), Port: int(number)}
	}
	if _, err := netip.ParseAddr(host.Name); err != nil && !hostName.MatchString(host.Name) {
		return Host{}, invalid
	}
	return host, nil
}

// HostOf returns the host and the port that a URL leads to.
func HostOf(u *url.URL) Host {
	usual := "443"
	if u.Scheme == "http" {
		usual = "80"
	}
	port, _ := strconv.Atoi(cmp.Or(u.Port(), usual)) // A URL's port is digits.
	return Host{Name: canonical(u.Hostname()), Port: port}
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// String returns the host as ParseHost takes it.
func (h Host) String() string {
	if h.Port == 0 {
		return h.Name
	}
	return net.JoinHostPort(h.Name, strconv.Itoa(h.Port))
}

// covers reports whether the entry lets a connection to target through.
func (h Host) covers(target Host) bool {
	if h.Port != 0 && h.Port != target.Port {
		return false
	}
	if domain, isWildcard := strings.CutPrefix(h.Name, "*"); isWildcard {
		return strings.HasSuffix(target.Name, domain)
	}
	return h.Name == target.Name
}
