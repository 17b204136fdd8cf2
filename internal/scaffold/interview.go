package scaffold

import (
	"context"
	"strings"
)

// AskFunc puts a question to the user. The answer "" takes the suggestion.
type AskFunc func(question, suggestion string) string

// interview asks for what l leaves empty. Each suggestion is worked out anew, since
// it depends on the answers so far.
func interview(ctx context.Context, l Lump, files []string, ask AskFunc) Lump {
	fill := func(field *string, question, suggestion string) {
		if *field == "" && ctx.Err() == nil {
			*field = ask(question, suggestion)
		}
	}
	fill(&l.Recipe, "Which recipe? ("+strings.Join(Recipes(), ", ")+")", suggest(l, files).Recipe)
	if l.Recipe != Backlog {
		fill(&l.Files, "Which files?", suggest(l, files).Files)
	}
	fill(&l.Prompt, "What should the agent do?", suggest(l, files).Prompt)
	if l.Recipe != Prompt && l.Recipe != RequireArtifact {
		fill(&l.Verify, "Which command checks the work?", suggest(l, files).Verify)
	}
	return l
}
