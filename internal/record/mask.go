package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	masked = "***"
	// A shorter value, such as "true", would mask ordinary words.
	shortestSecret = 6
)

// Mask hides the values of secret-looking environment variables, and the password
// in any URL. It is safe for concurrent use. A nil Mask hides nothing.
type Mask struct {
	mu sync.RWMutex // guards secrets
	// secrets are longest first, so that one inside another leaves no remainder.
	secrets [][]byte
}

var secretName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?)(_|$)` +
		`|(^|_)(KEY|PAT|PASS|AUTH|COOKIE|DSN|JWT|WEBHOOK(_URL)?|CONNECTION_STRING)$|_KEY_` +
		// These are MySQL's, GitLab's, and those of Bitwarden and 1Password.
		`|^(MYSQL_PWD|DOCKER_AUTH_CONFIG|CI_JOB_JWT_V\d|BW_SESSION|OP_SESSION_.*)$`)
})

// NewMask returns the mask for NAME=value entries.
func NewMask(env []string) *Mask {
	m := new(Mask)
	for _, entry := range env {
		// A program may take such a URL apart, and print the password by itself.
		for start, end := range urlPasswords([]byte(entry)) {
			m.add(entry[start:end])
		}
	}
	m.Learn(env)
	return m
}

// Learn adds the values of those NAME=value entries whose names look secret.
func (m *Mask) Learn(env []string) {
	if m == nil {
		return
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if !secretName().MatchString(name) {
			continue
		}
		// A variable such as SSH_KEY may hold the path of a key file, which is no secret.
		if _, err := os.Stat(value); err == nil && strings.HasPrefix(value, "/") {
			continue
		}
		m.add(strings.TrimSpace(value))
		// An excerpt of the output may show only some lines of a long key, so each
		// line is masked by itself too.
		for line := range strings.Lines(value) {
			line = strings.TrimSpace(line)
			if len(line) >= 2*shortestSecret {
				m.add(line)
			}
		}
		// Agents print JSON, where a secret may be escaped.
		if quoted, err := json.Marshal(value); err == nil {
			m.add(string(quoted[1 : len(quoted)-1]))
		}
	}
}

func (m *Mask) add(secret string) {
	if len(secret) < shortestSecret {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	longestFirst := func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) }
	if i, known := slices.BinarySearchFunc(m.secrets, []byte(secret), longestFirst); !known {
		m.secrets = slices.Insert(m.secrets, i, []byte(secret))
	}
}

// String returns text without secrets.
func (m *Mask) String(text string) string { return string(m.bytes([]byte(text))) }

func (m *Mask) bytes(text []byte) []byte {
	if m == nil {
		return text
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, secret := range m.secrets {
		if bytes.Contains(text, secret) {
			text = bytes.ReplaceAll(text, secret, []byte(masked))
		}
	}
	return hideURLPasswords(text)
}

// Writer returns a writer that masks a stream. Close writes its last bytes.
func (m *Mask) Writer(out io.Writer) io.WriteCloser { return &maskWriter{mask: m, out: out} }

// safe returns how much of text cannot be part of a secret that is yet to end.
func (m *Mask) safe(text []byte) int {
	cut := len(text)
	if m == nil {
		return cut
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	// Moving the cut back to the start of one secret may put it inside another, so
	// repeat until it is inside none.
	for moved := true; moved; {
		outside := cutOutsideURL(text, cut)
		moved = outside < cut
		cut = outside
		for _, secret := range m.secrets {
			for start := max(0, cut-len(secret)+1); start < cut; start++ {
				if mayBeginWith(text[start:], secret) {
					cut = start
					moved = true
				}
			}
		}
	}
	return cut
}

// mayBeginWith reports whether text begins with secret, or could once more of it arrives.
func mayBeginWith(text, secret []byte) bool {
	return text[0] == secret[0] && (bytes.HasPrefix(secret, text) || bytes.HasPrefix(text, secret))
}

type maskWriter struct {
	mask *Mask
	out  io.Writer
	// held is the end of the last write, which the next may complete to a secret.
	held []byte
}

func (w *maskWriter) Write(p []byte) (int, error) {
	text := p
	if len(w.held) > 0 {
		w.held = append(w.held, p...)
		text = w.held
	}
	cut := w.mask.safe(text)
	_, err := w.out.Write(w.mask.bytes(text[:cut]))
	w.held = append(w.held[:0], text[cut:]...)
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (w *maskWriter) Close() error {
	if len(w.held) == 0 {
		return nil
	}
	_, err := w.out.Write(w.mask.bytes(w.held))
	w.held = nil
	return err
}
