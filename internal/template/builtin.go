package template

// BuiltIns are the values of the placeholders that work everywhere in a lump,
// even where there is no context yet.
type BuiltIns struct {
	Lump        string
	LumpDir     string
	ProjectRoot string
}

// Lookup is a [Lookup] of {LUMP}, {LUMP_DIR} and {PROJECT_ROOT}.
func (b BuiltIns) Lookup(name string) (string, bool) {
	switch name {
	case "LUMP":
		return b.Lump, true
	case "LUMP_DIR":
		return b.LumpDir, true
	case "PROJECT_ROOT":
		return b.ProjectRoot, true
	}
	return "", false
}

// BuiltInNames lists the names that [BuiltIns.Lookup] knows.
func BuiltInNames() []string { return []string{"LUMP", "LUMP_DIR", "PROJECT_ROOT"} }
