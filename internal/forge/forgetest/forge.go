// Package forgetest is a forge for quick tests. It runs inside the test process,
// speaks the part of Gitea's API that lump uses, and keeps its branches in a real
// bare repository. Package giteatest starts a real Gitea for the slower tests.
//
// Start at Command, which lists what a script can do with it.
package forgetest

import (
	"fmt"
	"net/http/httptest"
	"sync"

	"github.com/lump/lump/engine"
)

// The tokens that the forge accepts.
const (
	writeToken = "token-that-may-write"
	readToken  = "token-that-may-read"
)

const (
	// repository is the only repository that the forge hosts.
	repository = "acme/app"
	// tokenOwner is the user whom both tokens belong to.
	tokenOwner = "lump"
)

// forge is the state that the API and a script's commands share.
type forge struct {
	remote remote
	server *httptest.Server

	// mu guards the fields below. It is held for a whole request or command.
	mu     sync.Mutex
	pulls  []*pull           // pulls[i] has the number i+1
	labels []string          // labels[i] has the ID i+1
	faults map[operation]int // the HTTP status that an operation fails with
	down   bool
	calls  []operation
}

type pull struct {
	number      int
	state       engine.PullRequestState
	branch      string
	base        string
	head        string
	mergeCommit string
	title       string
	body        string
	labels      []string
	reviewers   []string
}

// url returns the repository's web address.
func (f *forge) url() string { return f.server.URL + "/" + repository }

func (f *forge) pull(number int) (*pull, error) {
	if number < 1 || number > len(f.pulls) {
		return nil, fmt.Errorf("there is no pull request %d", number)
	}
	return f.pulls[number-1], nil
}

// followBranches does what Gitea does after a push: an open pull request moves
// to its branch's new tip, and closes if the branch was deleted.
func (f *forge) followBranches() error {
	tips, err := f.remote.branches()
	if err != nil {
		return err
	}
	for _, p := range f.pulls {
		switch {
		case p.state != engine.PullRequestOpen:
		case tips[p.branch] == "":
			p.state = engine.PullRequestClosed
		default:
			p.head = tips[p.branch]
		}
	}
	return nil
}

// merge merges an open pull request and deletes its branch.
func (f *forge) merge(p *pull, style mergeStyle, message string) error {
	if p.state != engine.PullRequestOpen {
		return fmt.Errorf("pull request %d is %s", p.number, p.state)
	}
	commit, err := f.remote.merge(p.branch, p.base, style, message)
	if err != nil {
		return err
	}
	p.state = engine.PullRequestMerged
	p.mergeCommit = commit
	return nil
}

// change moves a pull request from one state to another.
func (p *pull) change(from, to engine.PullRequestState) error {
	if p.state != from {
		return fmt.Errorf("pull request %d is %s", p.number, p.state)
	}
	p.state = to
	return nil
}
