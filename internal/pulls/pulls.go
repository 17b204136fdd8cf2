// Package pulls says what a forge knows about a pull request, and what lump asks of
// a forge in order to get one merged. It has types alone: package forge implements
// them, and the engine calls them.
//
// Start at Keeper.
package pulls

import (
	"context"
	"errors"
	"time"
)

// Keeper is a forge that can follow pull requests to their merge. It is called from
// one goroutine at a time.
type Keeper interface {
	// Inspect returns the details of pull requests, in as few requests as the forge allows.
	Inspect(ctx context.Context, numbers []int) ([]Details, error)
	// Checks returns the latest result of each check on a commit of the base branch.
	Checks(ctx context.Context, commit string) ([]Check, error)
	// Log returns the output of a failed check, or its end if it is very long. It
	// returns "" for a check whose log the forge does not hold.
	Log(ctx context.Context, check Check) (string, error)

	// Reply answers a comment, in its thread if it has one. Comment starts a new one.
	Reply(ctx context.Context, number int, to Comment, body string) error
	Comment(ctx context.Context, number int, body string) error
	// Describe replaces the description, and the title unless that is "". A draft stays one.
	Describe(ctx context.Context, number int, title, body string) error

	// Merge merges a pull request if its branch is still at head, and returns the commit
	// that this put on the base, if the forge tells. It does not delete the branch.
	Merge(ctx context.Context, request MergeRequest) (commit string, err error)
	// Close closes a pull request without merging it. One that is closed already is no error.
	Close(ctx context.Context, number int) error
}

// Query names a lump's pull requests, so that a forge need not list everyone's. It
// matches those that any of Numbers, Branches and Since does.
type Query struct {
	// Prefix starts the name of every branch that counts.
	Prefix string
	// Numbers are those that were open when lump last heard.
	Numbers []int
	// Branches wait for a merge into Base, and so should have one.
	Branches []string
	Base     string
	// Since takes in those that changed after it and have Text in their description.
	// That finds the ones of which git holds no trace.
	Since time.Time
	Text  string
}

// Details is all that decides whether a pull request can be merged.
type Details struct {
	Number int
	// IsOpen is false if it was merged or closed since it was listed.
	IsOpen bool
	// Head is the commit that Checks are for, and Base the branch that it would be merged into.
	Head, Base  string
	Title, Body string
	Draft       bool
	// MustCatchUp is set if the forge refuses the merge until the branch has the base's tip.
	MustCatchUp bool
	// Queued is set while it waits in the forge's merge queue.
	Queued bool

	// Checks has the latest result of each. ChecksUnknown is set if the token may not read them all.
	Checks        []Check
	ChecksUnknown bool
	// Reviews has each person's latest verdict, unless it was dismissed.
	Reviews []Review
	// Comments are in the order of their writing. They include the texts of reviews,
	// and lump's own replies, but not the forge's notes of events.
	Comments []Comment
}

// CheckState is how far a check has come. One that was skipped, or may fail, has passed.
type CheckState string

// The states of a check. Stopped is one that was cancelled or waits for a person,
// which no edit can mend.
const (
	Passed  CheckState = "passed"
	Failed  CheckState = "failed"
	Running CheckState = "running"
	Stopped CheckState = "stopped"
)

// Check is a job of CI, or a status that another service has set.
type Check struct {
	// Name is the same on a pull request and on the base branch.
	Name             string
	State            CheckState
	Description, URL string
	// Job names its log for Keeper.Log, in the forge's own terms, or is "".
	Job string
}

// Person is the author of a review or a comment.
type Person struct {
	Login string
	// CanWrite is the right to push to the repository. It is never set for a bot.
	CanWrite bool
	// IsLump is set for the account that lump's token belongs to. That may be a bot, or a
	// person who also reviews. It is not set if the token may not ask whose it is.
	IsLump bool
}

// Review is an approval, or else a request for changes.
type Review struct {
	Author   Person
	Approves bool
	// Commit is the head that was reviewed, or "" if the forge does not tell.
	Commit string
	At     time.Time
	// Pushed is when Commit reached the forge. It is zero if the forge does not tell.
	Pushed time.Time
}

// Comment is a text that someone wrote on a pull request.
type Comment struct {
	// ID is unique in its pull request, and has only letters, digits, "-" and "_".
	ID string
	// Thread is what Keeper.Reply needs in order to answer in place, or "". The comments of one thread share it.
	Thread string
	Author Person
	Body   string
	// Path and Line are zero for a comment on the whole pull request.
	Path string
	Line int
	// Resolved is set if its thread is, and Approves if it is part of an approval.
	Resolved, Approves bool
	At                 time.Time
}

// Method is a way to merge.
type Method string

// The methods.
const (
	Merge  Method = "merge"
	Squash Method = "squash"
	Rebase Method = "rebase"
)

// MergeRequest is a pull request to merge.
type MergeRequest struct {
	Number int
	Head   string
	Method Method
	// Title and Body are the message of a squash, which must keep the markers.
	Title, Body string
}

// Causes of a merge that did not happen. With any other, the forge may be out of reach.
var (
	ErrMoved    = errors.New("the branch has moved since lump looked at it")
	ErrConflict = errors.New("it conflicts with the base")
	ErrBehind   = errors.New("the forge wants it brought up to date first")
	ErrQueued   = errors.New("it waits in the forge's merge queue")
	ErrRefused  = errors.New("the forge refuses the merge")
)
