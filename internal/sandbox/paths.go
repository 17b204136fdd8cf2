package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lump/lump/internal/bwrap"
)

// credentialPlaces are hidden. A path that starts with an unset variable is left out.
var credentialPlaces = []string{
	// ssh, gpg and stores of passwords
	"~/.ssh", "$SSH_AUTH_SOCK", "~/.gnupg", "$GNUPGHOME", "~/.password-store", "~/.1password", "$XDG_CONFIG_HOME/op",
	"$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/kwalletd", "$XDG_CONFIG_HOME/sops", "~/.vault-token",
	// git and the forges
	"~/.git-credentials", "$XDG_CONFIG_HOME/git/credentials", "~/.git-credential-cache", "$XDG_CACHE_HOME/git/credential",
	"~/.gitcookies", "~/.gcm", "~/.netrc", "$NETRC",
	"$XDG_CONFIG_HOME/gh", "$GH_CONFIG_DIR", "$XDG_CONFIG_HOME/hub", "$XDG_CONFIG_HOME/glab-cli", "$GLAB_CONFIG_DIR", "$XDG_CONFIG_HOME/tea",
	// GitHub Actions keeps the token of a checkout here.
	"$RUNNER_TEMP",
	// clouds
	"~/.aws", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "~/.azure", "$AZURE_CONFIG_DIR",
	"$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "~/.boto", "~/.s3cfg", "~/.oci",
	"$XDG_CONFIG_HOME/doctl", "$XDG_CONFIG_HOME/rclone", "~/.kube", "$KUBECONFIG", "~/.terraformrc",
	"~/.terraform.d/credentials.tfrc.json", "$XDG_CONFIG_HOME/temporalio",
	// containers, databases and the publishing of packages
	"~/.docker", "$DOCKER_CONFIG", "$DOCKER_CERT_PATH", "$DOCKER_HOST", "$XDG_CONFIG_HOME/containers",
	"~/.pgpass", "~/.my.cnf", "~/.pypirc", "~/.cargo/credentials.toml", "~/.gem/credentials",
	// the desktop
	"~/.Xauthority", "$XAUTHORITY", "~/.mozilla", "$XDG_CONFIG_HOME/google-chrome", "$XDG_CONFIG_HOME/chromium",
	// The agents that a lump does not use.
	"~/.claude", "~/.claude.json", "$CLAUDE_CONFIG_DIR", "~/.codex", "$CODEX_HOME", "~/.gemini", "$GEMINI_CLI_HOME/.gemini",
	"~/.copilot", "$COPILOT_HOME", "$XDG_CONFIG_HOME/github-copilot", "$XDG_DATA_HOME/opencode", "$XDG_CONFIG_HOME/cursor", "~/.aider",
}

// usualFolders stand for the variables of the XDG convention where those are unset.
var usualFolders = map[string]string{
	"XDG_CONFIG_HOME": "~/.config",
	"XDG_CACHE_HOME":  "~/.cache",
	"XDG_DATA_HOME":   "~/.local/share",
	"XDG_STATE_HOME":  "~/.local/state",
}

// expand returns the paths that a place stands for: none, one, or a variable's list.
func expand(place string) []string {
	first, rest, _ := strings.Cut(place, "/")
	var starts []string
	switch name, isVariable := strings.CutPrefix(first, "$"); {
	case first == "~":
		starts = []string{os.Getenv("HOME")}
	case !isVariable:
		return []string{place}
	case os.Getenv(name) == "" && usualFolders[name] != "":
		starts = expand(usualFolders[name])
	default:
		starts = filepath.SplitList(strings.TrimPrefix(os.Getenv(name), "unix://"))
	}
	var paths []string
	for _, start := range starts {
		if filepath.IsAbs(start) {
			paths = append(paths, filepath.Join(start, rest))
		}
	}
	return paths
}

// resolve follows the links in as much of a path as exists. A rule holds for the place
// where a file really is, by whatever name it is reached.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// locate returns where a path of the lump's own is.
func (p Policy) locate(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		paths := expand(path)
		if len(paths) == 0 {
			return "", fmt.Errorf(`"sandbox" names %s, and $HOME is not set`, path)
		}
		path = paths[0]
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(p.Root, path)
	}
	return resolve(filepath.Clean(path)), nil
}

func rules(access bwrap.Access, paths ...string) []bwrap.Rule {
	list := make([]bwrap.Rule, len(paths))
	for i, path := range paths {
		list[i] = bwrap.Rule{Path: path, Access: access}
	}
	return list
}

func isBelow(path, folder string) bool { return strings.HasPrefix(path, folder+"/") }

// defaultRules are those of every sandbox.
func (p Policy) defaultRules() []bwrap.Rule {
	// Services have their sockets in these folders, and a socket that can be seen can be used.
	runtime := []string{resolve("/run"), resolve("/var/run")}
	for _, path := range expand("$XDG_RUNTIME_DIR") {
		runtime = append(runtime, resolve(path))
	}
	temp := resolve("/tmp")
	return slices.Concat(
		p.neededIn(append(runtime, temp)),
		rules(bwrap.Read, resolve(p.Root), resolve(p.LumpDir)),
		rules(bwrap.Hide, runtime...),
		rules(bwrap.Hide, credentials()...),
		rules(bwrap.Scratch, temp),
	)
}

// neededIn gives back what programs cannot do without, of all that lies in some emptied folders.
func (p Policy) neededIn(emptied []string) []bwrap.Rule {
	needed := append(expand("$PATH"), expand("~")...)
	if !p.LimitNetwork {
		needed = append(needed, filepath.Dir(resolve("/etc/resolv.conf")))
	}
	for _, name := range []string{"$SSL_CERT_FILE", "$SSL_CERT_DIR", "$NODE_EXTRA_CA_CERTS"} {
		needed = append(needed, expand(name)...)
	}
	isEmptied := func(path string) bool {
		return slices.ContainsFunc(emptied, func(folder string) bool { return isBelow(path, folder) })
	}
	var list []bwrap.Rule
	for _, path := range needed {
		if !isEmptied(path) {
			continue
		}
		// Managers of versions, such as fnm, put a link on PATH. The programs behind
		// it find their libraries only from the place where they really are.
		target := resolve(path)
		if target != path {
			list = append(list, bwrap.Rule{Path: path, Link: target})
		}
		if isEmptied(target) {
			list = append(list, bwrap.Rule{Path: target, Access: bwrap.Read})
		}
	}
	return list
}

// credentials returns the places of credentials that this machine has. Those directly
// in the home folder count even if they do not exist, since lump's own push may create one.
func credentials() []string {
	var paths []string
	for _, place := range credentialPlaces {
		for _, path := range expand(place) {
			_, err := os.Stat(path)
			if path = resolve(path); err == nil && !isBelow(path, "/dev") || filepath.Dir(place) == "~" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// ownRules are those that the lump asks for. It makes the folders to write that are missing.
func (p Policy) ownRules() ([]bwrap.Rule, error) {
	var list []bwrap.Rule
	for _, written := range p.Write {
		path, err := p.locate(written)
		if err != nil {
			return nil, err
		}
		if path == "/" {
			return nil, fmt.Errorf(`"sandbox.write" has %s, which is every file; name the folders that the steps need`, written)
		}
		if _, err := os.Stat(path); err != nil {
			if err := os.MkdirAll(path, 0o777); err != nil {
				return nil, fmt.Errorf(`make the folder %s of "sandbox.write": %w`, written, err)
			}
		}
		list = append(list, bwrap.Rule{Path: path, Access: bwrap.Write})
	}
	for _, hidden := range p.Hide {
		path, err := p.locate(hidden)
		if err != nil {
			return nil, err
		}
		list = append(list, bwrap.Rule{Path: path, Access: bwrap.Hide})
	}
	return list, nil
}
