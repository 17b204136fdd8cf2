// Package giturl reads the address of a git remote, in any of git's spellings, and
// works out which addresses git uses for a remote. Start at Parse and ReadRemote.
package giturl

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// Parse returns a remote's address as a URL without credentials. The short form
// "user@host:path" becomes an ssh URL. It returns false for a local path.
func Parse(remote string) (*url.URL, bool) {
	start, rest, hasColon := strings.Cut(remote, ":")
	if !hasColon || strings.Contains(start, "/") {
		return nil, false
	}
	if host, path, isIPv6 := strings.Cut(remote, "]:"); isIPv6 && strings.Contains(start, "[") {
		start, rest = host+"]", path
	}
	if !strings.HasPrefix(rest, "//") {
		return &url.URL{Scheme: "ssh", Host: withoutUser(start), Path: "/" + rest}, true
	}
	u, err := url.Parse(remote)
	if err != nil {
		// Git takes a password that is not escaped, which url.Parse refuses.
		u, err = url.Parse(start + "://" + withoutUser(rest[len("//"):]))
	}
	if err != nil {
		// The path is not escaped either, so take it as it stands.
		host, path, _ := strings.Cut(withoutUser(rest[len("//"):]), "/")
		return &url.URL{Scheme: start, Host: host, Path: "/" + path}, true
	}
	u.User = nil
	return u, true
}

func withoutUser(address string) string { return address[strings.LastIndexByte(address, '@')+1:] }

// signIn matches the start of a URL with a password, or with a name where that can be a token.
var signIn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\b(?:((?:https?|ftps?)://)[^/\s]*|([a-z][a-z0-9+.-]*://)[^/\s:]*:[^/\s]*)@`)
})

// WithoutCredentials returns text with the credentials taken out of each URL in it.
func WithoutCredentials(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return signIn().ReplaceAllString(text, "$1$2")
}

// Resolve returns a submodule's address. One that starts with "./" or "../" is relative to
// base, the address of the repository that holds it.
func Resolve(base, address string) string {
	if !strings.HasPrefix(address, "./") && !strings.HasPrefix(address, "../") {
		return address
	}
	folder := strings.TrimSuffix(base, "/") + "/"
	for {
		step, rest, _ := strings.Cut(address, "/")
		switch step {
		case "..":
			// In "host:name", the colon ends a folder too.
			folder = folder[:strings.LastIndexAny(strings.TrimSuffix(folder, "/"), "/:")+1]
		case ".":
		default:
			return folder + address
		}
		address = rest
	}
}
