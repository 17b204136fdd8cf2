package upkeep

import (
	"encoding/json"
	"slices"

	"github.com/lump/lump/internal/pulls"
	"github.com/lump/lump/internal/words"
	"github.com/lump/lump/workspace"
)

// CheckVerdict sums up the checks of a branch's head. It is "" without a pull request.
type CheckVerdict string

// The verdicts.
const (
	ChecksPass    CheckVerdict = "passed"
	ChecksFail    CheckVerdict = "failed"
	ChecksRun     CheckVerdict = "running"
	NoChecks      CheckVerdict = "none"
	ChecksUnknown CheckVerdict = "unknown"
)

// Failure is a check that a repair is to make pass.
type Failure struct {
	Check pulls.Check
	// Log is its output. For a check of the forge, the engine fills it in.
	Log string
	// WithOthers is set for the lump's own verify, which failed on the branch merged into the base.
	WithOthers bool
	// Inherited is set if it failed too on the commit that the branch began at.
	Inherited bool
}

// CheckNames returns the names of the checks.
func CheckNames(failed []Failure) []string {
	names := make([]string, len(failed))
	for i, failure := range failed {
		names[i] = failure.Check.Name
	}
	return names
}

func verifyFailure(entry workspace.Entry) *Failure {
	failure := &Failure{Check: pulls.Check{Name: "verify", State: pulls.Failed, Description: entry.Cause}, WithOthers: true}
	_ = json.Unmarshal([]byte(entry.Data), &failure.Log)
	return failure
}

// HasFailedCheck reports whether Assess needs the checks of the base to judge a pull request.
func HasFailedCheck(pull *pulls.Details) bool {
	return pull != nil && slices.ContainsFunc(pull.Checks, func(check pulls.Check) bool { return check.State == pulls.Failed })
}

type judgedChecks struct {
	verdict CheckVerdict
	failed  []Failure
	waits   []string
}

func judgeChecks(settings Settings, facts Facts, past history) judgedChecks {
	var judged judgedChecks
	switch pull := facts.Pull; {
	case !settings.WantsPulls:
	case pull == nil:
		judged.verdict = ChecksUnknown
	case pull.Head != facts.Branch.Tip.ID:
		judged = judgedChecks{verdict: ChecksUnknown, waits: []string{"the forge has another head for it than git"}}
	default:
		judged = judgeForgeChecks(settings, facts)
	}
	if past.verifyFailure != nil {
		judged.verdict = ChecksFail
		judged.failed = append(judged.failed, *past.verifyFailure)
	}
	return judged
}

func judgeForgeChecks(settings Settings, facts Facts) judgedChecks {
	var judged judgedChecks
	var running, stopped, redOnBase, runningOnBase []string
	for _, check := range facts.Pull.Checks {
		onBase := stateOf(facts.BaseChecks, check.Name)
		switch {
		case check.State == pulls.Running:
			running = append(running, check.Name)
		case check.State == pulls.Stopped:
			stopped = append(stopped, check.Name)
		case check.State != pulls.Failed:
		case onBase == pulls.Failed:
			redOnBase = append(redOnBase, check.Name)
		case onBase == pulls.Running:
			runningOnBase = append(runningOnBase, check.Name)
		default:
			judged.failed = append(judged.failed, Failure{Check: check, Inherited: stateOf(facts.ForkChecks, check.Name) == pulls.Failed})
		}
	}
	wait := func(names []string, why string) {
		if len(names) > 0 {
			judged.waits = append(judged.waits, why+": "+words.Few(names))
		}
	}
	wait(redOnBase, "fails on "+settings.BaseBranch+" too")
	wait(runningOnBase, "failed, and is still running on "+settings.BaseBranch)
	wait(running, "running")
	wait(stopped, "cancelled, or waiting for a person")

	switch {
	case HasFailedCheck(facts.Pull):
		judged.verdict = ChecksFail
	case len(running)+len(stopped) > 0:
		judged.verdict = ChecksRun
	case facts.Pull.ChecksUnknown:
		judged.verdict = ChecksUnknown
		judged.waits = append(judged.waits, "the token may not read all of its checks")
	case len(facts.Pull.Checks) == 0:
		judged.verdict = NoChecks
		if settings.RequireChecks {
			judged.waits = append(judged.waits, "it has no checks, and requireChecks is on")
		}
	default:
		judged.verdict = ChecksPass
	}
	return judged
}

// stateOf returns "" if there is no such check.
func stateOf(checks []pulls.Check, name string) pulls.CheckState {
	for _, check := range checks {
		if check.Name == name {
			return check.State
		}
	}
	return ""
}
