package record

import (
	"bytes"
	"strings"

	"github.com/lump/lump/internal/giturl"
)

// Secret is a value that a Mask would hide, and the variable that holds it.
type Secret struct {
	Name  string
	Value []byte
}

// Secrets returns the secrets of NAME=value entries that have at least so many bytes.
func Secrets(env []string, shortest int) []Secret {
	all := NewMask(env)
	var secrets []Secret
	for _, entry := range env {
		// Most entries hold none, and a mask of each would be slow to make.
		if all.String(entry) == entry {
			continue
		}
		name, _, _ := strings.Cut(entry, "=")
		for _, value := range NewMask([]string{entry}).secrets {
			// The first and last lines of a key in PEM format are those of every such key.
			if len(value) >= shortest && !bytes.HasPrefix(value, []byte("-----")) {
				secrets = append(secrets, Secret{name, value})
			}
		}
	}
	return secrets
}

// LooksSecret reports whether a NAME=value entry has a secret's name, or a URL with credentials.
func LooksSecret(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return secretName().MatchString(name) || giturl.WithoutCredentials(value) != value
}
