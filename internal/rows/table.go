package rows

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/lump/lump/internal/document"
)

// maxTitleLines is how far down a table's header may stand.
const maxTitleLines = 50

// table is the format of delimited text. The header is the first row that has
// the column of names, which also tells which of the delimiters is in use.
func table(delimiters ...rune) Format {
	return func(src *document.Source, name NameKey) (count int, rows iter.Seq2[*document.Node, error]) {
		t, err := findHeader(src, name, delimiters)
		if err != nil {
			return 0, func(yield func(*document.Node, error) bool) { yield(nil, err) }
		}
		// Counting lines is cheap, but a cell may hold several. So rows are counted
		// exactly only if the lines would pass the limit.
		count = strings.Count(t.body, "\n")
		if count >= MaxRows {
			count = 0
			for range t.records {
				count++
				if count > MaxRows {
					break
				}
			}
		}
		return count, t.rows
	}
}

type sheet struct {
	src        *document.Source
	name       NameKey
	delimiter  rune
	header     []string
	headerLine int
	body       string
}

func findHeader(src *document.Source, name NameKey, delimiters []rune) (*sheet, error) {
	t := &sheet{src: src, name: name, body: src.Text}
	for line := range strings.Lines(src.Text) {
		t.body = t.body[len(line):]
		t.headerLine++
		if t.headerLine > maxTitleLines {
			break
		}
		// Excel names the delimiter in a line such as "sep=;".
		if d, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "sep="); ok && len(d) == 1 {
			delimiters = []rune(d)
		}
		for _, delimiter := range delimiters {
			cells, _ := newReader(line, delimiter).Read()
			if slices.ContainsFunc(cells, name.is) && len(cells) > len(t.header) {
				t.header = trim(cells)
				t.delimiter = delimiter
			}
		}
		if t.header != nil {
			return t, nil
		}
	}
	if strings.TrimSpace(src.Text) == "" {
		return t, nil
	}
	if name != "" {
		return nil, src.At(0).Errorf(`the table has no column %q; set "nameFrom" to the title of a column in its header row`, name)
	}
	return nil, src.At(0).Errorf(`the table has no column "name"; say which column names the rows with "nameFrom", add a header row, or save a plain list as .txt`)
}

func trim(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	return cells
}

func newReader(text string, delimiter rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = delimiter
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	r.TrimLeadingSpace = delimiter != '\t'
	return r
}

// A record is a row's cells, or the reason why they cannot be read.
type record struct {
	cells []string
	pos   document.Pos
	err   error
}

// records yields the rows that hold something.
func (t *sheet) records(yield func(record) bool) {
	r := newReader(t.body, t.delimiter)
	for t.header != nil {
		start := r.InputOffset()
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		rec := record{pos: document.Pos{Source: t.src, Line: t.headerLine}}
		if parseErr, ok := errors.AsType[*csv.ParseError](err); ok {
			rec.pos.Line += parseErr.StartLine
			// A quote inside a cell, as in 5" disk, can only be text. Lazy quotes
			// on the whole table would let an open quote swallow later rows.
			if errors.Is(err, csv.ErrBareQuote) {
				lazy := newReader(t.body[start:r.InputOffset()], t.delimiter)
				lazy.LazyQuotes = true
				cells, err = lazy.Read()
			}
		} else if err == nil {
			line, _ := r.FieldPos(0)
			rec.pos.Line += line
		}
		if err != nil {
			rec.err = rec.pos.Errorf(`a quoted cell does not end where it should; close its quote, and double each quote inside it ("")`)
			yield(rec)
			return
		}
		rec.cells = trim(cells)
		filled := slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
		// A file made by joining several exports has the header again in the middle.
		repeated := len(cells) > 1 && slices.Equal(cells, t.header)
		if filled && !repeated && !yield(rec) {
			return
		}
	}
}

func (t *sheet) rows(yield func(*document.Node, error) bool) {
	// One node serves for every row, as a Row keeps nothing of it.
	n := &document.Node{Kind: document.Map}
	fields := t.fields()
	for _, columns := range fields {
		key := &document.Node{Kind: document.Scalar, Text: t.header[columns[0]], Pos: document.Pos{Source: t.src, Line: t.headerLine}}
		n.Pairs = append(n.Pairs, document.Pair{Key: key, Value: &document.Node{}})
	}
	for rec := range t.records {
		if rec.err == nil {
			rec.err = cmp.Or(t.checkWidth(rec), checkSummary(rec))
		}
		n.Pos = rec.pos
		for i, columns := range fields {
			*n.Pairs[i].Value = document.Node{Kind: document.Scalar, Plain: true, Pos: rec.pos, Text: rec.join(columns)}
		}
		if !yield(n, rec.err) {
			return
		}
	}
}

// fields returns the columns of each variable. An issue tracker exports a list,
// such as the labels, as several columns with one title, and they make one variable.
func (t *sheet) fields() [][]int {
	var fields [][]int
	byTitle := map[string]int{}
	for column, title := range t.header {
		isName := t.name.is(title)
		field, repeated := byTitle[title]
		switch {
		case VariableName(title) == "" && !isName:
		case repeated && !isName:
			fields[field] = append(fields[field], column)
		default:
			byTitle[title] = len(fields)
			fields = append(fields, []int{column})
		}
	}
	return fields
}

// join returns those of the columns' cells that are not empty, as one text.
func (rec record) join(columns []int) string {
	text := ""
	for _, column := range columns {
		switch {
		case column >= len(rec.cells) || rec.cells[column] == "":
		case text == "":
			text = rec.cells[column]
		default:
			text += ", " + rec.cells[column]
		}
	}
	return text
}

// checkWidth refuses a row whose cells may have slipped into other columns.
func (t *sheet) checkWidth(rec record) error {
	common := min(len(rec.cells), len(t.header))
	if slices.ContainsFunc(rec.cells[common:], func(cell string) bool { return cell != "" }) {
		return rec.pos.Errorf("this row has %d cells and the header %d; put quotes around a cell that holds %q", len(rec.cells), len(t.header), t.delimiter)
	}
	for _, title := range t.header[common:] {
		if !slices.Contains([]string{"", keyPriority, keyDependsOn}, fold(title)) {
			return rec.pos.Errorf("this row has no cell for the column %q; add it, even if empty, or remove the row", title)
		}
	}
	return nil
}

// checkSummary refuses what a spreadsheet adds below its rows, which would
// otherwise be sent to an agent as work.
func checkSummary(rec record) error {
	label := strings.TrimSuffix(rec.cells[0], ":")
	if len(rec.cells) == 1 || !slices.Contains([]string{"Total", "TOTAL", "Totals", "Grand Total", "Grand total", "Subtotal"}, label) {
		return nil
	}
	if slices.ContainsFunc(rec.cells[1:], func(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) }) {
		return nil
	}
	return rec.pos.Errorf("the row %q looks like a sum and not a context; remove it, or give it another name", label)
}
