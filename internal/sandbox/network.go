package sandbox

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/lump/lump/internal/proxy"
)

// hosts returns all that a limited network reaches.
func (p Policy) hosts() []proxy.Host {
	hosts := slices.Clone(p.Hosts)
	for _, agent := range p.Agents {
		hosts = append(hosts, agent.Hosts...)
	}
	return hosts
}

// loopbackNames lead to the sandbox's own servers, and not to the machine's.
var loopbackNames = []string{"localhost", "127.0.0.1", "::1"}

// firstFreePort is the lowest that a process with no capabilities can listen on.
const firstFreePort = 1024

// connect gives a sandbox that has no network its ways out, and returns the variables
// that tell programs of them. A port of the machine's loopback appears as the same port
// inside, for any protocol. All else goes through the proxy.
func (s *Sandbox) connect(hosts []proxy.Host) ([]string, error) {
	s.proxy = proxy.New(hosts)
	direct := slices.Clone(loopbackNames)
	forwarded := map[string]bool{}
	for _, host := range hosts {
		switch {
		case !slices.Contains(loopbackNames, host.Name):
		case host.Port < firstFreePort:
			direct = slices.DeleteFunc(direct, func(name string) bool { return name == host.Name })
		default:
			address := net.JoinHostPort(strings.Replace(host.Name, "localhost", "127.0.0.1", 1), strconv.Itoa(host.Port))
			if forwarded[address] {
				continue
			}
			forwarded[address] = true
			listener, err := s.spawner.Listen(address)
			if err != nil {
				return nil, err
			}
			s.proxy.Forward(listener, host)
		}
	}
	listener, err := s.spawner.Listen("127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.proxy.Serve(listener)
	env := []string{"NO_PROXY=" + strings.Join(direct, ","), "no_proxy=" + strings.Join(direct, ",")}
	for _, name := range proxyVariables {
		env = append(env, fmt.Sprintf("%s=http://%s", name, listener.Addr()))
	}
	return env, nil
}

// TakeRefused returns the hosts that the proxy has refused since the last call, the latest first.
func (s *Sandbox) TakeRefused() []string {
	if s.proxy == nil {
		return nil
	}
	return s.proxy.TakeRefused()
}
