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

// findToken returns the token for a server, and where it is from, as in "the token
// in GITEA_TOKEN".
func (k kind) findToken(ctx context.Context, a address) (token, source string, err error) {
	for _, variable := range k.variables {
		if token := strings.TrimSpace(os.Getenv(variable)); token != "" {
			return token, "in " + variable, nil
		}
	}
	missing := fmt.Errorf("%w for %s at %s; set %s to one with %s", ErrNoToken, k.title, a.server, k.variables[0], k.scope)
	if !k.hasGH {
		return "", "", missing
	}
	if token := askGH(ctx, a.host()); token != "" {
		return token, "from `gh auth token`", nil
	}
	return "", "", fmt.Errorf("%w, or sign in with `gh auth login --hostname %s`", missing, a.host())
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
