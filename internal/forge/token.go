package forge

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lump/lump/internal/proc"
)

// ErrNoToken means that the forge is known and its token is not set.
var ErrNoToken = errors.New("no token")

// tokenVariables returns those that may hold a server's token, the first to count first.
// The kind's own variables name no host, so they count only with isHome.
func (k kind) tokenVariables(a address, isHome bool) []string {
	variables := []string{a.tokenVariable()}
	if isHome {
		variables = append(variables, k.variables...)
	}
	return variables
}

// findToken returns the token for a server, and where it is from, as in "the token
// in GITEA_TOKEN".
func (k kind) findToken(ctx context.Context, a address, isHome bool) (token, source string, err error) {
	advised := a.tokenVariable()
	if isHome {
		advised = k.variables[0]
	}
	for _, variable := range k.tokenVariables(a, isHome) {
		if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
			return token, "in " + variable, nil
		}
	}
	missing := fmt.Errorf("%w for %s at %s; set %s to one with %s", ErrNoToken, k.title, a.server, advised, k.scope)
	if !k.hasGH {
		return "", "", missing
	}
	if token := askGH(ctx, a.host()); token != "" {
		return token, "from `gh auth token`", nil
	}
	return "", "", fmt.Errorf("%w, or sign in with `gh auth login --hostname %s`", missing, a.host())
}

// tokenVariable returns the variable that holds a token for this server alone. A hyphen
// becomes two underscores, so that a-b.example and a.b.example have different ones.
func (a address) tokenVariable() string {
	return "LUMP_TOKEN_" + strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' {
			return c
		}
		return '_'
	}, strings.ToUpper(strings.ReplaceAll(a.hostAndPort(), "-", "__")))
}

// askGH returns the token that GitHub's own program has for a host. It returns "" if
// gh is not installed or not signed in there. Without the host's name, gh would give
// the token of its default host, which this server must not see.
func askGH(ctx context.Context, host string) string {
	var out strings.Builder
	// gh may wait for a person to unlock the system's keyring.
	launcher := proc.Launcher{Timeout: time.Minute}
	if err := launcher.Run(ctx, proc.Cmd{Argv: []string{"gh", "auth", "token", "--hostname", host}, Stdout: &out}); err != nil {
		return ""
	}
	return strings.TrimSpace(out.String())
}
