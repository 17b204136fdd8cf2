package script

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

//go:embed lib
var lib embed.FS

// builtIn maps what a module may import to its file in lib.
var builtIn = map[string]string{
	"buffer":        "buffer.js",
	"child_process": "child-process.js",
	"crypto":        "crypto.js",
	"fs":            "fs.js",
	"fs/promises":   "fs-promises.js",
	"os":            "os.js",
	"path":          "path.js",
	"path/posix":    "path.js",
	"process":       "process.js",
	"url":           "url.js",
	"util":          "util.js",

	"js-yaml":             "js-yaml.js",
	"@lumpcode/cli-types": "cli-types.js",
	"@lumpcode/cli-utils": "cli-utils.js",
	"@lumpcode/core":      "core.js",
	"@lumpcode/recipes":   "recipes.js",

	"lump:backlog": "recipes-backlog.js",
	"lump:events":  "events.js",
	"lump:loops":   "recipes-loops.js",
	"lump:options": "recipes-options.js",
	"lump:prompts": "recipes-prompts.js",
	"lump:stages":  "recipes-stages.js",
	"lump:yml":     "recipes-yml.js",
}

// unreleasedRecipes are the exports of @lumpcode/recipes that came with its "workflow" interface.
var unreleasedRecipes = []string{
	"mustSucceed", "requireArtifact", "setTaskDone",
	"backlogSteps", "featureBacklogSteps", "abstractionBacklogSteps", "abstractionFinderSteps",
}

// underNode tells how to get what only Node.js has.
const underNode = `A function that needs more of Node.js can run under it, as a program. Move the function to
work.mjs as its default export, and save this beside it as work-node.mjs:

    #!/usr/bin/env node
    import { json } from 'node:stream/consumers'
    import work from './work.mjs'
    console.log(JSON.stringify((await work(await json(process.stdin))) ?? null))

Then run "chmod +x work-node.mjs", and write "./work-node.mjs" where the function stood.`

// A nodeModule marks a module that Node.js has and lump lacks, in what the bundler passes on.
type nodeModule struct{}

// resolve finds a package: built in, or in node_modules.
func (p *program) resolve(build api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	name := strings.TrimPrefix(args.Path, "node:")
	own := api.OnResolveResult{Path: name, Namespace: builtInSpace}
	// A package may need more of js-yaml than lump's has, so it gets the one that is
	// installed for it. The user's own code does not depend on what is installed.
	isStandIn := name == "js-yaml" && strings.Contains(args.Importer, "/node_modules/")
	switch {
	case args.PluginData != nil:
		return api.OnResolveResult{}, nil
	case name == "lump:entry" && p.entry.inline != nil:
		return api.OnResolveResult{Path: "code", Namespace: inlineSpace}, nil
	case name == "lump:entry":
		return api.OnResolveResult{Path: p.entry.path}, nil
	case builtIn[name] != "" && !isStandIn:
		return own, nil
	}
	found := build.Resolve(args.Path, api.ResolveOptions{Importer: args.Importer, ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: true})
	var mark any
	switch {
	case found.External:
		mark = nodeModule{}
	case len(found.Errors) == 0:
		return api.OnResolveResult{Path: found.Path}, nil
	case isStandIn:
		return own, nil
	}
	if args.Kind == api.ResolveJSImportStatement {
		return api.OnResolveResult{Errors: []api.Message{{Text: cannotImport(args.Path, mark), Detail: mark}}}, nil
	}
	// A package may require an optional module inside a try block. So a missing one
	// becomes a module that throws when it is loaded, and is no error yet.
	return api.OnResolveResult{Path: args.Path, Namespace: missingSpace, PluginData: mark}, nil
}

func cannotImport(name string, mark any) string {
	if mark == (nodeModule{}) {
		return fmt.Sprintf("cannot import %q: of Node's modules, lump has only buffer, child_process, crypto, fs, fs/promises, os, path, process, url and util", name)
	}
	return fmt.Sprintf("cannot import %q: it is not in node_modules; install it", name)
}

// missingModule returns what a module of missingSpace throws.
func missingModule(args api.OnLoadArgs) string {
	if args.PluginData == (nodeModule{}) {
		return cannotImport(args.Path, args.PluginData) + "\n" + underNode
	}
	return cannotImport(args.Path, nil)
}

var missingExport = regexp.MustCompile(
	`^No matching export in "` + builtInSpace + `:(.+)" for import "(.+)"` +
		`|^Import "(.+)" will always be undefined because .* "` + builtInSpace + `:(.+)"`)

// explainImport rewords one of the bundler's errors, and reports whether it is about
// something that Node.js has.
func explainImport(message api.Message) (text string, inNode bool) {
	m := missingExport.FindStringSubmatch(message.Text)
	if m == nil {
		return message.Text, message.Detail == nodeModule{}
	}
	name, module := m[2]+m[3], m[1]+m[4]
	text = fmt.Sprintf("lump does not implement %q of %q", name, module)
	if module == "@lumpcode/recipes" && slices.Contains(unreleasedRecipes, name) {
		return text + `; it belongs to the "workflow" interface, which Lumpcode 0.10 lacks`, false
	}
	return text, !strings.HasPrefix(module, "@lumpcode/")
}
