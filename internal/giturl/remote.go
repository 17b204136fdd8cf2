package giturl

import (
	"os"
	"path"
	"slices"
	"strings"
)

// Address is one URL of a remote.
type Address struct {
	// Written is as git's configuration has it. Used is what git contacts, after
	// insteadOf or pushInsteadOf.
	Written, Used string
}

// Remote is where git fetches from and pushes to under one name. It is zero if
// there is no such remote.
type Remote struct {
	Fetch Address
	Push  []Address
}

// ReadRemote works out a remote's addresses by git's rules. Each entry of config is
// a key, a newline and a value, as `git config --list -z` prints them.
func ReadRemote(config []string, name string) Remote {
	urls := valuesOf(config, "remote."+name+".url")
	if len(urls) == 0 {
		return Remote{}
	}
	fetch := func(url string) Address {
		used, _ := rewrite(config, "insteadof", url)
		return Address{Written: url, Used: used}
	}
	remote := Remote{Fetch: fetch(urls[0])}

	// Git pushes to the first of these three lists that is not empty.
	var explicit, rewritten, plain []Address
	for _, url := range valuesOf(config, "remote."+name+".pushurl") {
		explicit = append(explicit, fetch(url))
	}
	for _, url := range urls {
		if used, ok := rewrite(config, "pushinsteadof", url); ok {
			rewritten = append(rewritten, Address{Written: url, Used: used})
		}
		plain = append(plain, fetch(url))
	}
	switch {
	case len(explicit) > 0:
		remote.Push = explicit
	case len(rewritten) > 0:
		remote.Push = rewritten
	default:
		remote.Push = plain
	}
	return remote
}

// valuesOf returns the values of a key. An empty one drops those before it.
func valuesOf(config []string, key string) []string {
	var values []string
	for _, entry := range config {
		value, ok := strings.CutPrefix(entry, key+"\n")
		if ok && value == "" {
			values = nil
		} else if ok {
			values = append(values, value)
		}
	}
	return values
}

// ForPush returns what pushInsteadOf makes of an address, or else what insteadOf does.
func ForPush(config []string, url string) string {
	if used, ok := rewrite(config, "pushinsteadof", url); ok {
		return used
	}
	used, _ := rewrite(config, "insteadof", url)
	return used
}

// Diverts reports whether a rule, if it were the only one, would send a push to another repository than config does.
func Diverts(config []string, rule, url string) bool {
	used := ForPush([]string{rule}, url)
	_, prefix, _ := strings.Cut(rule, "\n")
	return strings.HasPrefix(url, prefix) && !Same(used, ForPush(config, url))
}

// IsRule reports whether an entry of config is one that rewrites addresses.
func IsRule(entry string) bool { return strings.HasPrefix(entry, "url.") }

// rewrite applies the rule url.BASE.VARIABLE that matches the most of a URL.
func rewrite(config []string, variable, url string) (rewritten string, matched bool) {
	rewritten = url
	longest := -1
	for _, entry := range config {
		key, prefix, _ := strings.Cut(entry, "\n")
		key, inSection := strings.CutPrefix(key, "url.")
		base, isRule := strings.CutSuffix(key, "."+variable)
		if inSection && isRule && len(prefix) > longest && strings.HasPrefix(url, prefix) {
			rewritten = base + url[len(prefix):]
			longest = len(prefix)
		}
	}
	return rewritten, longest >= 0
}

// Home returns the push address that counts: the repository that git fetches from if
// that is among them, and else the first. Any others are taken for mirrors.
func (r Remote) Home() Address {
	i := slices.IndexFunc(r.Push, func(a Address) bool { return Same(a.Used, r.Fetch.Used) })
	switch {
	case i >= 0:
		return r.Push[i]
	case len(r.Push) > 0:
		return r.Push[0]
	}
	return Address{}
}

// PushesElsewhere reports whether a fetch does not show what was pushed, as when
// the push address is a fork.
func (r Remote) PushesElsewhere() bool {
	home := r.Home().Used
	// People forbid pushes with an address such as "no_push", where nothing can be read either.
	isPlaceholder := home == os.DevNull || !strings.ContainsAny(home, "/:.")
	return !isPlaceholder && !Same(home, r.Fetch.Used)
}

// Same reports whether two addresses surely name one repository, by whatever
// protocol and credentials.
func Same(a, b string) bool {
	first, firstIsURL := Parse(a)
	second, secondIsURL := Parse(b)
	if !firstIsURL || !secondIsURL {
		return tidyPath(a) == tidyPath(b)
	}
	// Each protocol has its own port, so ports tell servers apart only within one.
	samePort := first.Scheme != second.Scheme || first.Port() == second.Port()
	return samePort && strings.EqualFold(first.Hostname(), second.Hostname()) && tidyPath(first.Path) == tidyPath(second.Path)
}

// Identity returns a repository's server and path, without the credentials, the protocol
// and the ".git" that may differ from one spelling of its address to the next.
func Identity(address string) string {
	u, isURL := Parse(address)
	if !isURL || u.Host == "" {
		return path.Clean(strings.TrimPrefix(address, "file://"))
	}
	return strings.ToLower(u.Host) + tidyPath(u.Path)
}

func tidyPath(p string) string {
	return strings.TrimSuffix(path.Clean(strings.TrimPrefix(p, "file://")), ".git")
}
