package workspace

import (
	"slices"
	"strconv"
	"strings"
)

const longestSlug = 60

// Slug returns a form of name that is fit for a ref and for a file on any file
// system: what is readable of it, and a short hash.
func Slug(name string) string {
	var b strings.Builder
	b.Grow(len(name))
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '%' {
			i += 2 // Skip the two digits of an escaped byte.
		}
		if isAlphanumeric(c) || c == '_' {
			b.WriteByte(c)
		} else if b.Len() > 0 && !strings.HasSuffix(b.String(), "-") {
			b.WriteByte('-')
		}
	}
	// A name that is too long is usually a path, whose end says more than its start.
	readable := b.String()
	readable = strings.Trim(readable[max(0, len(readable)-longestSlug):], "-")
	return strings.TrimPrefix(readable+"-"+digest(name)[:8], "-")
}

// Names hands out branch names that clash with no other, by case or as folders.
type Names struct {
	prefix, lump string
	// taken has the names in use, and folders every folder above one, all in lower case.
	taken, folders map[string]bool
	// spellings counts the contexts that share a name but for its case.
	spellings map[string]int
}

// NewNames returns names for a lump with these contexts, beside the branches
// that exist. All of a lump's contexts are needed, so that clones that run
// different ones still agree on each name.
func NewNames(prefix, lump string, contexts, existing []string) *Names {
	n := &Names{
		prefix:    prefix,
		lump:      lump,
		taken:     make(map[string]bool, len(contexts)),
		folders:   map[string]bool{},
		spellings: map[string]int{},
	}
	for _, name := range contexts {
		if plain(name) {
			n.spellings[strings.ToLower(name)]++
		}
	}
	for _, name := range existing {
		n.take(name)
	}
	return n
}

// plain reports whether a context's name can be part of a branch's name as it is.
func plain(name string) bool { return len(name) <= 100 && leading(name, "_-") == name }

// Default takes the standard name of a branch with these contexts.
func (n *Names) Default(contexts []string) string {
	name := contexts[0]
	if len(contexts) > 1 {
		name = digestOfSet(contexts)
	} else if !plain(name) || n.spellings[strings.ToLower(name)] > 1 {
		name = Slug(name)
	}
	return n.claim(n.prefix, n.lump+"/"+name, contexts)
}

// Custom takes a name that the user chose. With prefixed, it gets the prefix if
// it lacks it.
func (n *Names) Custom(name string, contexts []string, prefixed bool) string {
	prefix := ""
	if prefixed {
		prefix = n.prefix
		name = strings.TrimPrefix(name, n.prefix)
	}
	if !ValidBranch(prefix + name) {
		name = Slug(name)
	}
	return n.claim(prefix, name, contexts)
}

// claim takes prefix+name, or a variant of it if that would clash.
func (n *Names) claim(prefix, name string, contexts []string) string {
	if n.underBranch(prefix + name) {
		name = strings.ReplaceAll(name, "/", "-")
	}
	candidate := prefix + name
	for try := 1; n.inUse(candidate); try++ {
		candidate = prefix + name + "-" + digestOfSet(contexts)[:8]
		if try > 1 {
			candidate += "-" + strconv.Itoa(try)
		}
	}
	n.take(candidate)
	return candidate
}

func (n *Names) inUse(name string) bool {
	name = strings.ToLower(name)
	return n.taken[name] || n.folders[name]
}

func (n *Names) take(name string) {
	name = strings.ToLower(name)
	n.taken[name] = true
	for folder := parentFolder(name); folder != "" && !n.folders[folder]; folder = parentFolder(folder) {
		n.folders[folder] = true
	}
}

// underBranch reports whether one of name's folders is a branch. Git cannot have both.
func (n *Names) underBranch(name string) bool {
	for folder := parentFolder(strings.ToLower(name)); folder != ""; folder = parentFolder(folder) {
		if n.taken[folder] {
			return true
		}
	}
	return false
}

// parentFolder returns what comes before the last slash of name, or "".
func parentFolder(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

func digestOfSet(names []string) string {
	return digest(strings.Join(slices.Sorted(slices.Values(names)), "\x00"))
}
