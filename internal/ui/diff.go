package ui

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/patch"
	"github.com/lump/lump/internal/project"
	"github.com/lump/lump/internal/words"
)

// DiffView says how edits are shown.
type DiffView struct {
	// Stat shows only their size.
	Stat bool
	// ForTerminal adds colours, and shows control characters as signs. Otherwise the patches are as git writes them.
	ForTerminal bool
}

// WriteDiffs shows the edits of contexts.
func WriteDiffs(ctx context.Context, out io.Writer, e project.Records, contexts []engine.Context, view DiffView) error {
	// One git process reads this many, and a pager need not wait for the rest.
	const atOnce = 200
	w := bufio.NewWriter(out)
	var all []patch.File
	for batch := range slices.Chunk(contexts, atOnce) {
		patches, err := readPatches(ctx, e, batch)
		if err != nil {
			return err
		}
		for i, c := range batch {
			view.writeHeading(w, c, patches[i])
			if !view.Stat {
				view.writePatch(w, patches[i])
				continue
			}
			files, err := patch.Stat(patches[i])
			if err != nil {
				return fmt.Errorf("read the edits of %s: %w", c.Name, err)
			}
			writeStat(w, files)
			all = append(all, files...)
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if view.Stat {
		fmt.Fprintf(w, "%s: %s changed in %s.\n", words.Count(len(contexts), "context"), words.Count(patch.Lines(all), "line"), words.Count(len(all), "file"))
	}
	return w.Flush()
}

func readPatches(ctx context.Context, e project.Records, contexts []engine.Context) ([]string, error) {
	texts := make([]strings.Builder, len(contexts))
	edits := make([]engine.Edits, len(contexts))
	for i, c := range contexts {
		edits[i] = engine.Edits{Commit: c.Commit, To: &texts[i]}
		if c.Status != engine.Failed {
			continue
		}
		last, err := e.LastAttempt(c)
		if err != nil {
			return nil, err
		}
		edits[i].Patch = last.Attempt.Patch
	}
	err := e.WritePatches(ctx, edits...)
	patches := make([]string, len(contexts))
	for i := range texts {
		patches[i] = texts[i].String()
	}
	return patches, err
}

func (v DiffView) writeHeading(w io.Writer, c engine.Context, text string) {
	fmt.Fprintln(w, v.paint(ansi.Yellow, fmt.Sprintf("=== %s: %s%s", c.Name, c.Status, remark(c))))
	if text == "" {
		fmt.Fprintln(w, "This clone has no edits of it.")
	}
}

func (v DiffView) paint(colour ansi.BasicColor, text string) string {
	if !v.ForTerminal || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return ansi.Style{}.ForegroundColor(colour).Styled(text)
}

var patchColours = map[byte]ansi.BasicColor{'+': ansi.Green, '-': ansi.Red, '@': ansi.Cyan}

func (v DiffView) writePatch(w io.Writer, text string) {
	if !v.ForTerminal {
		_, _ = io.WriteString(w, text)
		return
	}
	for line := range strings.Lines(text) {
		shown := visible(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"))
		if colour, ok := patchColours[line[0]]; ok {
			shown = v.paint(colour, shown)
		}
		fmt.Fprintln(w, shown)
	}
}

// visible writes out what could drive a terminal or reorder a line. Printable would drop
// it, and someone who approves an edit must see all of it.
func visible(line string) string {
	var b strings.Builder
	for _, c := range line {
		if unicode.IsControl(c) && c != '\t' || unicode.Is(unicode.Bidi_Control, c) {
			fmt.Fprintf(&b, "<%U>", c)
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

func writeStat(w io.Writer, files []patch.File) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, file := range files {
		size := fmt.Sprintf("+%d -%d", file.Added, file.Deleted)
		if file.Binary {
			size = "binary"
		}
		fmt.Fprintf(table, "  %s\t%s\n", visible(file.Path), size)
	}
	_ = table.Flush()
}
