package script

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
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

//go:embed lib
var lib embed.FS

// builtIn maps what a module may import to its file in lib.
var builtIn = map[string]string{
	"fs": "fs.js", "fs/promises": "fs-promises.js", "path": "path.js", "path/posix": "path.js", "os": "os.js", "url": "url.js",
	"child_process": "child-process.js", "process": "process.js", "util": "util.js", "buffer": "buffer.js", "js-yaml": "js-yaml.js",
	"@lumpcode/cli-types": "cli-types.js", "@lumpcode/cli-utils": "cli-utils.js", "@lumpcode/core": "core.js",
	"@lumpcode/recipes": "recipes.js", "lump:loops": "recipes-loops.js", "lump:backlog": "recipes-backlog.js", "lump:stages": "recipes-stages.js",
}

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
	e.programs[name] = p
	if p.entry.inline == nil {
		e.modules[p.entry.path] = p
	}
	return nil
}

func (e *Engine) buildErrors(p *program, messages []api.Message) error {
	missing := regexp.MustCompile(`^No matching export in "` + builtInSpace + `:(.+)" for import "(.+)"|^Import "(.+)" will always be undefined because .* "` + builtInSpace + `:(.+)"`)
	var errs document.Errors
	for _, message := range messages {
		at, text := p.start(e), message.Text
		if l := message.Location; l != nil {
			if pos, ok := p.original(e, l.File, l.Line, l.Column); ok {
				at = pos
			}
		}
		if m := missing.FindStringSubmatch(text); m != nil {
			text = fmt.Sprintf("lump does not implement %q of %q", m[2]+m[3], m[1]+m[4])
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
		return api.OnLoadResult{Contents: new("throw new Error(" + jsString(unsupported(args.Path)) + ")")}, nil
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

// resolve finds a package: built in, or in node_modules.
func (p *program) resolve(build api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	name := strings.TrimPrefix(args.Path, "node:")
	switch {
	case args.PluginData != nil:
		return api.OnResolveResult{}, nil
	case name == "lump:entry" && p.entry.inline != nil:
		return api.OnResolveResult{Path: "code", Namespace: inlineSpace}, nil
	case name == "lump:entry":
		return api.OnResolveResult{Path: p.entry.path}, nil
	case builtIn[name] != "":
		return api.OnResolveResult{Path: name, Namespace: builtInSpace}, nil
	}
	found := build.Resolve(args.Path, api.ResolveOptions{Importer: args.Importer, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: true})
	switch {
	case len(found.Errors) == 0 && !found.External:
		return api.OnResolveResult{Path: found.Path}, nil
	case args.Kind == api.ResolveJSImportStatement:
		return api.OnResolveResult{}, errors.New(unsupported(args.Path))
	}
	// A package may require an optional module inside a try block. So a missing one
	// becomes a module that throws when it is loaded, and is no error yet.
	return api.OnResolveResult{Path: args.Path, Namespace: missingSpace}, nil
}

func unsupported(name string) string {
	return fmt.Sprintf("cannot import %q: it is not in node_modules, and of Node's modules lump has only fs, fs/promises, path, os, url, util, buffer, process and child_process", name)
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
