package engine

import (
	"time"

	"github.com/lump/lump/steps"
)

// EventKind says what an Event reports. Later versions may add kinds.
type EventKind string

// The kinds of Event.
const (
	RunStarted        EventKind = "runStarted"
	ContextStarted    EventKind = "contextStarted"
	HookStarted       EventKind = "hookStarted"
	StepStarted       EventKind = "stepStarted"
	StepFinished      EventKind = "stepFinished"
	Printed           EventKind = "output"
	Paused            EventKind = "paused"
	ContextFinished   EventKind = "contextFinished"
	BranchFinished    EventKind = "branchFinished"
	PullRequestOpened EventKind = "pullRequestOpened"
	BranchKeptUp      EventKind = "upkeep"
	RepairsStarted    EventKind = "repairsStarted"
	RepairsFinished   EventKind = "repairsFinished"
	Note              EventKind = "note"
	Warning           EventKind = "warning"
	RunFinished       EventKind = "runFinished"
)

// Event is something that happened. Only the fields that apply are set.
type Event struct {
	Kind EventKind `json:"event"`
	Time time.Time `json:"time"`
	Lump string    `json:"lump"`
	// Repo is for a caller that runs the lump in several repositories to fill in.
	Repo    string `json:"repo,omitempty"`
	Branch  string `json:"branch,omitempty"`
	Context string `json:"context,omitempty"`
	// Attempt counts from 1, and goes up with each failure since the last success.
	Attempt int `json:"attempt,omitempty"`
	// Step is the label of a step or hook, and Command the name of its command.
	Step    string `json:"step,omitempty"`
	Command string `json:"command,omitempty"`
	// Status is that of a finished context or branch. An interrupted context is ToDo.
	Status Status `json:"status,omitempty"`
	// Message is the cause of a failure, or the text of a note or a warning.
	Message string `json:"message,omitempty"`
	// Output is a piece of what a child printed, or the end of it after a failure.
	Output string `json:"output,omitempty"`
	// Log and Patch are paths; URL is a pull request's.
	Log     string      `json:"log,omitempty"`
	Patch   string      `json:"patch,omitempty"`
	URL     string      `json:"url,omitempty"`
	Usage   steps.Usage `json:"usage,omitzero"`
	Seconds float64     `json:"seconds,omitempty"`
	// Total is how many contexts a run sets out to do, or how many branches to repair.
	Total   int      `json:"total,omitempty"`
	Summary *Summary `json:"summary,omitempty"`
	// Upkeep is what was done to an open branch.
	Upkeep *UpkeepResult `json:"upkeep,omitempty"`
}

// Summary is what a run did.
type Summary struct {
	Lump      string        `json:"lump"`
	Base      string        `json:"base"`
	Remote    string        `json:"remote,omitempty"`
	Workspace WorkspaceKind `json:"workspace"`
	// Contexts are those that ran, and Branches those that were worked on.
	Contexts []ContextResult `json:"contexts"`
	Branches []BranchResult  `json:"branches"`
	// Sample has, for a pilot, each of its contexts that has run, now or earlier.
	Sample []ContextResult `json:"sample,omitempty"`
	// Upkeep is what was done to open branches. With DryRun, it is what would be done.
	Upkeep []UpkeepResult `json:"upkeep,omitempty"`
	DryRun bool           `json:"dryRun,omitempty"`
	// Unready counts, by state, the selected branches that a merge passed over.
	Unready map[BranchState]int `json:"unready,omitempty"`
	// Repeats counts the contexts that ran again because their edits conflicted with another's.
	Repeats int `json:"repeats,omitempty"`
	// Counts is the status of the whole lump afterwards.
	Counts map[Status]int `json:"counts"`
	// Push is the lump's, and Unapproved counts the contexts that it holds back.
	Push       PushPolicy `json:"push,omitempty"`
	Unapproved int        `json:"unapproved,omitempty"`
	// GaveUp counts the failed contexts that have had their attempts.
	GaveUp int `json:"gaveUp,omitempty"`
	// Stopped says why the run ended with work left, if it did.
	Stopped string      `json:"stopped,omitempty"`
	Usage   steps.Usage `json:"usage"`
	Seconds float64     `json:"seconds"`
}

// ContextResult is how one context's run ended.
type ContextResult struct {
	Name string `json:"name"`
	// Status is Committed, Unchanged or Failed.
	Status  Status      `json:"status"`
	Usage   steps.Usage `json:"usage,omitzero"`
	Seconds float64     `json:"seconds"`
}

// BranchResult is how a run left a branch.
type BranchResult struct {
	Name string `json:"name"`
	// Status is BranchPushed, Committed, Finished in place, or, for a branch that
	// holds no change, Unchanged or ToDo.
	Status Status `json:"status"`
	// Error says what failed, of its hooks, its verification, its push or its pull request.
	Error string `json:"error,omitempty"`
	URL   string `json:"url,omitempty"`
}
