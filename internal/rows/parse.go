package rows

import (
	"fmt"
	"iter"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/lump/lump/internal/document"
)

// Limits of a list, beyond which it is refused.
const (
	MaxBytes = 256 << 20
	MaxRows  = 1_000_000
)

// A Format parses one kind of list. It counts the rows before it builds them,
// so that a list past the limit is refused at little cost.
type Format func(*document.Source) (count int, rows iter.Seq2[*document.Node, error])

// FormatOf returns the format that a file's name stands for.
func FormatOf(name string) (Format, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml":
		return document.YAMLRows, nil
	case ".json", ".jsonl", ".ndjson":
		return document.JSONRows, nil
	case ".csv":
		return table(',', ';', '\t', '|'), nil
	case ".tsv":
		return table('\t', ',', ';', '|'), nil
	case ".txt":
		return lines, nil
	}
	return nil, fmt.Errorf("the list %s must be a .yaml, .json, .jsonl, .csv, .tsv or .txt file", name)
}

// Output is the format of what a program prints: JSON, JSON Lines, or lines.
func Output(src *document.Source) (int, iter.Seq2[*document.Node, error]) {
	// A list of plain lines may start with a file named [slug].tsx, so a bracket
	// alone does not make the output JSON: what follows must fit too.
	startsAsJSON := regexp.MustCompile(`^\s*(\{\s*["}]|\[\s*(["{\]]|-?\d+\s*(,|\]\s*$))|"[^\n]*"\s*(\n|$))`)
	if startsAsJSON.MatchString(src.Text) {
		return document.JSONRows(src)
	}
	return lines(src)
}

// Parse reads the rows of a list, and reports its mistakes together.
func Parse(src *document.Source, format Format) ([]Row, error) {
	count, nodes := format(src)
	if count > MaxRows {
		return nil, fmt.Errorf("%s has more than the limit of %d contexts; split it", src.Name, MaxRows)
	}
	list := make([]Row, 0, count)
	var errs document.Errors
	for n, err := range nodes {
		errs.Add(document.Pos{Source: src}, err)
		if len(errs) > document.MaxShown {
			break
		}
		if err == nil {
			list = append(list, FromNode(n, &errs))
		}
	}
	return list, errs.Err()
}

func lines(src *document.Source) (count int, rows iter.Seq2[*document.Node, error]) {
	for line := range strings.Lines(src.Text) {
		if strings.TrimSpace(line) != "" {
			count++
			if count > MaxRows {
				break
			}
		}
	}
	return count, func(yield func(*document.Node, error) bool) {
		n := document.Node{Kind: document.Scalar, Pos: document.Pos{Source: src}}
		for line := range strings.Lines(src.Text) {
			n.Pos.Line++
			n.Text = strings.TrimSpace(line)
			if n.Text != "" && !yield(&n, nil) {
				return
			}
		}
	}
}
