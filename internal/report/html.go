package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"os"
	"path/filepath"
	"strings"
)

//go:embed page
var pageFiles embed.FS

// scripts become one, in this order.
var scripts = []string{"parts.js", "view.js", "charts.js", "summary.js", "map.js", "list.js", "start.js"}

func pageText(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		// The files are part of the program, so they can be read.
		data, _ := pageFiles.ReadFile("page/" + name)
		text.Write(data)
	}
	return text.String()
}

// WriteHTML writes the report as one page that loads nothing else.
//
// Outside text reaches the page only as JSON, which the script puts into text
// nodes. Should that ever slip, the page's policy lets no other script run.
func (r *Report) WriteHTML(out io.Writer) error {
	script := "\"use strict\";\n" + pageText(scripts...)
	hash := sha256.Sum256([]byte(script))
	fill := strings.NewReplacer(
		"{{title}}", html.EscapeString(r.Lump),
		"{{hash}}", base64.StdEncoding.EncodeToString(hash[:]),
		"{{style}}", pageText("page.css"),
		"{{script}}", script,
	)
	before, after, _ := strings.Cut(pageText("page.html"), "{{data}}")
	// The encoder escapes "<", so no text can end the element that holds it.
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s%s", fill.Replace(before), data, fill.Replace(after))
	return err
}

// DefaultPath returns where the page goes if the user names no file, and makes its
// folder. It is among lump's own data, since in the checkout the page would be an
// uncommitted change.
func (r *Report) DefaultPath(dataDir string) (string, error) {
	dir := filepath.Join(dataDir, "reports")
	return filepath.Join(dir, r.Lump+".html"), os.MkdirAll(dir, 0o777)
}
