package engine

import (
	"context"

	"github.com/lump/lump/internal/merging"
	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// followRenames finds the contexts whose file the base has renamed while their branch is
// open. Under its new name such a context would be to do, and get a second pull request.
func (e *Engine) followRenames(ctx context.Context, s *snapshot) (*snapshot, error) {
	var vanished []*status.Context
	for _, c := range s.lump.Contexts {
		if !c.Listed && c.Status == status.BranchPushed && c.Evidence.Pushed.Branch.Fork.ID != "" {
			vanished = append(vanished, c)
		}
	}
	if len(vanished) == 0 {
		return s, nil
	}
	toDo := map[string][]*status.Context{}
	for _, c := range s.lump.Contexts {
		if c.File != "" && (c.Status == status.ToDo || c.Status == status.Blocked) {
			toDo[c.File] = append(toDo[c.File], c)
		}
	}

	var news []workspace.Entry
	first := readFirstRuns(s.lump)
	renamesSince := map[string]map[string]string{}
	for _, c := range vanished {
		file := first.context(c).File
		if len(toDo) == 0 || s.tree.Has(file) {
			continue
		}
		fork := c.Evidence.Pushed.Branch.Fork.ID
		if renamesSince[fork] == nil {
			var err error
			renamesSince[fork], err = e.merger.Renames(ctx, merging.Span{From: fork, To: s.base.commit.ID})
			if err != nil {
				return nil, err
			}
		}
		// If several contexts have the file, nothing tells which is this one.
		if heirs := toDo[renamesSince[fork][file]]; len(heirs) == 1 {
			news = append(news, workspace.Entry{Lump: e.lump.Name, Outcome: status.Renamed, Contexts: []string{c.Name, heirs[0].Name}})
		}
	}
	if len(news) == 0 {
		return s, nil
	}
	next := e.withEntries(s, news)
	next.renames = news
	return next, nil
}
