package lumpfile

import (
	"strings"

	"github.com/lump/lump/engine"
	"github.com/lump/lump/internal/document"
	"github.com/lump/lump/internal/proxy"
)

func sandboxSettings() value[*engine.Sandbox] {
	full := object(func(s *engine.Sandbox) []key {
		return []key{
			bind("write", &s.Write, listOf(sandboxPath()), "More paths that may be written."),
			bind("hide", &s.Hide, listOf(sandboxPath()), "More paths that cannot be read."),
			bind("env", &s.Env, listOf(variableName()), "Variables to pass although they look secret."),
			handle("network", network(), `"all", "none", or the hosts that can be reached.`, func(hosts []string) {
				s.Offline = hosts != nil
				s.Hosts = hosts
			}),
		}
	})
	return value[*engine.Sandbox]{anyOf(typed("boolean"), full.shape), func(r *reader, n *document.Node) *engine.Sandbox {
		if n.Kind == document.Map {
			return new(full.read(r, n))
		}
		if boolean().read(r, n) {
			return &engine.Sandbox{}
		}
		return nil
	}}
}

// sandboxPath refuses what looks like a pattern, since as a plain path it would hide nothing.
func sandboxPath() value[string] {
	return convert(text(), func(r *reader, n *document.Node, path string) string {
		isOthersHome := strings.HasPrefix(path, "~") && path != "~" && !strings.HasPrefix(path, "~/")
		if strings.ContainsAny(path, "*?{$") || isOthersHome {
			r.errs.Addf(n.Pos, `%q takes plain paths, with no globs, placeholders or variables; write %s from "/", from "~/" or from the project's root`, r.key, n.Describe())
		}
		return path
	})
}

func variableName() value[string] {
	return convert(text(), func(r *reader, n *document.Node, name string) string {
		if strings.ContainsAny(name, "=$ [") {
			r.errs.Addf(n.Pos, `%s cannot name a variable; give only the name here, and set values in the lump's own "env"`, n.Describe())
		}
		return name
	})
}

// network is nil for "all", and empty for "none".
func network() value[[]string] {
	hosts := listOf(convert(text(), func(r *reader, n *document.Node, host string) string {
		_, err := proxy.ParseHost(host)
		r.errs.Add(n.Pos, err)
		if host == "all" || host == "none" {
			r.errs.Addf(n.Pos, `%q is no host; write "network: %[1]s", with no list`, host)
		}
		return host
	}))
	return value[[]string]{anyOf(&shape{Enum: []string{"all", "none"}}, hosts.shape), func(r *reader, n *document.Node) []string {
		switch {
		case n.Text == "all":
			return nil
		case n.Text == "none":
			return []string{}
		case n.Kind == document.Scalar && !strings.ContainsAny(n.Text, ".:") && n.Text != "localhost":
			// A word such as "true" or "off" would be taken for the name of a host.
			r.errs.Addf(n.Pos, `%q is %s; write "all", "none" or a list of hosts`, r.key, n.Describe())
		}
		return append([]string{}, hosts.read(r, n)...)
	}}
}

// programAndArguments is a command line that no shell reads, so it must be a list.
func programAndArguments() value[[]string] {
	list := listOf(templated(anyText()))
	return value[[]string]{arrayOf(textShape()), func(r *reader, n *document.Node) []string {
		if len(n.Items) == 0 {
			r.wrong(n, "a list of a program and its arguments")
			return nil
		}
		return list.read(r, n)
	}}
}
