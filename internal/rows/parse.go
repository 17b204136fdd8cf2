package rows

import (
	"fmt"
	"iter"
	"path/filepath"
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
type Format func(*document.Source, NameKey) (count int, rows iter.Seq2[*document.Node, error])

// FormatOf returns the format that a file's name stands for.
func FormatOf(name string) (Format, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".yaml", ".yml":
		return keyed(document.YAMLRows), nil
	case ".json", ".jsonl", ".ndjson":
		return keyed(document.JSONRows), nil
	case ".csv":
		return table(',', ';', '\t', '|'), nil
	case ".tsv":
		return table('\t', ',', ';', '|'), nil
	case ".txt":
		return lines, nil
	}
	return nil, fmt.Errorf("the list %s must be a .yaml, .json, .jsonl, .csv, .tsv or .txt file", name)
}

// keyed is the format of a list in which each row has its own keys.
func keyed(read func(*document.Source) (int, iter.Seq2[*document.Node, error])) Format {
	return func(src *document.Source, _ NameKey) (int, iter.Seq2[*document.Node, error]) { return read(src) }
}

// Parse reads the rows of a list, and reports its mistakes together.
func Parse(src *document.Source, format Format, name NameKey) ([]Row, error) {
	count, nodes := format(src, name)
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
			list = append(list, fromNode(n, name, &errs))
		}
	}
	return list, errs.Err()
}
