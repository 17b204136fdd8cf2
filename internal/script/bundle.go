package script

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"

	"github.com/lump/lump/internal/document"
)

// The namespaces of what is not a file on disk.
const (
	builtInSpace = "built-in"
	inlineSpace  = "inline"
	missingSpace = "missing"
)

// An entry is where a program starts: a module's file, or code in a document.
type entry struct {
	path   string
	inline *document.Node
}

// compile bundles an entry and its imports into one async function, which takes
// the host and gives the exports. That form allows a top-level await.
func (e *Engine) compile(from entry) (*program, error) {
	p := &program{entry: from}
	result := api.Build(api.BuildOptions{
		Stdin: &api.StdinOptions{
			Contents:   `import * as exported from "lump:entry"; __exports = exported`,
			ResolveDir: e.Root,
			Sourcefile: builtInSpace + ":entry",
		},
		Banner:         map[string]string{"js": `(async function (__host) { "use strict"; let __exports;`},
		Footer:         map[string]string{"js": "return __exports })"},
		AbsWorkingDir:  e.Root,
		Outfile:        "bundle.js",
		Bundle:         true,
		Metafile:       true,
		Format:         api.FormatESModule,
		Platform:       api.PlatformNode,
		Sourcemap:      api.SourceMapExternal,
		SourcesContent: api.SourcesContentExclude,
		LegalComments:  api.LegalCommentsNone,
		Target:         api.ES2022,
		Supported:      map[string]bool{"async-generator": false, "for-await": false, "dynamic-import": false},
		// The project's tsconfig is for the project's code; its rules on
		// imports of types would break a lump.
		TsconfigRaw: "{}",
		Loader:      map[string]api.Loader{".md": api.LoaderText},
		LogOverride: map[string]api.LogLevel{"import-is-undefined": api.LogLevelWarning},
		Plugins:     []api.Plugin{{Name: "lump", Setup: p.plugin}},
	})
	for _, warning := range result.Warnings {
		if warning.ID == "import-is-undefined" && strings.Contains(warning.Text, builtInSpace+":") {
			result.Errors = append(result.Errors, warning)
		}
	}
	if err := e.buildErrors(p, result.Errors); err != nil {
		return nil, err
	}
	p.files = e.ownFiles(result.Metafile)
	var code string
	for _, file := range result.OutputFiles {
		if strings.HasSuffix(file.Path, ".map") {
			p.sourceMap = file.Contents
		} else {
			code = string(file.Contents)
		}
	}
	if err := e.link(p, code); err != nil {
		return nil, p.start(e).Errorf("the JavaScript engine cannot run this: %v", err)
	}
	return p, nil
}

// ownFiles returns the files that went into a bundle, less those of installed packages.
func (e *Engine) ownFiles(metafile string) []string {
	var meta struct{ Inputs map[string]struct{} }
	// The bundler wrote it.
	_ = json.Unmarshal([]byte(metafile), &meta)
	var files []string
	for _, name := range slices.Sorted(maps.Keys(meta.Inputs)) {
		space, _, _ := strings.Cut(name, ":")
		isFile := !slices.Contains([]string{builtInSpace, inlineSpace, missingSpace}, space)
		if isFile && !slices.Contains(strings.Split(name, "/"), "node_modules") {
			files = append(files, e.abs(name))
		}
	}
	return files
}

// link compiles a program's code and makes it known to stack traces.
func (e *Engine) link(p *program, code string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	name := "lump-program-" + strconv.Itoa(len(e.programs))
	tree, err := parser.ParseFile(nil, name, code, 0, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok && len(list) > 0 {
		return errors.New(list[0].Message)
	}
	if err == nil {
		p.compiled, err = goja.CompileAST(tree, true)
	}
	if err != nil {
		return err
	}
	if e.programs == nil {
		e.programs = map[string]*program{}
		e.modules = map[string]*program{}
	}
	p.code = code
	p.preludes = preludesOf(code)
	e.programs[name] = p
	if p.entry.inline == nil {
		e.modules[p.entry.path] = p
	}
	return nil
}

func (e *Engine) buildErrors(p *program, messages []api.Message) error {
	var errs document.Errors
	advised := false
	for _, message := range messages {
		at := p.start(e)
		if l := message.Location; l != nil {
			if pos, ok := p.original(e, l.File, l.Line, l.Column); ok {
				at = pos
			}
		}
		text, inNode := explainImport(message)
		if inNode && !advised {
			text += "\n" + underNode + "\n"
			advised = true
		}
		errs.Addf(at, "%s", text)
	}
	return errs.Err()
}

func (p *program) plugin(build api.PluginBuild) {
	build.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
		return p.resolve(build, args)
	})
	build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: builtInSpace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		code, err := lib.ReadFile("lib/" + builtIn[args.Path])
		return api.OnLoadResult{Contents: new(string(code))}, err
	})
	build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: missingSpace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
		return api.OnLoadResult{Contents: new("throw new Error(" + jsString(missingModule(args)) + ")")}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: `.`, Namespace: inlineSpace}, func(api.OnLoadArgs) (api.OnLoadResult, error) {
		code := p.entry.inline.Text
		if !regexp.MustCompile(`(?m)(^|;)\s*export\s`).MatchString(code) {
			code = "export default " + code
		}
		return api.OnLoadResult{Contents: &code, Loader: api.LoaderTS, ResolveDir: filepath.Dir(p.entry.path)}, nil
	})
	build.OnLoad(api.OnLoadOptions{Filter: `\.[cm]?[jt]s$`, Namespace: "file"}, loadFile)
}

// loadFile reads a module. In a bundle, import.meta.url, __dirname and __filename
// would name the bundle, so they are first replaced by the module's own place.
func loadFile(args api.OnLoadArgs) (api.OnLoadResult, error) {
	data, err := os.ReadFile(args.Path)
	if err != nil {
		return api.OnLoadResult{}, err
	}
	code, loader := string(data), api.LoaderJS
	if src, err := document.Decode(args.Path, data); err == nil {
		code = src.Text
	}
	if strings.HasSuffix(args.Path, "ts") {
		loader = api.LoaderTS
	}
	result := api.OnLoadResult{Contents: &code, Loader: loader}
	if !slices.ContainsFunc([]string{"import.meta", "__dirname", "__filename"}, func(s string) bool { return strings.Contains(code, s) }) {
		return result, nil
	}
	file, dir := jsString(args.Path), jsString(filepath.Dir(args.Path))
	defined := api.Transform(code, api.TransformOptions{
		Loader: loader, Sourcefile: args.Path, Sourcemap: api.SourceMapInline,
		Define: map[string]string{
			"import.meta.url": jsString(fileURL(args.Path)), "import.meta.filename": file, "import.meta.dirname": dir,
			"__filename": file, "__dirname": dir,
		},
	})
	// After a syntax error the text stays as it is, and the bundler reports the error.
	if len(defined.Errors) == 0 {
		result.Contents = new(string(defined.Code))
		result.Loader = api.LoaderJS
	}
	return result, nil
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

func jsString(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}
