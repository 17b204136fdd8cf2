package assign

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/lump/lump/internal/status"
	"github.com/lump/lump/workspace"
)

// A fact adds to what git holds about the lump "x".
type fact func(*workspace.Facts)

// lumpOf derives a lump from contexts written as "name", "name<dependency" or "name@group".
func lumpOf(contexts string, facts ...fact) *status.Lump {
	all := &workspace.Facts{Landed: map[workspace.Marker]workspace.Landing{}}
	for _, add := range facts {
		add(all)
	}
	var listed []status.Context
	for word := range strings.FieldsSeq(contexts) {
		word, group, _ := strings.Cut(word, "@")
		parts := strings.Split(word, "<")
		listed = append(listed, status.Context{Name: parts[0], DependsOn: parts[1:], Group: group})
	}
	return status.Derive(all, "x", false, listed)
}

func marker(context string) workspace.Commit {
	return workspace.Commit{ID: context + "1", Own: true, Markers: []workspace.Marker{{Lump: "x", Context: context}}}
}

// redone is a marker that may be pushed over the commit lease.
func redone(context, lease string) workspace.Commit {
	commit := marker(context)
	commit.ID = context + "2"
	commit.Redo = lease
	return commit
}

var byHand = workspace.Commit{ID: "byHand"}

func branch(template workspace.Branch, commits ...workspace.Commit) fact {
	return func(f *workspace.Facts) {
		template.Name = cmp.Or(template.Name, "lump/x/old")
		template.Lump = "x"
		template.Commits = commits
		template.Tip = commits[len(commits)-1]
		f.Branches = append(f.Branches, template)
	}
}

func local(commits ...workspace.Commit) fact { return branch(workspace.Branch{}, commits...) }

func checkedOut(commits ...workspace.Commit) fact {
	return branch(workspace.Branch{CheckedOut: true}, commits...)
}

func remote(commits ...workspace.Commit) fact {
	return branch(workspace.Branch{Remote: true}, commits...)
}

func pending(context string) fact {
	return func(f *workspace.Facts) { f.Pending = append(f.Pending, marker(context)) }
}

func merged(context string) fact {
	return func(f *workspace.Facts) {
		f.Landed[workspace.Marker{Lump: "x", Context: context}] = workspace.Landing{Context: context}
	}
}

// inLedger adds an entry whose time, in Unix seconds, is its number from 1.
func inLedger(outcome workspace.Outcome, context string) fact {
	return func(f *workspace.Facts) {
		at := time.Unix(int64(len(f.Ledger)+1), 0)
		f.Ledger = append(f.Ledger, workspace.Entry{Lump: "x", Outcome: outcome, Contexts: []string{context}, Time: at})
	}
}

// show writes jobs as the tables expect them: the kind, the commits that stay, and the tasks.
func show(jobs ...*Job) string {
	var lines []string
	for _, job := range jobs {
		words := []string{string(job.Kind)}
		for _, commit := range job.Keep {
			words = append(words, "keep:"+commit.ID)
		}
		for _, task := range job.Tasks {
			words = append(words, fmt.Sprint(task.Action, ":", task.Context.Name))
			if task.Replaces != nil {
				words = append(words, "replaces:"+task.Replaces.ID)
			}
		}
		if job.Lease != "" {
			words = append(words, "over:"+job.Lease)
		}
		if job.Waits {
			words = append(words, "waits")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return strings.Join(lines, "; ")
}
