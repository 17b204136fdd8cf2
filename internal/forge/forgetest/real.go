package forgetest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"code.gitea.io/sdk/gitea"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/forge/giteatest"
	"github.com/lump/lump/internal/pulls"
)

// RealGitea is the kind of forge that is a real Gitea. Only tests with the tag
// integration may ask for it, since it needs the gitea program.
const RealGitea = "real-gitea"

// realGitea carries out the verbs on a real server. lump's requests reach that through
// the forge's own server, which counts them and can make them fail.
type realGitea struct {
	forge  *forge
	server *giteatest.Server
	users  []user
}

const realRepo = "/repos/" + repository

// startRealGitea moves the bare repository, if there is one yet, to a new server. Its
// folder becomes a link to the server's, and git's global settings send fetches and
// pushes that name the folder to the server.
func startRealGitea(t testing.TB, f *forge) (*realGitea, error) {
	g := &realGitea{forge: f, server: giteatest.Start(t), users: []user{tokenOwner}}
	owner, name, _ := strings.Cut(repository, "/")
	err := errors.Join(
		g.call(http.MethodPost, "/orgs", object{"username": owner}, nil),
		g.call(http.MethodPost, "/orgs/"+owner+"/repos", object{"name": name, "default_branch": "main"}, nil))
	if err != nil {
		return nil, err
	}
	dir := f.remote.dir
	address := strings.Replace(g.server.URL, "://", "://"+tokenOwner+":"+g.server.Token+"@", 1) + "/" + repository + ".git"
	if tips, _ := f.remote.branches(); len(tips) > 0 {
		if _, err := f.remote.git(dir, "push", "--mirror", address); err != nil {
			return nil, err
		}
	}
	if _, err := f.remote.git(filepath.Dir(dir), "config", "--global", "url."+address+".insteadOf", dir); err != nil {
		return nil, err
	}
	return g, errors.Join(os.RemoveAll(dir), os.Symlink(g.server.Folder(repository), dir))
}

func (g *realGitea) handler() http.Handler {
	target, _ := url.Parse(g.server.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	mux := http.NewServeMux()
	for _, e := range append(slices.Clip(giteaEndpoints), endpoint{pattern: "/"}) {
		mux.HandleFunc(e.pattern, func(w http.ResponseWriter, r *http.Request) {
			g.forge.mu.Lock()
			defer g.forge.mu.Unlock()
			if err := g.forge.begin(&request{http: r}, e.operation); err != nil {
				reply(w, 0, nil, err)
				return
			}
			r.Header.Set("Authorization", "token "+g.server.Token)
			proxy.ServeHTTP(w, r)
		})
	}
	return mux
}

// call sends a request as the administrator, and decodes the reply unless into is nil.
// Gitea answers 404 for a moment after the first push, so that is tried again.
func (g *realGitea) call(method, path string, body object, into any) error {
	for try := 1; ; try++ {
		data, err := g.server.Call(method, path, body)
		switch {
		case err != nil && strings.Contains(err.Error(), ": 404 ") && try < 100:
			time.Sleep(100 * time.Millisecond)
		case err != nil || into == nil:
			return err
		default:
			return json.Unmarshal(data, into)
		}
	}
}

// all reads every page of a list, whose path ends in "?" or "&".
func all[T any](g *realGitea, path string) (list []T, err error) {
	for page := 1; ; page++ {
		var some []T
		if err := g.call(http.MethodGet, fmt.Sprint(realRepo, path, "page=", page), nil, &some); err != nil || len(some) == 0 {
			return list, err
		}
		list = append(list, some...)
	}
}

// run carries out a verb that is not about lump's requests.
func (g *realGitea) run(out io.Writer, verb string, args []string) error {
	switch {
	case verb == "list":
		list, err := g.pulls()
		printList(out, list)
		return err
	case verb == "page-size":
		return nil
	case verb == "require-up-to-date":
		return g.call(http.MethodPost, realRepo+"/branch_protections", object{"rule_name": "main", "enable_push": true, "block_on_outdated_branch": true}, nil)
	case verb == "open" && len(args) == 3:
		return g.call(http.MethodPost, realRepo+"/pulls", object{"head": args[0], "base": args[1], "title": args[0], "body": args[2]}, nil)
	case verb == "check" && len(args) >= 3:
		return g.check(args[0], args[1], pulls.CheckState(args[2]), strings.Join(args[3:], " "))
	case verb == "open-all", verb == "history", verb == "merge-queue", verb == "fast-forward-only", verb == "resolve":
		return fmt.Errorf("forge %s does not work on a real Gitea", verb)
	case len(args) == 0:
		return unknownVerb(verb)
	}
	var pr gitea.PullRequest
	if err := g.call(http.MethodGet, realRepo+"/pulls/"+args[0], nil, &pr); err != nil {
		return err
	}
	return g.runOnPull(out, verb, pullOfGitea(&pr), args[1:])
}

func (g *realGitea) pulls() ([]*pull, error) {
	list, err := all[*gitea.PullRequest](g, "/pulls?state=all&sort=oldest&")
	slices.SortFunc(list, func(a, b *gitea.PullRequest) int { return cmp.Compare(a.Index, b.Index) })
	return each(list, pullOfGitea), err
}

func pullOfGitea(pr *gitea.PullRequest) *pull {
	p := &pull{
		number:    int(pr.Index),
		state:     either(pr.HasMerged, engine.PullRequestMerged, engine.PullRequestState(pr.State)),
		branch:    pr.Head.Name,
		head:      pr.Head.Sha,
		base:      pr.Base.Name,
		body:      pr.Body,
		labels:    each(pr.Labels, func(l *gitea.Label) string { return l.Name }),
		reviewers: each(pr.RequestedReviewers, func(u *gitea.User) string { return u.UserName }),
	}
	p.setTitle(pr.Title, giteaDraft)
	return p
}

// check sets a status. No runner is there to give it a log, so the log is its description.
func (g *realGitea) check(where, name string, state pulls.CheckState, log string) error {
	list, err := g.pulls()
	if err != nil {
		return err
	}
	commits, err := g.forge.commitsAt(list, where, state)
	status := giteaStatus(&check{name: name, state: state})
	body := object{"context": name, "state": status.State, "description": cmp.Or(status.Description, strings.ReplaceAll(log, `\n`, "\n"))}
	for _, commit := range commits {
		err = errors.Join(err, g.call(http.MethodPost, realRepo+"/statuses/"+commit, body, nil))
	}
	return err
}

func (g *realGitea) runOnPull(out io.Writer, verb string, p *pull, args []string) (err error) {
	text := strings.Join(args, " ")
	edits := map[string]object{
		"close":    {"state": "closed"},
		"reopen":   {"state": "open"},
		"body":     {"body": text},
		"draft":    {"title": giteaDraft + p.title},
		"ready":    {"title": p.title},
		"retarget": {"base": text},
	}
	switch {
	case edits[verb] != nil:
		return g.call(http.MethodPatch, fmt.Sprint(realRepo, "/pulls/", p.number), edits[verb], nil)
	case verb == "merge", verb == "squash":
		return g.server.MergeWith(repository, p.number, object{"Do": verb, "MergeTitleField": text, "delete_branch_after_merge": true})
	case verb == "show", verb == "state", verb == "comments":
		p.notes, err = g.notes(p.number)
		g.forge.printPull(out, verb, p)
		return err
	}
	n, err := parseNote(verb, args)
	if err != nil {
		return err
	}
	return g.addNote(p, n)
}

func (g *realGitea) addNote(p *pull, n *note) error {
	if err := g.addUser(n.author); err != nil {
		return err
	}
	asAuthor := "?sudo=" + string(n.author)
	review := object{"commit_id": p.head, "body": n.body}
	switch {
	case n.verdict == approved:
		review["event"] = gitea.ReviewStateApproved
	case n.verdict == changesRequested:
		// Gitea refuses one without a text.
		review["event"] = gitea.ReviewStateRequestChanges
		review["body"] = cmp.Or(n.body, "Changes, please.")
	case n.path != "":
		review = object{"commit_id": p.head, "event": gitea.ReviewStateComment, "comments": []object{{"path": n.path, "new_position": n.line, "body": n.body}}}
	default:
		return g.call(http.MethodPost, fmt.Sprint(realRepo, "/issues/", p.number, "/comments", asAuthor), object{"body": n.body}, nil)
	}
	return g.call(http.MethodPost, fmt.Sprint(realRepo, "/pulls/", p.number, "/reviews", asAuthor), review, nil)
}

func (g *realGitea) addUser(u user) error {
	if slices.Contains(g.users, u) {
		return nil
	}
	g.users = append(g.users, u)
	account := object{"username": u, "email": u + "@example.com", "password": "never-used", "must_change_password": false}
	return errors.Join(
		g.call(http.MethodPost, "/admin/users", account, nil),
		g.call(http.MethodPut, realRepo+"/collaborators/"+string(u), object{"permission": either(u.canWrite(), "write", "read")}, nil))
}

// notes returns a pull request's comments and verdicts. Gitea's times are in whole seconds.
func (g *realGitea) notes(number int) ([]*note, error) {
	var comments []gitea.Comment
	if err := g.call(http.MethodGet, fmt.Sprint(realRepo, "/issues/", number, "/comments"), nil, &comments); err != nil {
		return nil, err
	}
	notes := each(comments, func(c gitea.Comment) *note {
		return &note{author: user(c.Poster.UserName), body: c.Body, at: c.Created}
	})
	path := "/pulls/" + strconv.Itoa(number) + "/reviews"
	reviews, err := all[gitea.PullReview](g, path+"?")
	for _, review := range reviews {
		verdicts := map[gitea.ReviewStateType]verdict{gitea.ReviewStateApproved: approved, gitea.ReviewStateRequestChanges: changesRequested}
		if v := verdicts[review.State]; v != "" {
			notes = append(notes, &note{author: user(review.Reviewer.UserName), body: review.Body, verdict: v, at: review.Submitted})
		}
		var onLines []gitea.PullReviewComment
		err = errors.Join(err, g.call(http.MethodGet, fmt.Sprint(realRepo, path, "/", review.ID, "/comments"), nil, &onLines))
		for _, c := range onLines {
			n := &note{author: user(c.Reviewer.UserName), body: c.Body, path: c.Path, line: int(c.LineNum), at: c.Created}
			n.thread = n
			notes = append(notes, n)
		}
	}
	slices.SortStableFunc(notes, func(a, b *note) int { return a.at.Compare(b.at) })
	return notes, err
}
