package contexts

import "github.com/lump/lump/internal/codeowners"

// Owners is a CODEOWNERS file, with GitHub's paths and GitLab's sections. A nil
// *Owners owns nothing.
type Owners struct{ rules *codeowners.Rules }

// ParseOwners reads a CODEOWNERS file. Like the forges, it skips a line that
// makes no sense.
func ParseOwners(content []byte) *Owners {
	return &Owners{rules: codeowners.Parse(content, codeowners.AnyForge)}
}

// Of returns the owners of a path, joined by a space.
func (o *Owners) Of(path string) string {
	if o == nil {
		return ""
	}
	return o.rules.Of(path)
}
