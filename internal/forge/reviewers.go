package forge

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// reviewerList asks for reviews on GitHub and Gitea, which refuse a whole request for
// one name in it.
type reviewerList struct {
	// refused has the error of each name that the forge has refused. It is not sent again.
	refused map[string]error
}

// request asks all that the forge takes, and returns the errors of the others. It drops
// the author, whom CODEOWNERS often names.
func (l *reviewerList) request(names []string, author string, send func(users, teams []string) error) error {
	var errs []error
	var wanted []string
	for _, name := range names {
		if err := l.refused[name]; err != nil {
			errs = append(errs, err)
		} else if !strings.EqualFold(name, author) {
			wanted = append(wanted, name)
		}
	}
	if len(wanted) > 0 {
		errs = append(errs, l.send(wanted, send))
	}
	return errors.Join(errs...)
}

// send halves a list that is refused, until it has found the names that are.
func (l *reviewerList) send(names []string, send func(users, teams []string) error) error {
	err := send(splitReviewers(names))
	switch {
	case !hasStatus(err, http.StatusUnprocessableEntity, http.StatusNotFound):
		return err
	case len(names) > 1:
		return errors.Join(l.send(names[:len(names)/2], send), l.send(names[len(names)/2:], send))
	}
	if l.refused == nil {
		l.refused = map[string]error{}
	}
	l.refused[names[0]] = fmt.Errorf("reviewer %s: %s", names[0], err.Error())
	return l.refused[names[0]]
}

// splitReviewers tells users from teams, which are written "org/team".
func splitReviewers(reviewers []string) (users, teams []string) {
	for _, name := range reviewers {
		if _, team, ok := strings.Cut(name, "/"); ok {
			teams = append(teams, team)
		} else {
			users = append(users, name)
		}
	}
	return users, teams
}
