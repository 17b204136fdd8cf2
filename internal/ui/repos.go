package ui

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/repos"
	"github.com/lump/lump/internal/words"
)

// WriteRepos shows a row for each of a lump's repositories, and then the counts of all.
func WriteRepos(out io.Writer, overview *repos.Overview, again Again) error {
	return buffered(out, func(w *bufio.Writer) {
		table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		for _, row := range overview.Repos {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", Printable(row.Repo), describeRepo(row))
		}
		_ = table.Flush() // The buffer keeps the error.
		fmt.Fprintf(w, "%s, in %s: %s.\n", overview.Lump, words.Count(len(overview.Repos), "repository"), Counts(overview.Counts))
		writeOpenLine(w, overview.All, again)
		writeTuning(w, overview.All, again)
	})
}

func describeRepo(row repos.Row) string {
	switch {
	case row.IsLeftOut():
		return WhyLeftOut(row)
	case len(row.Contexts) == 1:
		// The remarks of all rows stand in one column.
		return string(row.Contexts[0].Status) + strings.Replace(remark(row.Contexts[0]), "  ", "\t", 1)
	}
	return Counts(row.Counts)
}

// WhyLeftOut says in one line why a repository has no plan.
func WhyLeftOut(row repos.Row) string {
	if row.Error == "" {
		return "skipped: " + row.Skipped
	}
	first, _, _ := strings.Cut(row.Error, "\n")
	return "error: " + Printable(first)
}

// withRepoInNames returns an event as a person reads it, which has no column for the repository.
func withRepoInNames(e engine.Event) engine.Event {
	if e.Repo == "" {
		return e
	}
	if e.Context != "" {
		e.Context = repos.Name(e.Repo, e.Context)
	}
	if e.Branch != "" || e.Context == "" {
		e.Branch = repos.Name(e.Repo, e.Branch)
	}
	if e.Upkeep != nil {
		result := *e.Upkeep
		result.Branch = e.Branch
		e.Upkeep = &result
	}
	return e
}
