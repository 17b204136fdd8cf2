package scaffold

import _ "embed"

//go:embed SKILL.md
var skill string

// WriteSkill writes the file that teaches a coding agent to use lump, and returns the
// paths of its copies that are new or changed. Claude Code reads only the first folder,
// and Codex and Gemini only the second.
func WriteSkill(root string) ([]string, error) {
	return writeAll(root, []sharedFile{
		{path: ".claude/skills/lump/SKILL.md", content: skill, generated: true},
		{path: ".agents/skills/lump/SKILL.md", content: skill, generated: true},
	})
}
