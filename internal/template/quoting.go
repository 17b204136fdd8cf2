package template

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

type quoting int

const (
	bare     quoting = iota
	inDouble         // or anywhere else that the shell expands without splitting
	inSingle
	inDollarSingle
	inComment
	inDelimiter // of a here-document, where nothing expands
)

// A site is what surrounds a placeholder in a script.
type site struct {
	quoting    quoting
	arithmetic bool
	operand    bool     // it starts an argument, where a dash would make an option
	heredoc    *heredoc // the quoted here-document that holds it
}

// A heredoc is a here-document with a quoted delimiter, in which the shell
// expands nothing.
type heredoc struct {
	delimiter  edit
	start, end int
}

// unquote turns on expansion in the here-document and escapes its own text.
func (h *heredoc) unquote(script string) []edit {
	edits := []edit{h.delimiter}
	for i := h.start; i < h.end; i++ {
		if c := script[i]; c == '\\' || c == '$' || c == '`' {
			edits = append(edits, edit{i, i + 1, `\` + string(c)})
		}
	}
	return edits
}

// A locator walks a script's syntax tree from the outside in, so that the
// innermost construct has the last word on each site.
type locator struct {
	placeholders []placeholder
	sites        []site
}

// locate finds the site of each placeholder.
func locate(script string, placeholders []placeholder) ([]site, error) {
	// The shell's parser does not know placeholders. Each is replaced by a plain word
	// of the same length, which is valid anywhere and leaves all offsets as they are.
	masked := []byte(script)
	for _, p := range placeholders {
		if p.name != "" {
			copy(masked[p.start:], strings.Repeat("_", p.end-p.start))
		}
	}
	l := locator{placeholders, make([]site, len(placeholders))}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(string(masked)), "")
	if err != nil {
		return l.sites, fmt.Errorf("the shell script does not parse: %w", err)
	}
	syntax.Walk(file, l.visit)
	return l.sites, nil
}

// within returns the sites inside a node.
func (l *locator) within(n syntax.Node) []site {
	index := func(pos syntax.Pos) int {
		return sort.Search(len(l.placeholders), func(i int) bool { return l.placeholders[i].start >= offset(pos) })
	}
	from := index(n.Pos())
	return l.sites[from:max(from, index(n.End()))]
}

func offset(pos syntax.Pos) int { return int(pos.Offset()) }

func (l *locator) quote(n syntax.Node, q quoting) {
	sites := l.within(n)
	for i := range sites {
		sites[i].quoting = q
	}
}

func (l *locator) set(n syntax.Node, s site) {
	sites := l.within(n)
	for i := range sites {
		sites[i] = s
	}
}

func (l *locator) arithmetic(nodes ...syntax.Node) {
	for _, n := range nodes {
		if n != nil {
			l.set(n, site{quoting: inDouble, arithmetic: true})
		}
	}
}

func (l *locator) visit(node syntax.Node) bool {
	switch n := node.(type) {
	case *syntax.Comment:
		l.quote(n, inComment)
	case *syntax.DblQuoted:
		l.quote(n, inDouble)
	case *syntax.SglQuoted:
		if n.Dollar {
			l.quote(n, inDollarSingle)
		} else {
			l.quote(n, inSingle)
		}
	case *syntax.CmdSubst, *syntax.ProcSubst:
		l.set(n, site{})
	case *syntax.ParamExp:
		l.parameter(n)
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop:
		l.arithmetic(n)
	case *syntax.Assign:
		l.arithmetic(n.Index)
	case *syntax.ArrayElem:
		l.arithmetic(n.Index)
	case *syntax.BinaryTest:
		if slices.Contains([]string{"-eq", "-ne", "-lt", "-le", "-gt", "-ge"}, n.Op.String()) {
			l.arithmetic(n)
		}
	case *syntax.Redirect:
		l.redirect(n)
	case *syntax.CallExpr:
		l.operands(n.Args)
	}
	return true
}

func (l *locator) parameter(n *syntax.ParamExp) {
	if n.Short {
		return
	}
	l.quote(n, bare)
	l.arithmetic(n.Index)
	if n.Slice != nil {
		l.arithmetic(n.Slice.Offset, n.Slice.Length)
	}
}

func (l *locator) redirect(n *syntax.Redirect) {
	if n.Hdoc == nil {
		return
	}
	l.quote(n.Word, inDelimiter)
	word, quoted := delimiter(n.Word)
	switch {
	case !quoted:
		l.set(n.Hdoc, site{quoting: inDouble})
	case !syntax.ValidName(strings.ReplaceAll(word, "-", "_")):
		l.set(n.Hdoc, site{quoting: inDelimiter})
	default:
		h := &heredoc{
			delimiter: edit{start: offset(n.Word.Pos()), end: offset(n.Word.End()), text: word},
			start:     offset(n.Hdoc.Pos()),
			end:       offset(n.Hdoc.End()),
		}
		l.set(n.Hdoc, site{quoting: inDouble, heredoc: h})
	}
}

// delimiter returns the word that ends a here-document, less its quotes.
func delimiter(w *syntax.Word) (word string, quoted bool) {
	var printed strings.Builder
	_ = syntax.NewPrinter().Print(&printed, w) // A Builder does not fail.
	word = strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(printed.String())
	return word, word != printed.String()
}

// operands marks the placeholders that start an argument of a command, unless
// the command takes text or its options have ended.
func (l *locator) operands(args []*syntax.Word) {
	if len(args) == 0 || slices.Contains([]string{"echo", "printf", "test", "["}, args[0].Lit()) {
		return
	}
	for _, arg := range args[1:] {
		if arg.Lit() == "--" {
			return
		}
		start := offset(arg.Pos())
		switch arg.Parts[0].(type) {
		case *syntax.DblQuoted, *syntax.SglQuoted:
			start++
		}
		if i, ok := slices.BinarySearchFunc(l.placeholders, start, func(p placeholder, at int) int { return p.start - at }); ok {
			l.sites[i].operand = true
		}
	}
}
