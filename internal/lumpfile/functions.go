package lumpfile

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/script"
	"github.com/lump/lump/internal/template"
)

// function is a …Fn: a module, inline JavaScript, or an executable.
func function() value[*script.Func] {
	return value[*script.Func]{typed("string"), func(r *reader, n *document.Node) *script.Func {
		if f := script.FuncOf(n); f != nil || r.loader.scripts == nil {
			return f
		}
		if n.Kind != document.Scalar {
			r.wrong(n, "a function: the path of a module or a program, or inline JavaScript")
			return nil
		}
		f, err := r.loadFunction(n)
		r.errs.Add(n.Pos, err)
		r.addFunction(f)
		return f
	}}
}

func (r *reader) loadFunction(n *document.Node) (*script.Func, error) {
	path := r.path(n.Text)
	info, err := os.Stat(path)
	switch {
	case err != nil && looksLikeCode(n.Text):
		return r.loader.scripts.Inline(r.ctx, n, r.dir)
	case err != nil || info.IsDir():
		return nil, n.Pos.Errorf("%q names no file: %s does not exist; paths start at the lump's folder", r.key, r.loader.project.display(path))
	case script.IsModule(path) && !isProgram(path, info):
		exports, err := r.loader.scripts.Import(r.ctx, path)
		if err != nil {
			return nil, err
		}
		if f := script.FuncOf(exports.Get("default")); f != nil {
			return f, nil
		}
		return nil, n.Pos.Errorf("the default export of %s must be a function", r.loader.project.display(path))
	case info.Mode()&0o111 == 0:
		return nil, n.Pos.Errorf("%s is neither JavaScript nor executable; run: chmod +x %[1]s", r.loader.project.display(path))
	}
	return r.loader.scripts.Executable(path), nil
}

// looksLikeCode tells inline JavaScript from the path of a file that is missing.
func looksLikeCode(text string) bool {
	return regexp.MustCompile(`=>|\bfunction\b[^./]|\n|[;{(]`).MatchString(strings.TrimSpace(text))
}

// isProgram tells a script for Node.js, which starts with #!, from a module.
func isProgram(path string, info os.FileInfo) bool {
	if info.Mode()&0o111 == 0 {
		return false
	}
	src, err := document.Read(path, path, MaxFileSize)
	return err == nil && strings.HasPrefix(src.Text, "#!")
}

// expression is JavaScript that gives a value.
func expression() value[*script.Func] {
	return convert(text(), func(r *reader, n *document.Node, code string) *script.Func {
		if names := template.Parse(code).Names(); len(names) > 0 {
			instead := strings.Replace("vars."+names[0], "vars.state.", "state.", 1)
			r.errs.Addf(n.Pos, "an expression has no placeholders; write %s in place of {%s}", instead, names[0])
			return nil
		}
		f, err := r.loader.scripts.Expression(n)
		r.errs.Add(n.Pos, err)
		return f
	})
}

// disabled is a boolean. In JavaScript it may be a function or a module that gives one.
func disabled() value[bool] {
	return value[bool]{typed("boolean"), func(r *reader, n *document.Node) bool {
		var err error
		result := n
		if r.javascript && script.IsModule(n.Text) {
			result, err = r.importConfig(r.path(n.Text))
		}
		if f := script.FuncOf(result); f != nil {
			result, err = f.Call(r.ctx, nil, nil)
		}
		if err != nil {
			r.errs.Add(n.Pos, err)
			return false
		}
		return result.Kind != document.Null && boolean().read(r, result)
	}}
}

// watchProcessEnv warns of changes to process.env, which under Node.js would reach the
// agent. Those so far get one warning, since a file of variables may have many.
func (l *loader) watchProcessEnv() {
	warn := func(names ...string) {
		names = slices.DeleteFunc(names, func(name string) bool {
			_, isPassed := l.lump.Env[name]
			return isPassed
		})
		if len(names) > 0 {
			l.warn(fmt.Sprintf(`a change to process.env does not reach agents or steps; if they need %s, set it under "env"`, strings.Join(names, " or ")))
		}
	}
	atLoad := slices.Compact(slices.Sorted(slices.Values(l.changedEnv)))
	warn(slices.Clone(atLoad)...)
	l.scripts.EnvChanged = func(name string) {
		// Each context may load the modules again.
		if !slices.Contains(atLoad, name) {
			warn(name)
		}
	}
}
