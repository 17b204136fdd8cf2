package contexts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lump/lump/internal/findings"
	"github.com/lump/lump/internal/proc"
	"github.com/lump/lump/internal/template"
	"github.com/lump/lump/internal/words"
)

// Findings makes a context of each file in which a linter finds something. It is named
// by its path, and has the variables FILE and FINDINGS. The shell script runs as that
// of [Run] does, and prints SARIF, ESLint's JSON, or lines with a file and a position.
//
// An exit code other than 0 is an error only if there are no findings. Even then, 1
// with no output means that there is nothing to find, as it does for grep.
func Findings(script string) Source {
	return func(ctx context.Context, in Input) ([]Context, error) {
		if !in.AtBase {
			in.warnf("findings: the linter looks at this checkout, which is not at the base commit")
		}
		report, err := lint(ctx, in, script)
		if err != nil {
			return nil, fmt.Errorf("the script that lists the findings failed: %w", err)
		}
		if paths := slices.Concat(report.Uncommitted, report.Unknown); len(paths) > 0 {
			in.warnf("findings: left out %s that the base commit lacks: %s", words.Count(len(paths), "file"), words.Few(paths))
		}
		if report.Unplaced > 0 {
			in.warnf("findings: left out %s with no file", words.Count(report.Unplaced, "finding"))
		}
		var list []Context
		for _, file := range slices.Sorted(maps.Keys(report.ByFile)) {
			variables := map[string]any{"FILE": file, "FINDINGS": joinFindings(report.ByFile[file])}
			list = append(list, Context{Name: file, File: file, Variables: variables})
		}
		return list, nil
	}
}

// lint runs the script, and judges by its output and its exit code whether it worked.
func lint(ctx context.Context, in Input, script string) (findings.Report, error) {
	stdout, stderr, exitErr := outputOf(ctx, in, script)
	exit, exited := errors.AsType[*proc.ExitError](exitErr)
	if exitErr != nil && !exited {
		return findings.Report{}, exitErr
	}
	project := findings.Project{Root: in.Root, Files: in.Tree.Paths()}
	for _, word := range findings.FoldersIn(script) {
		if folder, err := template.Parse(word).Expand(in.lookup(in.builtIns())); err == nil {
			project.Folders = append(project.Folders, folder)
		}
	}
	report, err := findings.Read(project, stdout, stderr)
	if exited && exit.Killed() && report.Found() {
		in.warnf("findings: the linter seems to have been killed (%v), so files may be missing", exitErr)
	}
	if err != nil || report.Found() {
		return report, err
	}

	printed := strings.TrimSpace(strings.TrimSpace(findings.Text(stdout)) + "\n" + findings.Text(stderr))
	switch {
	case len(report.Unknown) > 0:
		return report, fmt.Errorf("its findings are in no file of the project, but in %s; have the linter print paths from the project root", words.Few(report.Unknown))
	case exited && (exit.Code != 1 || printed != ""):
		return report, fmt.Errorf("%w, and no finding with a file and a position%s", exitErr, excerpt(printed))
	case printed == "" || strings.ContainsAny(printed[:1], "[{"):
		in.warnf("findings: the linter found nothing")
	default:
		firstLine, _, _ := strings.Cut(printed, "\n")
		in.warnf("findings: no line has a file and a position; the output starts with %.200q", firstLine)
	}
	return report, nil
}

// excerpt returns the start and the end of some output, to follow an error.
func excerpt(output string) string {
	if output == "" {
		return ""
	}
	clip := &proc.Clip{Head: 1000, Tail: 1000}
	_, _ = clip.Write([]byte(output))
	return ":\n" + clip.String()
}

// joinFindings gives each finding a line. It keeps the text small enough for an
// environment variable, through which a script gets it.
func joinFindings(list []string) string {
	const longestFinding, longestText = 2 << 10, 64 << 10
	var text strings.Builder
	for i, finding := range list {
		if len(finding) > longestFinding {
			finding = strings.ToValidUTF8(finding[:longestFinding], "") + "…"
		}
		if text.Len()+len(finding) > longestText {
			fmt.Fprintf(&text, "and %d more", len(list)-i)
			break
		}
		text.WriteString(finding + "\n")
	}
	return strings.TrimSuffix(text.String(), "\n")
}
