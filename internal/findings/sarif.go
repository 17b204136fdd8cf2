package findings

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// sarifRun is the part of a run of SARIF 2.1 that lump reads.
type sarifRun struct {
	Tool struct {
		Driver struct {
			Rules []struct {
				ID             string
				MessageStrings map[string]struct{ Text string }
			}
		}
	}
	Invocations        []struct{ ExecutionSuccessful *bool }
	OriginalURIBaseIDs map[string]sarifLocation
	Artifacts          []struct{ Location sarifLocation }
	Results            []sarifResult
}

type sarifLocation struct {
	URI, URIBaseID string
	// Index points into the run's artifacts.
	Index *int
}

type sarifResult struct {
	RuleID, Kind, BaselineState string
	Message                     struct {
		Text, Markdown, ID string
		Arguments          []string
	}
	Locations []struct {
		PhysicalLocation struct {
			ArtifactLocation sarifLocation
			Region           struct{ StartLine, StartColumn int }
		}
	}
	Suppressions []struct{ Status string }
}

func (r *reader) readSARIF(value json.RawMessage) error {
	var runs []sarifRun
	if err := json.Unmarshal(value, &runs); err != nil {
		return err
	}
	for _, run := range runs {
		for _, invocation := range run.Invocations {
			if ok := invocation.ExecutionSuccessful; ok != nil && !*ok {
				r.doubt = errors.New("the SARIF report says that the linter did not finish; run the script yourself to see why")
			}
		}
		for _, result := range run.Results {
			switch {
			case !result.needsFixing():
			case len(result.Locations) == 0:
				r.found = append(r.found, finding{})
			default:
				at := result.Locations[0].PhysicalLocation
				file := r.sarifPath(&run, at.ArtifactLocation)
				r.found = append(r.found, positioned(file, at.Region.StartLine, at.Region.StartColumn, run.message(result), result.RuleID))
			}
		}
	}
	return nil
}

// needsFixing is false for a check that passed, a problem that is gone, and one that
// a person has told the linter to keep quiet about.
func (result sarifResult) needsFixing() bool {
	for _, suppression := range result.Suppressions {
		if cmp.Or(suppression.Status, "accepted") == "accepted" {
			return false
		}
	}
	return result.BaselineState != "absent" && !slices.Contains([]string{"pass", "notApplicable", "informational"}, result.Kind)
}

// message returns a result's text, which may stand with its rule and have numbered gaps.
func (run *sarifRun) message(result sarifResult) string {
	text := cmp.Or(result.Message.Text, result.Message.Markdown)
	for _, rule := range run.Tool.Driver.Rules {
		if text == "" && rule.ID == result.RuleID {
			text = rule.MessageStrings[result.Message.ID].Text
		}
	}
	var gaps []string
	for i, argument := range result.Message.Arguments {
		gaps = append(gaps, "{"+strconv.Itoa(i)+"}", argument)
	}
	return strings.NewReplacer(gaps...).Replace(text)
}

// sarifPath returns the path of a location, with its bases in front.
func (r *reader) sarifPath(run *sarifRun, at sarifLocation) string {
	if i := at.Index; at.URI == "" && i != nil && *i >= 0 && *i < len(run.Artifacts) {
		at = run.Artifacts[*i].Location
	}
	file := r.pathOfURI(at.URI)
	// The count of rounds ends a chain of bases that leads back to itself.
	for range run.OriginalURIBaseIDs {
		at = run.OriginalURIBaseIDs[at.URIBaseID]
		if file == "" || path.IsAbs(file) {
			break
		}
		base := r.pathOfURI(at.URI)
		full := path.Join(base, file)
		if path.IsAbs(base) && !r.places.exists(full) {
			// The report comes from another checkout, such as one in a container.
			break
		}
		file = full
	}
	return file
}

// pathOfURI decodes a URI. Some linters put a plain path in its place, so one that
// names a file as it stands is left alone.
func (r *reader) pathOfURI(uri string) string {
	if rest, ok := strings.CutPrefix(uri, "file:"); ok {
		uri = strings.TrimPrefix(strings.TrimPrefix(rest, "//localhost"), "//")
	}
	decoded, err := url.PathUnescape(uri)
	if err != nil || !r.places.exists(decoded) && r.places.exists(uri) {
		return uri
	}
	return decoded
}
