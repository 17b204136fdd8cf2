package stepgit

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/lump/lump/internal/giturl"
)

var (
	// secretKey matches the settings whose value is a credential, such as github.token.
	secretKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\.[^.]*(token|secret|password|passwd|pass|apikey|extraheader)$|^credential\.(.*\.)?helper$`)
	})
	// signInKey matches those that say how git gets a credential.
	signInKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^credential\.|^core\.(askpass|sshcommand)$|^http\.(.*\.)?(proxy|cookiefile|(proxy)?ssl(key|cert))$`)
	})
	storeFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`--file[= ]\s*(?:"([^"]+)"|'([^']+)'|(\S+))`) })
)

// unsigned keeps a step's own commits from failing for want of the user's key.
var unsigned = []setting{{"commit.gpgsign", "false"}, {"tag.gpgsign", "false"}}

// withoutCredentials returns a setting as a sandbox may see it, and reports whether it may at all.
func (s setting) withoutCredentials() (setting, bool) {
	if secretKey().MatchString(s.key) || signInKey().MatchString(s.key) || giturl.WithoutCredentials(s.key) != s.key {
		return setting{}, false
	}
	return setting{s.key, giturl.WithoutCredentials(s.value)}, true
}

// credentialFiles returns the files that hold a credential of a setting: the one that
// the setting is in, by git's name for its origin, and any that it names.
func (s setting) credentialFiles(origin, root string) []string {
	var files []string
	whole := s.key + " " + s.value
	if file, ok := strings.CutPrefix(origin, "file:"); ok && (secretKey().MatchString(s.key) || giturl.WithoutCredentials(whole) != whole) {
		files = append(files, file)
	}
	if match := storeFile().FindStringSubmatch(s.value); match != nil && strings.HasPrefix(s.key, "credential.") {
		files = append(files, strings.Join(match[1:], ""))
	}
	if s.value != "" && (strings.HasSuffix(s.key, ".cookiefile") || strings.HasSuffix(s.key, ".sslkey")) {
		files = append(files, s.value)
	}
	for i, file := range files {
		if !filepath.IsAbs(file) && !strings.HasPrefix(file, "~/") && !strings.HasPrefix(file, "$") {
			files[i] = filepath.Join(root, file)
		}
	}
	return files
}

// CredentialFiles returns the files in which git's settings keep credentials, if the
// template is one for a sandbox. A path may start with "~" or a variable.
func (t *Template) CredentialFiles() []string { return t.credentialFiles }
